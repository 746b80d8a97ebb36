/* The bytes of one connection, with or without TLS. Nothing here waits. */
#pragma once

#include <stdint.h>

#include "common/net/tls.h"

typedef struct {
	int fd;
	SSL *tls; /* or NULL */
	GByteArray *unsent;
	bool is_blocked; /* until the socket takes more */
} Channel;

/* Takes the descriptor, which may still be connecting. `key` may be NULL. */
void channel_init(Channel *channel, int fd, const TlsKey *key, bool is_client);
void channel_clear(Channel *channel);

/* One TLS record fits, so none is left half read where epoll cannot see it. */
enum { CHANNEL_READ_SIZE = 16 << 10 };

/* Gives the number of bytes, 0 if there are none now, or -1. The end is ERROR_ABSENT. */
ssize_t channel_read(Channel *channel, uint8_t buffer[CHANNEL_READ_SIZE], GError **error);

/* Sends what it can of `unsent`. */
bool channel_flush(Channel *channel, GError **error);

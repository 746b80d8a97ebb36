/* The frames of one connection: greetings, signs of life and farewells. A hub drives it. */
#pragma once

#include "common/base/cursor.h"
#include "common/net/channel.h"
#include "common/net/wire.h"

typedef struct Link Link;

/* What all of a program's links share. A handler that fails ends the link with that reason. */
typedef struct {
	const TlsKey *key; /* or NULL */
	WireRole role;
	uint64_t run_id; /* a sender's */
	const char *host;

	void *context;
	bool (*greeted)(void *context, Link *link, const Wire__Hello *hello, GError **error);
	/* It must let unknown kinds pass. */
	bool (*frame)(void *context, Link *link, WireKind kind, Cursor body, GError **error);
	/* Just before the link is freed. ERROR_ABSENT means that the peer just hung up. */
	void (*closed)(void *context, Link *link, const GError *reason);
} LinkConfig;

struct Link {
	void *owner; /* for the handlers */
	char *peer;  /* its address, for messages */
	bool is_greeted;
	GError *ending; /* once this is set, the hub closes the link */

	const LinkConfig *config;
	Channel channel;
	GByteArray *received;
	int epoll_fd;
	uint32_t events;
	int64_t heard_ns; /* only a whole greeting counts as the first sign of life */
	int64_t spoke_ns;
};

void link_send(Link *link, WireKind kind, const void *body, size_t size);
void link_send_position(Link *link, WireKind kind, uint64_t next_sequence);
bool link_read_position(Cursor body, uint64_t *next_sequence, GError **error);

/* Tells the peer why, and has the link closed soon. */
void link_end(Link *link, const char *reason);

/* For the hub. The link takes `fd` and `peer`. */
Link *link_new(const LinkConfig *config, int epoll_fd, int fd, char *peer, bool is_client);
void link_free(Link *link);
void link_serve(Link *link);
void link_check_life(Link *link, int64_t now_ns);

/* The thread that delivers a backlog, to a collector that it dials or to a pull that it accepts. */
#pragma once

#include "agent/sink/backlog.h"
#include "common/net/tls.h"

typedef struct {
	Address address;
	bool listens;
	const TlsKey *key; /* or NULL */
	uint64_t backlog_size;
} SenderConfig;

typedef struct Sender Sender;

/* Begins to listen, if it should. `config` must outlive it. */
Sender *sender_new(const SenderConfig *config, GError **error);
void sender_free(Sender *sender);

/* Never waits for the network. The first block starts the thread, which can fail. */
bool sender_add(Sender *sender, GBytes *block, GError **error);

/* True once for each time that the receiver has asked. */
bool sender_wants_new_segment(Sender *sender);

bool sender_has_receiver(Sender *sender);

/* Ends the thread once all is acknowledged, or nothing has been for `patience_ns`. */
BacklogTally sender_finish(Sender *sender, int64_t patience_ns);

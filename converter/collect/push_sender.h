/*
 * The thread that sends parcels. Pyroscope answers only at its next flush, twice a second, so many
 * requests are under way at once. Any thread may call these functions.
 */
#pragma once

#include "converter/collect/pyroscope.h"

typedef struct PushSender PushSender;

/* `config` must outlive it. */
PushSender *push_sender_new(const PyroscopeConfig *config, unsigned max_requests, GError **error);

/* Takes the parcel. Waits while too many others do. */
void push_sender_add(PushSender *sender, PushParcel *parcel);

typedef struct {
	int64_t lag_ns;  /* see push_outbox_lag_ns() */
	bool is_held_up; /* by the server */
} PushBacklog;

PushBacklog push_sender_backlog(PushSender *sender);

/* From now on it closes as soon as nothing has been accepted for 5 s, and within 30 s. */
void push_sender_begin_closing(PushSender *sender);
bool push_sender_is_closed(PushSender *sender);

/*
 * After that and the last parcel: waits for the end, frees it, and gives the parcels lost in all.
 */
uint64_t push_sender_finish(PushSender *sender);

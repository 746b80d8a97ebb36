/* Keeps one link to an address: looks the name up, tries each result, and backs off. */
#pragma once

#include "common/net/hub.h"

typedef struct Dialer Dialer;

Dialer *dialer_new(Hub *hub, const Address *address);

/* Does not wait for a look-up that hangs. */
void dialer_free(Dialer *dialer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dialer, dialer_free)

/*
 * Call it before each hub_serve(); it gives the longest that may wait. Once a link has broken or
 * every address has failed it sets the error, and will try again later.
 */
int64_t dialer_advance(Dialer *dialer, GError **error);

/* Call it from the links' `closed` handler. */
void dialer_note_closed(Dialer *dialer, const Link *link);

/* Ends the back-off: the link has done some good, or time is short. */
void dialer_hurry(Dialer *dialer);

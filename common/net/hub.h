/* Serves any number of links, and the sockets that accept them, from one thread. */
#pragma once

#include "common/net/link.h"

typedef struct Hub Hub;

/* `config` must outlive the hub. SIGPIPE must be ignored. */
Hub *hub_new(const LinkConfig *config, GError **error);

/* Closes the links without calling their handler. */
void hub_free(Hub *hub);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hub, hub_free)

/* Past `max_links`, a newcomer displaces the oldest link that has not greeted, or is refused. */
bool hub_listen(Hub *hub, const Address *address, unsigned max_links, GError **error);

Link *hub_connect(Hub *hub, const AddressList *address, GError **error);

/* Makes hub_serve() return while this descriptor is readable. */
void hub_watch(Hub *hub, int fd);

/* Makes hub_serve() return. Any thread may call it. */
void hub_wake(Hub *hub);

/* Waits until something happens, at most that long and at most a second, and deals with it. */
void hub_serve(Hub *hub, int64_t timeout_ns);

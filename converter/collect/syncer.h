/* Puts written files safely on the disk, many at a time, on a thread of its own. */
#pragma once

#include "common/net/hub.h"

typedef struct Syncer Syncer;

/* The hub is woken when a round is over. The arguments must outlive it. */
Syncer *syncer_new(const char *folder, Hub *hub);
void syncer_free(Syncer *syncer);

/* For the next round. A new file's folders are synced with it. */
void syncer_add(Syncer *syncer, const char *path, bool is_new);

/* Only when no round is running. */
void syncer_start(Syncer *syncer);

bool syncer_is_over(Syncer *syncer);

/* Waits for the end of the round, and gives its outcome. */
bool syncer_finish(Syncer *syncer, GError **error);

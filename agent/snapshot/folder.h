/* The folder of snapshots: their names, and the bounds on all of them, whichever run wrote them. */
#pragma once

#include <stdint.h>

#include "common/base/destination.h"

typedef struct {
	unsigned count;
	uint64_t size;
	uint64_t spared_size; /* that is left free on the disk, or a twentieth of a small one */
} FolderLimits;

/* A new path for a snapshot that is taken now. */
char *snapshot_folder_path(const char *folder, const char *kind);

/*
 * Deletes the snapshots beside `place` that have to go for one more of that size. If that would not
 * make the room, it fails and deletes none. The error lacks the path.
 */
bool snapshot_folder_make_room(const Destination *place, uint64_t size, const FolderLimits *limits,
                               GError **error);

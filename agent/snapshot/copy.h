/* Writes one snapshot, which appears whole or not at all. Any thread may call these. */
#pragma once

#include "agent/snapshot/schedule.h"

/* Makes the folder if need be, and tells whether a file can be made there. */
bool snapshot_check_folder(const char *folder, GError **error);

/* `ring` is open for reading, and may be written meanwhile. Gives the snapshot's path. */
char *snapshot_write(int ring, const char *folder, const Order *order, GError **error);

/* Says whose each track and each of its samples is: to the viewer, and to stacktap's importer. */
#pragma once

#include "converter/export/shared/sequence.h"
#include "converter/streams/json_writer.h"

typedef struct {
	const Sequence *sequence;
	Interner processes;   /* of Thread, with only the process's part */
	GPtrArray *pids;      /* of their texts */
	GArray *first_tracks; /* of guint, likewise */
	GHashTable *pid_uses;
	GHashTable *tid_uses;
} FirefoxOwners;

void firefox_owners_init(FirefoxOwners *owners, const Sequence *sequence);
void firefox_owners_clear(FirefoxOwners *owners);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FirefoxOwners, firefox_owners_clear)

/* Members of the thread's object. Its steps are those from `first` up to `end`. */
void firefox_owners_put(FirefoxOwners *owners, const Track *track, guint first, guint end,
                        JsonWriter *json);

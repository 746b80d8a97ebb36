/* What a profile holds for fleet.h. */
#pragma once

#include "common/base/interner.h"
#include "converter/profile/ids.h"
#include "converter/profile/time_set.h"

/* Blocks of one run of an agent that follow each other in one file. */
typedef struct {
	uint64_t run_id;
	uint64_t first_sequence;
	uint64_t last_sequence;
	int64_t from_ns; /* Unix time */
	int64_t to_ns;
	StringId host;
	bool is_repeat; /* another file had its first block */
	bool has_command_end;
	bool is_sliced; /* so its file says itself which gaps there are */
} Stretch;

typedef struct {
	StringId note;
	StringId host;
} HostNote;

typedef struct {
	StringId host;
	const char *name; /* a constant */
	char *value;
} HostFact;

typedef struct {
	bool is_chosen;      /* by threads or labels, so a host with no samples is no part of it */
	bool is_by_labels;   /* --where was given */
	bool is_by_unit;     /* and it names a unit or a container */
	GArray *host_times;  /* of Period by StringId: when its agents recorded. May be short */
	GArray *label_times; /* of Period by LabelSetId, as imported: its samples'. Likewise */
	bool has_several_hosts;  /* among the samples; fleet_settle() says */
	GArray *stretches;       /* of the input being read */
	Interner noted;          /* of HostNote: which hosts made which of the quality's notes */
	GArray *facts;           /* of HostFact, until fleet_settle() knows whose are wanted */
	GHashTable *known_facts; /* a text for each of those */
	GHashTable *agents_keys; /* the StringIds of the keys that were given with --label */
} Fleet;

void fleet_init(Fleet *fleet);
void fleet_clear(Fleet *fleet);

/* Widens one in `host_times` or `label_times`. */
void periods_widen(GArray *periods, uint32_t id, Period more);

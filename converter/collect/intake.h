/* One agent's run, as the collector takes it in: stored, acknowledged, and passed on. */
#pragma once

#include "common/net/link.h"
#include "converter/collect/pusher.h"
#include "converter/collect/run_file.h"
#include "converter/collect/syncer.h"

/* What all intakes share. */
typedef struct {
	Archive *archive;
	BlockChecker *checker;
	Syncer *syncer;
	Pusher *pusher;     /* or NULL */
	uint64_t full_size; /* of a file; likewise */
	int64_t full_age_ns;
} IntakeContext;

typedef struct {
	const IntakeContext *context;
	Link *link;
	char *host;
	RunFile stored;
	uint64_t syncing; /* these two are the first sequence number that is not */
	uint64_t acknowledged;
	GError *write_error; /* from then on, its blocks are passed over */
	bool has_ended;

	PushJob unpushed; /* no path if there is nothing */
	int64_t push_ns;
} Intake;

/* Takes `run`, from archive_name_run(). */
Intake *intake_new(const IntakeContext *context, char *run, const Wire__Hello *hello,
                   GError **error);
void intake_free(Intake *intake);

/* Tells the agent where to resume, on a link that takes the place of any earlier one. */
void intake_attach(Intake *intake, Link *link);

/* Fails for a bad block. A failure to store it is left in `write_error`. */
bool intake_take_block(Intake *intake, Cursor body, GError **error);

/* Asks the agent for a new segment, with which a new file will begin. */
void intake_rotate(Intake *intake);

/* Before and after a round of the syncer. */
void intake_begin_sync(Intake *intake);
void intake_acknowledge(Intake *intake);

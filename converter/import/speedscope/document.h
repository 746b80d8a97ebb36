/*
 * A speedscope file as it was read. Its keys come in any order, often with the frames last, so
 * nothing can be added to the profile before the end.
 */
#pragma once

#include "converter/import/shared/frame_tree.h"
#include "converter/import/shared/json.h"

typedef struct {
	StringId name;
	StringId file;
	uint32_t line;
	uint32_t discriminator;
	StringId plain_name; /* these two are from stacktap */
	StringId module;
} SharedFrame;

/* One of `profiles`. Values are long doubles, which hold both a fraction and any int64_t. */
typedef struct {
	StringId name;
	StringId unit;
	bool is_evented;
	bool is_cut_short;
	long double start, end;
	GArray *nodes;  /* of uint32_t: each sample's stack, or the stack after each event */
	GArray *values; /* each sample's weight, or each event's place */

	/* From stacktap: */
	Thread thread;
	GArray *times; /* of values: since the sample before */
} Lane;

/* What stacktap adds at the top. */
typedef struct {
	StringId metric; /* 0 if the file is another program's */
	StringId unit;
	bool is_declared;
	int64_t origin_ns, start_ns, end_ns, period_ns;
	bool is_whole_run;
} OwnFacts;

typedef struct {
	JsonReader *json;
	Profile *profile;
	StringId name;
	StringId exporter;
	uint32_t active_lane;
	OwnFacts own;
	GArray *frames; /* of SharedFrame */
	GArray *lanes;
	FrameTree
		tree; /* until the frames are known, a node's `frame` is an index of them plus 1 */
	uint64_t node_count, value_count, time_count;
	uint64_t stray_events;
} Document;

void speedscope_document_init(Document *document, JsonReader *json, Profile *profile);
void speedscope_document_clear(Document *document);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Document, speedscope_document_clear)

/* Reads the next value. After a failure, it holds what came before. */
void speedscope_document_read(Document *document);

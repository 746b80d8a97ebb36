/*
 * A CPU profile of V8 as it is written: whole in a .cpuprofile, or in chunks in a Chrome trace.
 * Its parts refer to nodes only by ID, so chunks join end to end. An ID is the file's plus 1.
 */
#pragma once

#include "converter/import/shared/json.h"
#include "converter/import/shared/v8/frames.h"

typedef struct {
	uint32_t id;
	FrameId frame;
	uint32_t hits;
	V8Activity activity;
} V8Node;

typedef struct {
	uint32_t child;
	uint32_t parent;
} V8Link;

/* So many of a node's samples were on that line. */
typedef struct {
	uint32_t node;
	uint32_t line;
	uint32_t ticks;
} V8LineTicks;

typedef struct {
	int64_t time_ns; /* as read, since the sample before, unless the profile is nested */
	uint32_t node;
	uint32_t line; /* 0 if unknown */
} V8Sample;

typedef struct {
	GArray *nodes;
	GArray *links;
	GArray *line_ticks;
	GArray *samples;
	guint timed_samples;
	int64_t start_ns; /* on V8's clock, which starts at boot */
	int64_t end_ns;
	bool is_nested; /* the form of 2016 and before, with `head` */
} V8Profile;

/* The limits are for a file, however many profiles it has. */
typedef struct {
	JsonReader *json;
	Profile *profile;
	uint64_t nodes, links, line_ticks, samples;
} V8Reader;

V8Profile *v8_profile_new(void);
void v8_profile_free(V8Profile *v8);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(V8Profile, v8_profile_free)

/* Reads the value of a profile's or a chunk's key, if it is one of V8's. */
void v8_profile_read_member(V8Profile *v8, V8Reader *reader, const char *key);

void v8_profile_append(V8Profile *v8, const V8Profile *chunk);

/* The sum of its nodes' own counts. */
uint64_t v8_profile_hits(const V8Profile *v8);

/* The samples of the trace format itself: `samples` and P events, with `stackFrames`. */
#pragma once

#include "converter/import/shared/frame_tree.h"
#include "converter/import/shared/json.h"

typedef struct {
	int64_t time_ns;
	int64_t weight;
	uint32_t node; /* an index in the tree */
	uint32_t task;
	StringId counter; /* what it counts, such as "cycles"; or 0 */
} OwnSample;

typedef struct {
	JsonReader *json;
	Profile *profile;
	FrameTree tree;
	GArray *list; /* of OwnSample */
} OwnSamples;

void own_samples_init(OwnSamples *samples, JsonReader *json, Profile *profile);
void own_samples_clear(OwnSamples *samples);

/* These read the values of `stackFrames`, `sf` and `stack`. The last two give a node. */
void own_samples_read_frames(OwnSamples *samples);
uint32_t own_samples_read_node(OwnSamples *samples);
uint32_t own_samples_read_stack(OwnSamples *samples);

void own_samples_add(OwnSamples *samples, OwnSample sample);

/* `threads` is by task. */
bool own_samples_observe(OwnSamples *samples, const ThreadId *threads, const Input *input,
                         GError **error);

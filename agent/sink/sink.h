/* Somewhere for the blocks of a trace to go. A new kind is a file here and a line in sinks.c. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Sink Sink;

struct Sink {
	uint64_t max_segment_size; /* 0 if any will do */
	uint64_t dropped;          /* after finish: the samples that it took, but has not kept */

	bool (*write)(Sink *sink, GBytes *block, GError **error);
	/* Asked before each timed block, which then ends its segment. May be NULL. */
	bool (*wants_new_segment)(Sink *sink);
	/* A new descriptor to read the file that it writes now, or -1. May be NULL. */
	int (*open_file)(Sink *sink);
	/* Makes sure that all has arrived. */
	bool (*finish)(Sink *sink, GError **error);
	/* A sink that was never written to leaves things as it found them. */
	void (*free)(Sink *sink);
};

static inline bool sink_wants_new_segment(Sink *sink)
{
	return sink->wants_new_segment && sink->wants_new_segment(sink);
}

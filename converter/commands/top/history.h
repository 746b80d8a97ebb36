/* The newest blocks of a trace that is still being written, within a time and a size. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	int64_t keep_ns;
	GQueue blocks; /* the first begins a segment */
	size_t size;
	GByteArray *unread;
	bool has_header;

	int64_t first_end_ns; /* Unix times; 0 before the first block */
	int64_t end_ns;
	bool is_complete;
} History;

/* The newest part of a history, as a trace. */
typedef struct {
	int fd;          /* of a file in memory */
	int64_t from_ns; /* it also has older samples */
	uint64_t lost;   /* from then on */
} Excerpt;

void history_init(History *history, int64_t keep_ns);
void history_clear(History *history);

/* Takes the next bytes of the stream. */
bool history_add(History *history, const void *bytes, size_t size, GError **error);

/* It has the blocks of `lead_ns` before that time too. The caller closes the descriptor. */
bool history_excerpt(const History *history, int64_t last_ns, int64_t lead_ns, Excerpt *excerpt,
                     GError **error);

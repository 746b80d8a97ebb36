/* Reads a ring, live or not, as the ordinary trace that it held when it was opened. */
#pragma once

#include "common/base/byte_source.h"
#include "common/trace/ring_range.h"

typedef struct RingReader RingReader;

/*
 * The descriptor and the name must outlive it. It takes at most 16 MiB, whatever the ring's size.
 */
RingReader *ring_reader_new(int fd, const char *name, const RingQuery *query, GError **error);
void ring_reader_free(RingReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RingReader, ring_reader_free)

/*
 * Begins at a whole segment. Damage comes out as damage, for the trace's reader to report. A read
 * fails if the writer has overtaken it, for which the writer must gain 16 MiB.
 */
ByteSource ring_reader_source(RingReader *reader);

bool ring_reader_header_is_damaged(const RingReader *reader);

/* Of what has been read so far. */
bool ring_reader_met_damage(const RingReader *reader);

/* Turns the blocks of a segment, given in order, into records. */
#pragma once

#include "common/trace/block.h"
#include "common/trace/record_visitor.h"

typedef struct TraceDecoder TraceDecoder;

TraceDecoder *trace_decoder_new(void);
void trace_decoder_free(TraceDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceDecoder, trace_decoder_free)

/*
 * Inflates a block and gives the Unix time at which it starts. After a failure here or in
 * trace_decoder_visit(), which means that the block is malformed, only a new segment can be opened.
 */
bool trace_decoder_open(TraceDecoder *decoder, const BlockHeader *header, const void *payload,
                        int64_t *start_ns);
bool trace_decoder_visit(TraceDecoder *decoder, const RecordVisitor *visitor);

/* Of the open block. */
const TraceSegment *trace_decoder_segment(const TraceDecoder *decoder);

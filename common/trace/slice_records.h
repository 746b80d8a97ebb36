/* Encodes the records that only a slice has. */
#pragma once

#include "common/trace/payload.h"
#include "common/trace/records.h"

void payload_add_part(Payload *payload, const TracePart *part);

/* Adds nothing if nothing was left out. */
void payload_add_left_out(Payload *payload, const TraceLeftOut *left_out);

/* The contents of a RECORD_GAP, which may have to wait for a block. */
GBytes *trace_gap_pack(const TraceGap *gap);

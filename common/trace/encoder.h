/* Encodes one segment's records, and remembers what the segment holds so that nothing repeats. */
#pragma once

#include "common/trace/payload.h"
#include "common/trace/writer_input.h"

typedef struct SegmentEncoder SegmentEncoder;

typedef struct {
	int64_t start_ns; /* by the clock of the times that the encoder is given */
	int64_t start_unix_ns;
	int64_t start_monotonic_ns;
	uint32_t time_unit_ns;
	bool records_waits;
	bool labels_threads;
	TraceSlice slice;
} SegmentOpening;

/* Adds the segment's opening record to `payload`, as it will all later ones. */
SegmentEncoder *segment_encoder_new(const TraceWriterConfig *config, Payload *payload,
                                    const SegmentOpening *opening);
void segment_encoder_free(SegmentEncoder *encoder);

/* Also adds the modules, thread, functions, frames and stack nodes that are new. */
void segment_encoder_add_sample(SegmentEncoder *encoder, const SampleToWrite *sample);
void segment_encoder_add_resident(SegmentEncoder *encoder, const TraceResident *resident);
void segment_encoder_add_loss(SegmentEncoder *encoder, const TraceLoss *loss);

/* Unless it is the latest one already. Gives its number in the segment. */
uint32_t segment_encoder_add_inventory(SegmentEncoder *encoder, const TraceInventory *inventory);

/* Its tables take as much memory as a writer should spend. */
bool segment_encoder_is_full(const SegmentEncoder *encoder);

/* A trace that a test writes in memory, and reads back. */
#pragma once

#include "tests/unit/unit.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/trace/reader.h"
#include "common/trace/writer.h"
#include "converter/import/importer.h"

typedef struct {
	BlockHeader header;
	size_t offset;
	size_t segment;
} Written;

/* A writer, and all that it has emitted. */
typedef struct {
	TraceWriter *writer;
	GByteArray *bytes;
	GArray *blocks; /* of Written */
	size_t segment_count;
	GRand *random;
	size_t name_size; /* of the random letters in each name */
	GString *name;
	SourceChain *source; /* of every frame, or NULL */
	int64_t now_ns;
} Recording;

static inline void describe_frame(void *context, const FrameKey *key, FrameDescription *out)
{
	Recording *recording = context;

	g_string_printf(recording->name, "f%" PRIu64, key->address / 4);
	for (size_t i = 0; i < recording->name_size; i++)
		g_string_append_c(recording->name, g_rand_int_range(recording->random, 'a', 'z'));
	out->function.name = recording->name->str;
	out->function.start = key->address / 4 * 4;
	out->function.size = 4;
	out->position = key->address % 4;
	out->source = recording->source;
}

static inline void describe_module(G_GNUC_UNUSED void *context, uint32_t module, TraceModule *out)
{
	out->path = module ? "/lib/odd.so" : "/lib/even.so";
}

static inline void emit(void *context, GBytes *block)
{
	Recording *recording = context;
	Written written = { .offset = recording->bytes->len };
	const uint8_t *data = g_bytes_get_data(block, NULL);

	assert_int_equal(block_header_parse(data, &written.header), BLOCK_VALID);
	assert_int_equal(block_size(&written.header), g_bytes_get_size(block));
	assert_int_equal(written.header.sequence, recording->blocks->len);
	recording->segment_count += written.header.flags & BLOCK_FIRST_OF_SEGMENT;
	written.segment = recording->segment_count - 1;
	g_array_append_val(recording->blocks, written);
	g_byte_array_append(recording->bytes, data, g_bytes_get_size(block));
}

static inline Recording *recording_new_from(const TraceOrigin *origin, uint32_t seed,
                                            uint64_t max_segment_size)
{
	Recording *recording = g_new0(Recording, 1);
	TraceWriterConfig config = { origin,          max_segment_size, describe_frame,
		                     describe_module, recording,        emit,
		                     recording };

	recording->bytes = g_bytes_unref_to_array(trace_file_header());
	recording->blocks = g_array_new(FALSE, FALSE, sizeof(Written));
	recording->random = g_rand_new_with_seed(seed);
	recording->name = g_string_new(NULL);
	recording->writer = trace_writer_new(&config, 0);
	return recording;
}

static inline Recording *recording_new(uint32_t seed, uint64_t max_segment_size)
{
	static const TraceOrigin ORIGIN = { "host", "",   "",        "",   "", NULL,
		                            0,      1000, NS_PER_MS, NULL, 0 };

	return recording_new_from(&ORIGIN, seed, max_segment_size);
}

static inline void recording_free(Recording *recording)
{
	trace_writer_free(recording->writer);
	g_byte_array_unref(recording->bytes);
	g_array_unref(recording->blocks);
	g_rand_free(recording->random);
	g_string_free(recording->name, TRUE);
	g_free(recording->source);
	g_free(recording);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

static inline FrameKey key_of(uint64_t address)
{
	return (FrameKey){ address / 4 % 2, TRACE_FRAME_EXACT, address };
}

static inline void add_stack(Recording *recording, const FrameKey *keys, size_t depth,
                             uint64_t weight)
{
	SampleToWrite sample = { .time_ns = recording->now_ns += NS_PER_MS,
		                 .weight = weight,
		                 .thread = { 1, 1, "p", "t", NULL, NULL, NULL, false },
		                 .frames = keys,
		                 .frame_count = depth };

	trace_writer_add_sample(recording->writer, &sample);
}

static inline void add_new_frames(Recording *recording, uint64_t first, size_t depth)
{
	g_autofree FrameKey *keys = g_new(FrameKey, depth);

	for (size_t i = 0; i < depth; i++)
		keys[i] = key_of((first + i) * 4);
	add_stack(recording, keys, depth, 1);
}

/* In small odd pieces, as from a pipe. */
static inline ssize_t read_cursor(void *context, void *buffer, size_t size,
                                  G_GNUC_UNUSED GError **error)
{
	size = MIN(MIN(size, 61), cursor_remaining(context));
	memcpy(buffer, cursor_bytes(context, size), size);
	return (ssize_t)size;
}

static inline Profile *import(const uint8_t *data, size_t size)
{
	Cursor cursor = cursor_over(data, size);
	Profile *profile = profile_new();

	assert_true(
		stk_importer.read(&(ByteSource){ "input", read_cursor, &cursor }, profile, NULL));
	stk_importer.finish(profile);
	assert_int_equal(profile->quality.input_bytes, size);
	return profile;
}

static inline Profile *finish_and_import(Recording *recording)
{
	trace_writer_finish(recording->writer, recording->now_ns);
	return import(recording->bytes->data, recording->bytes->len);
}

static inline int64_t total_samples(const Profile *profile)
{
	return profile_total(profile, profile_find_metric(profile, "samples"));
}

typedef struct {
	const TraceSegment *segment;
	GString *text;
} Log;

static inline void log_segment(void *context, const TraceSegment *segment)
{
	((Log *)context)->segment = segment;
}

static inline void refuse_gap(G_GNUC_UNUSED void *context, const TraceGap *gap)
{
	assert_string_equal(gap->description, "");
}

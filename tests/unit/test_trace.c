#include "tests/unit/unit.h"

#include <inttypes.h>
#include <zstd.h>

#include "common/base/clock.h"
#include "common/trace/reader.h"
#include "common/trace/writer.h"
#include "converter/import/importer.h"
#include "converter/import/stk/dump.h"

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

static void describe_frame(void *context, const FrameKey *key, FrameDescription *out)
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

static void describe_module(G_GNUC_UNUSED void *context, uint32_t module, TraceModule *out)
{
	out->path = module ? "/lib/odd.so" : "/lib/even.so";
}

static void emit(void *context, GBytes *block)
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

static Recording *recording_new(uint32_t seed, uint64_t max_segment_size)
{
	static const TraceOrigin ORIGIN = { "host", "",   "",        "",   "", NULL,
		                            0,      1000, NS_PER_MS, NULL, 0 };
	Recording *recording = g_new0(Recording, 1);
	TraceWriterConfig config = { &ORIGIN,         max_segment_size, describe_frame,
		                     describe_module, recording,        emit,
		                     recording };

	recording->bytes = g_bytes_unref_to_array(trace_file_header());
	recording->blocks = g_array_new(FALSE, FALSE, sizeof(Written));
	recording->random = g_rand_new_with_seed(seed);
	recording->name = g_string_new(NULL);
	recording->writer = trace_writer_new(&config, 0);
	return recording;
}

static void recording_free(Recording *recording)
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

static Written block_at(const Recording *recording, size_t index)
{
	return g_array_index(recording->blocks, Written, index);
}

static FrameKey key_of(uint64_t address)
{
	return (FrameKey){ address / 4 % 2, TRACE_FRAME_EXACT, address };
}

static void add_stack(Recording *recording, const FrameKey *keys, size_t depth, uint64_t weight)
{
	SampleToWrite sample = { .time_ns = recording->now_ns += NS_PER_MS,
		                 .weight = weight,
		                 .thread = { 1, 1, "p", "t", NULL, NULL, NULL, false },
		                 .frames = keys,
		                 .frame_count = depth };

	trace_writer_add_sample(recording->writer, &sample);
}

static void add_new_frames(Recording *recording, uint64_t first, size_t depth)
{
	g_autofree FrameKey *keys = g_new(FrameKey, depth);

	for (size_t i = 0; i < depth; i++)
		keys[i] = key_of((first + i) * 4);
	add_stack(recording, keys, depth, 1);
}

/* Adds a random sample, and describes it as log_sample() will. */
static void add_random(Recording *recording, int addresses, GString *log)
{
	GRand *random = recording->random;
	FrameKey keys[12];
	SampleToWrite sample = { .frames = keys,
		                 .thread = { 1, 0, "p", "t", NULL, NULL, NULL, false } };

	recording->now_ns += g_rand_int_range(random, 0, 2000) * NS_PER_US;
	sample.time_ns = recording->now_ns - g_rand_int_range(random, 0, 5000) * NS_PER_US;
	sample.kind = g_rand_int_range(random, 0, SAMPLE_CALLS + 1);
	sample.weight = UINT64_C(1) << g_rand_int_range(random, 0, sample.kind ? 40 : 3);
	sample.thread.tid = g_rand_int_range(random, 1, 5);
	sample.end = g_rand_int_range(random, 0, STACK_END_COUNT);
	sample.unwound_in_kernel = g_rand_boolean(random);
	sample.frame_count = g_rand_int_range(random, 0, G_N_ELEMENTS(keys) + 1);
	g_string_append_printf(log, "\n%" PRId64 " %u %" PRIu64 " %u %u %d:", sample.time_ns,
	                       sample.kind, sample.weight, sample.thread.tid, sample.end,
	                       sample.unwound_in_kernel);
	for (size_t i = 0; i < sample.frame_count; i++) {
		keys[i] = key_of(g_rand_int_range(random, 0, i > 1 ? 3 : addresses));
		g_string_append_printf(log, " %s!f%" PRIu64 "+%" PRIu64,
		                       keys[i].module ? "/lib/odd.so" : "/lib/even.so",
		                       keys[i].address / 4, keys[i].address % 4);
	}
	trace_writer_add_sample(recording->writer, &sample);
}

/* Three segments of three blocks. */
static Recording *small_recording(void)
{
	Recording *recording = recording_new(7, 0);
	g_autoptr(GString) log = g_string_new(NULL);

	for (int block = 1; block <= 9; block++) {
		add_new_frames(recording, 1, 2);
		for (int i = 0; i < 4; i++)
			add_random(recording, 20, log);
		trace_writer_add_loss(recording->writer, &(TraceLoss){ .samples = 1 });
		(block == 9  ? trace_writer_finish
		 : block % 3 ? trace_writer_flush
		             : trace_writer_end_segment)(recording->writer, recording->now_ns);
	}
	return recording;
}

/* In small odd pieces, as from a pipe. */
static ssize_t read_cursor(void *context, void *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
	size = MIN(MIN(size, 61), cursor_remaining(context));
	memcpy(buffer, cursor_bytes(context, size), size);
	return (ssize_t)size;
}

static Profile *import(const uint8_t *data, size_t size)
{
	Cursor cursor = cursor_over(data, size);
	Profile *profile = profile_new();

	assert_true(
		stk_importer.read(&(ByteSource){ "input", read_cursor, &cursor }, profile, NULL));
	assert_int_equal(profile->quality.input_bytes, size);
	return profile;
}

static Profile *finish_and_import(Recording *recording)
{
	trace_writer_finish(recording->writer, recording->now_ns);
	return import(recording->bytes->data, recording->bytes->len);
}

static int64_t total_samples(const Profile *profile)
{
	return profile_total(profile, profile_find_metric(profile, "samples"));
}

static unsigned count_gaps(const Profile *profile, GapKind kind)
{
	unsigned count = 0;

	for (guint i = 0; i < profile->quality.gaps->len; i++)
		count += g_array_index(profile->quality.gaps, Gap, i).kind == kind;
	return count;
}

typedef struct {
	const TraceSegment *segment;
	GString *text;
} Log;

static void log_segment(void *context, const TraceSegment *segment)
{
	((Log *)context)->segment = segment;
}

static void log_sample(void *context, const StoredSample *sample)
{
	const TraceSegment *segment = ((Log *)context)->segment;
	GString *text = ((Log *)context)->text;

	g_string_append_printf(text, "\n%" PRId64 " %u %" PRId64 " %u %u %d:",
	                       sample->time_ns - segment->start_ns + segment->start_monotonic_ns,
	                       sample->kind, sample->weight,
	                       g_array_index(segment->threads, TraceThread, sample->thread).tid,
	                       sample->end, sample->unwound_in_kernel);
	for (uint32_t id = sample->node; id;) {
		StoredNode node = g_array_index(segment->nodes, StoredNode, id);
		StoredFrame frame = g_array_index(segment->frames, StoredFrame, node.frame);
		StoredFunction stored =
			g_array_index(segment->functions, StoredFunction, frame.function);

		g_string_append_printf(
			text, " %s!%s+%" PRIu64,
			g_array_index(segment->modules, TraceModule, stored.module).path,
			stored.function.name, frame.position);
		id = node.parent;
	}
}

static void refuse_gap(G_GNUC_UNUSED void *context, const TraceGap *gap)
{
	assert_string_equal(gap->description, "");
}

TEST(random_samples_come_back_exactly)
{
	for (uint32_t seed = 0; seed < 8; seed++) {
		g_autoptr(Recording) recording =
			recording_new(seed, seed % 2 ? TRACE_MIN_SEGMENT_SIZE : 0);
		g_autoptr(GString) written = g_string_new(NULL);
		g_autoptr(GString) read = g_string_new(NULL);
		Log log = { .text = read };
		TraceVisitor visitor = { .records = { &log, log_segment, .sample = log_sample },
			                 .gap = refuse_gap };
		g_auto(BlockSet) seen;
		uint64_t size = 0;

		for (int i = 0; i < 10000; i++) {
			add_random(recording, 4 << 2 * seed, written);
			if (!g_rand_int_range(recording->random, 0, 20 << seed))
				trace_writer_flush(recording->writer, recording->now_ns);
		}
		trace_writer_finish(recording->writer, recording->now_ns);
		block_set_init(&seen);
		Cursor cursor = cursor_over(recording->bytes->data, recording->bytes->len);
		assert_true(trace_read(&(ByteSource){ "input", read_cursor, &cursor }, &seen,
		                       &visitor, &size, NULL));
		assert_true(g_string_equal(written, read));
		assert_int_equal(recording->segment_count > 1, seed % 2);
	}
}

TEST(distinct_paths_keep_exact_counts)
{
	g_autoptr(Recording) recording = recording_new(0, 0);
	FrameKey keys[16];

	for (unsigned path = 0; path < 65536; path++) {
		for (unsigned bit = 0; bit < 16; bit++)
			keys[bit] = key_of(path >> bit & 1);
		add_stack(recording, keys, 16, path + 1);
	}
	g_autoptr(Profile) profile = finish_and_import(recording);
	assert_int_equal(profile->samples.count, 65536);
	for (SampleId sample = 1; sample <= 65536; sample++) {
		unsigned path = 0, bit = 0;

		for (StackId at = profile_sample(profile, sample).stack; at;
		     at = profile_stack(profile, at).parent)
			path |= profile_frame(profile, profile_stack(profile, at).frame).address
			        << bit++;
		assert_int_equal(bit, 16);
		assert_int_equal(profile_value(profile, sample, profile->default_metric), path + 1);
	}
}

TEST(segments_never_pass_their_size_and_every_sample_is_counted)
{
	g_autoptr(Recording) recording = recording_new(3, TRACE_MIN_SEGMENT_SIZE);
	uint64_t size = 0, kept = 0, lost = 0;

	/* From small stacks to ones that no segment can hold. */
	recording->name_size = 500;
	for (int i = 0; i < 200; i++)
		add_new_frames(recording, i * 1000,
		               i % 50 == 9
		                       ? 300
		                       : g_rand_int_range(recording->random, 1, i % 4 ? 10 : 180));
	g_autoptr(Profile) profile = finish_and_import(recording);
	for (guint i = 0; i < recording->blocks->len; i++) {
		BlockHeader header = block_at(recording, i).header;

		size = (header.flags & BLOCK_FIRST_OF_SEGMENT ? 0 : size) + block_size(&header);
		assert_in_range(size, 1, TRACE_MIN_SEGMENT_SIZE);
		kept += header.samples;
		lost += header.lost;
	}
	assert_int_equal(kept, 196);
	assert_int_equal(lost, 4);
	assert_int_equal(total_samples(profile), kept);
	assert_int_equal(profile->quality.lost, lost);
	assert_int_equal(count_gaps(profile, GAP_LOSS), profile->quality.gaps->len);
}

TEST(segments_end_after_a_minute_or_when_their_tables_are_large)
{
	g_autoptr(Recording) idle = recording_new(0, 0);
	g_autoptr(Recording) varied = recording_new(0, 0);

	for (int second = 1; second <= 121; second++)
		trace_writer_flush(idle->writer, second * NS_PER_SECOND);
	assert_int_equal(block_at(idle, 59).segment, 0);
	assert_int_equal(block_at(idle, 60).segment, 1);
	assert_int_equal(idle->segment_count, 3);

	for (int i = 0; i < 90; i++)
		add_new_frames(varied, i * 1000, 1000);
	g_autoptr(Profile) profile = finish_and_import(varied);
	assert_int_equal(varied->segment_count, 3);
	assert_int_equal(total_samples(profile), 90);
}

TEST(the_deepest_stacks_and_longest_names_are_cut)
{
	g_autoptr(Recording) recording = recording_new(0, 0);

	add_new_frames(recording, 1, TRACE_MAX_STACK_DEPTH);
	add_new_frames(recording, 1, TRACE_MAX_STACK_DEPTH + 1);
	recording->name_size = 2 * TRACE_MAX_NAME_SIZE;
	add_new_frames(recording, 100000, 1);
	g_autoptr(Profile) profile = finish_and_import(recording);
	assert_int_equal(profile->quality.stack_ends[STACK_WHOLE], 2);
	assert_int_equal(profile->quality.stack_ends[STACK_TOO_DEEP], 1);
	Function last = profile_function(profile, profile->functions.count);
	assert_int_equal(strlen(profile_string(profile, last.name)), TRACE_MAX_NAME_SIZE);
}

TEST(a_cut_at_any_byte_keeps_the_blocks_before_it)
{
	g_autoptr(Recording) recording = small_recording();

	for (size_t size = 4; size <= recording->bytes->len; size++) {
		g_autoptr(Profile) profile = import(recording->bytes->data, size);
		int64_t expected = 0;

		for (guint i = 0; i < recording->blocks->len; i++) {
			Written block = block_at(recording, i);

			if (block.offset + block_size(&block.header) <= size)
				expected += block.header.samples;
		}
		assert_int_equal(total_samples(profile), expected);
		assert_int_equal(count_gaps(profile, GAP_CUT_SHORT), size < recording->bytes->len);
		assert_int_equal(count_gaps(profile, GAP_DAMAGE), 0);
	}
}

static int64_t samples_that_survive(const Recording *recording, guint damaged)
{
	int64_t samples = 0;

	for (guint i = 0; i < recording->blocks->len; i++)
		if (i < damaged ||
		    block_at(recording, i).segment > block_at(recording, damaged).segment)
			samples += block_at(recording, i).header.samples;
	return samples;
}

TEST(damage_to_any_byte_costs_only_the_rest_of_its_segment)
{
	g_autoptr(Recording) recording = small_recording();
	GByteArray *bytes = recording->bytes;

	for (guint i = 0; i < recording->blocks->len; i++) {
		Written block = block_at(recording, i);

		for (size_t at = block.offset; at < block.offset + block_size(&block.header);
		     at++) {
			bytes->data[at] ^= 1 << at % 8;
			g_autoptr(Profile) profile = import(bytes->data, bytes->len);
			bytes->data[at] ^= 1 << at % 8;
			assert_int_equal(total_samples(profile),
			                 samples_that_survive(recording, i));
			assert_int_equal(count_gaps(profile, GAP_DAMAGE), 1);
		}
	}
}

/* Changes a few bytes of a block's records, and gives it good checksums again. */
static void append_mutant(GByteArray *out, Recording *recording, guint index)
{
	Written block = block_at(recording, index);
	BlockHeader header = block.header;
	uint8_t records[4096], mutant[8192];

	assert_int_equal(ZSTD_decompress(records, sizeof records,
	                                 recording->bytes->data + block.offset + BLOCK_HEADER_SIZE,
	                                 header.stored_size),
	                 header.inflated_size);
	for (int changes = g_rand_int_range(recording->random, 1, 4); changes; changes--) {
		uint8_t *byte = &records[g_rand_int(recording->random) % header.inflated_size];

		*byte = g_rand_int(recording->random) % (changes % 2 ? 12 : 256);
	}
	header.stored_size =
		ZSTD_compress(mutant + BLOCK_HEADER_SIZE, sizeof mutant - BLOCK_HEADER_SIZE,
	                      records, header.inflated_size, 1);
	block_seal(mutant, &header);
	g_byte_array_append(out, mutant, block_size(&header));
}

TEST(malformed_records_leave_the_other_segments_alone)
{
	g_autoptr(Recording) recording = small_recording();
	const GByteArray *bytes = recording->bytes;
	FILE *nowhere = fopen("/dev/null", "w");
	unsigned reported = 0;

	for (int round = 0; round < 1500; round++) {
		guint index = round % 8;
		size_t rest = block_at(recording, index + 1).offset;
		g_autoptr(GByteArray) input = g_byte_array_new();

		g_byte_array_append(input, bytes->data, block_at(recording, index).offset);
		append_mutant(input, recording, index);
		g_byte_array_append(input, bytes->data + rest, bytes->len - rest);
		g_autoptr(Profile) profile = import(input->data, input->len);
		Cursor cursor = cursor_over(input->data, input->len);
		assert_true(total_samples(profile) >= samples_that_survive(recording, index));
		assert_true(
			stk_dump(&(ByteSource){ "input", read_cursor, &cursor }, nowhere, NULL));
		reported += count_gaps(profile, GAP_DAMAGE);
	}
	fclose(nowhere);
	assert_in_range(reported, 300, 1499);
}

/* A sender that drops the block knows no more than its header. */
TEST(a_block_counts_the_samples_of_a_new_kind)
{
	g_autoptr(Recording) recording = recording_new(1, 0);
	SampleToWrite sample = { .weight = 100,
		                 .thread = { 1, 1, "p", "t", NULL, NULL, NULL, false } };

	for (sample.kind = SAMPLE_CPU; sample.kind <= SAMPLE_CALLS + 2; sample.kind++)
		trace_writer_add_sample(recording->writer, &sample);
	trace_writer_finish(recording->writer, 0);
	assert_int_equal(block_at(recording, 0).header.samples, 100 + 2);
}

TEST(frames_get_elf_addresses_inside_the_call)
{
	g_autofree char *folder = g_path_get_dirname(__FILE__);
	g_autofree char *path = g_build_filename(folder, "../data/version1.stk", NULL);
	g_autofree char *data = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	size_t size;

	assert_true(g_file_get_contents(path, &data, &size, NULL));
	g_autoptr(Profile) profile = import((uint8_t *)data, size);
	for (FrameId id = 1; id <= profile->frames.count; id++) {
		Frame frame = profile_frame(profile, id);

		g_string_append_printf(
			text, "%s@%" PRIx64 ":%u ",
			profile_string(profile, profile_function(profile, frame.function).name),
			frame.address, frame.line);
	}
	assert_string_equal(text->str,
	                    "_start@40101f:0 main@401114:0 _Z4worki@401204:0 _Z4worki@4015f0:0 "
	                    "do_syscall_64@31:0 handle@0:7 render@0:12 [truncated]@0:0 "
	                    "app+0x401800@401808:0 ");
}

static void add_labelled(Recording *recording, const char *const *labels)
{
	SampleToWrite sample = { .time_ns = recording->now_ns += NS_PER_MS,
		                 .weight = 1,
		                 .thread = { .process_name = "p", .name = "t", .labels = labels } };

	trace_writer_add_sample(recording->writer, &sample);
}

static void log_labels(void *context, const StoredSample *sample)
{
	const Log *log = context;
	const TraceThread *thread =
		&g_array_index(log->segment->threads, TraceThread, sample->thread);

	g_string_append_printf(log->text, "%s%u", log->segment->labels_threads ? " +" : " -",
	                       sample->thread);
	for (const char *const *text = thread->labels; text && *text; text++)
		g_string_append_printf(log->text, ",%.4s", *text);
}

static char *finish_and_log(Recording *recording, void (*log_one)(void *, const StoredSample *))
{
	Log log = { .text = g_string_new(NULL) };
	TraceVisitor visitor = { .records = { &log, log_segment, .sample = log_one },
		                 .gap = refuse_gap };
	g_auto(BlockSet) seen;
	uint64_t size = 0;

	trace_writer_finish(recording->writer, recording->now_ns);
	Cursor cursor = cursor_over(recording->bytes->data, recording->bytes->len);

	block_set_init(&seen);
	assert_true(trace_read(&(ByteSource){ "input", read_cursor, &cursor }, &seen, &visitor,
	                       &size, NULL));
	return g_string_free(log.text, FALSE);
}

TEST(labels_begin_a_segment_that_says_so_and_equal_ones_share_a_thread)
{
	g_autoptr(Recording) recording = recording_new(1, 0);
	g_autofree char *large = g_strnfill(TRACE_MAX_LABELS_SIZE, 'x');

	add_labelled(recording, NULL);
	add_labelled(recording, (const char *[]){ "ab", "c", NULL });
	add_labelled(recording, (const char *[]){ "a", "bc", NULL });
	add_labelled(recording, NULL);
	add_labelled(recording, (const char *[]){ "ab", "c", NULL });
	add_labelled(recording, (const char *[]){ "a", "b", "big", large, "c", "d", NULL });
	trace_writer_end_segment(recording->writer, recording->now_ns);
	add_labelled(recording, NULL);
	g_autofree char *log = finish_and_log(recording, log_labels);

	assert_string_equal(log, " -1 +1,ab,c +2,a,bc +3 +1,ab,c +4,a,b +1");
}

TEST(a_new_label_for_each_sample_ends_segments_and_loses_nothing)
{
	for (size_t size = 8; size <= 2048; size *= 256) {
		g_autoptr(Recording) recording = recording_new(1, 0);
		const int count = size > 8 ? 2000 : 30000;

		for (int i = 0; i < count; i++) {
			g_autofree char *value = g_strdup_printf("%0*d", (int)size, i);

			add_labelled(recording, (const char *[]){ "id", value, NULL });
		}
		g_autoptr(Profile) profile = finish_and_import(recording);

		assert_int_equal(recording->segment_count, 2);
		assert_int_equal(total_samples(profile), count);
		assert_int_equal(profile->samples.count, count);
	}
}

static void log_source(void *context, const StoredSample *sample)
{
	const TraceSegment *segment = ((Log *)context)->segment;
	StoredNode node = g_array_index(segment->nodes, StoredNode, sample->node);
	StoredFrame frame = g_array_index(segment->frames, StoredFrame, node.frame);
	GString *text = ((Log *)context)->text;

	g_string_append(
		text,
		g_array_index(segment->functions, StoredFunction, frame.function).function.name);
	for (uint32_t i = 0; i < frame.source_count; i++) {
		StoredSource source =
			g_array_index(segment->sources, StoredSource, frame.first_source + i);
		TraceFunction function = g_array_index(segment->functions, StoredFunction,
		                                       source.function ?: frame.function)
		                                 .function;

		g_string_append_printf(text, " %s@%s:%u/%s:%u", function.name, function.file,
		                       function.line, source.file, source.line);
	}
	g_string_append_c(text, '|');
}

/* The functions that are only inlined take numbers that no frame's 0 may stand for. */
TEST(frames_with_and_without_sources_keep_their_functions)
{
	g_autoptr(Recording) recording = recording_new(1, 0);

	add_new_frames(recording, 1, 1);
	recording->source = g_malloc(sizeof(SourceChain) + 2 * sizeof(SourcePlace));
	recording->source->count = 2;
	recording->source->places[0] = (SourcePlace){ "outer", "a.go", 10, 5, "rules.y" };
	recording->source->places[1] = (SourcePlace){ "inner", "b.go", 20, 22, "b.go" };
	add_new_frames(recording, 2, 1);
	trace_writer_flush(recording->writer, recording->now_ns);
	add_new_frames(recording, 3, 1);
	g_clear_pointer(&recording->source, g_free);
	add_new_frames(recording, 4, 1);
	g_autofree char *log = finish_and_log(recording, log_source);

	assert_string_equal(log, "f1|outer outer@a.go:10/rules.y:5 inner@b.go:20/:22|"
	                         "outer outer@a.go:10/rules.y:5 inner@b.go:20/:22|f4|");
}

RUN_TESTS(cmocka_unit_test(labels_begin_a_segment_that_says_so_and_equal_ones_share_a_thread),
          cmocka_unit_test(a_new_label_for_each_sample_ends_segments_and_loses_nothing),
          cmocka_unit_test(frames_with_and_without_sources_keep_their_functions),
          cmocka_unit_test(random_samples_come_back_exactly),
          cmocka_unit_test(distinct_paths_keep_exact_counts),
          cmocka_unit_test(segments_never_pass_their_size_and_every_sample_is_counted),
          cmocka_unit_test(segments_end_after_a_minute_or_when_their_tables_are_large),
          cmocka_unit_test(the_deepest_stacks_and_longest_names_are_cut),
          cmocka_unit_test(a_cut_at_any_byte_keeps_the_blocks_before_it),
          cmocka_unit_test(damage_to_any_byte_costs_only_the_rest_of_its_segment),
          cmocka_unit_test(malformed_records_leave_the_other_segments_alone),
          cmocka_unit_test(a_block_counts_the_samples_of_a_new_kind),
          cmocka_unit_test(frames_get_elf_addresses_inside_the_call))

#include "tests/unit/trace_recording.h"

#include <zstd.h>

#include "converter/import/stk/dump.h"

static Written block_at(const Recording *recording, size_t index)
{
	return g_array_index(recording->blocks, Written, index);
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

static unsigned count_gaps(const Profile *profile, GapKind kind)
{
	unsigned count = 0;

	for (guint i = 0; i < profile->quality.gaps->len; i++)
		count += g_array_index(profile->quality.gaps, Gap, i).kind == kind;
	return count;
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

RUN_TESTS(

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

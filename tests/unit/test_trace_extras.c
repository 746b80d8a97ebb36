/* What only some traces have: the labels of threads, and the sources of frames. */
#include "tests/unit/trace_recording.h"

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
          cmocka_unit_test(frames_with_and_without_sources_keep_their_functions))

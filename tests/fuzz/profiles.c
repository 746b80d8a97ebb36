/* Whatever an importer accepts must also be safe to judge and to write in each format. */
#include <unistd.h>
#include <zstd.h>

#include "common/base/clock.h"
#include "common/base/fd.h"
#include "common/trace/block.h"
#include "common/trace/ring_header.h"
#include "converter/export/exporter.h"
#include "converter/import/formats.h"
#include "converter/import/stk/index/index_file.h"
#include "converter/import/stk/index/skipper.h"
#include "converter/profile/fleet.h"
#include "converter/profile/rewrite.h"
#include "converter/profile/timeline.h"
#include "converter/profile/verdict.h"
#include "converter/symbols/frames.h"
#include "converter/symbols/places.h"
#include "converter/transform/allocator_frames.h"
#include "converter/transform/drop_frames.h"
#include "converter/transform/interpreter_frames.h"
#include "converter/transform/sample_filter.h"
#include "tests/fuzz/targets.h"

static const Exporter *const exporters[] = {
	&callgrind_exporter, &dot_exporter,   &firefox_exporter,    &folded_exporter,
	&html_exporter,      &pprof_exporter, &speedscope_exporter, &svg_exporter,
};

static void name_without_files(Profile *profile, FrameId id, GArray *replacement,
                               G_GNUC_UNUSED void *context)
{
	if (profile_frame(profile, id).flags & FRAME_UNSYMBOLIZED)
		frames_replace(profile, profile_frame(profile, id), NULL, replacement);
	else
		g_array_append_val(replacement, id);
}

static void use_profile(Profile *profile, const Exporter *exporter, size_t choice)
{
	ExportOptions options = { .metric = choice % profile->metrics->len,
		                  .lines = choice & 1,
		                  .inverted = choice & 2 };
	FILE *out = fopen("/dev/null", "we");

	profile->default_metric = options.metric;
	profile_rewrite_frames(profile, name_without_files, NULL);
	assessment_keep_marks(profile);
	drop_frames_apply(profile, NULL);
	allocator_frames_drop(profile);
	interpreter_frames_fold(profile);
	exporter->write(profile, &options, out, NULL);
	fclose(out);
	verdict_announce(profile, true);
}

/* The input's size chooses the options, so that every input is also a plain file of its format. */
void fuzz_importer(const FuzzInput *fuzz, const Importer *importer)
{
	const Exporter *exporter = exporters[fuzz->size % G_N_ELEMENTS(exporters)];
	size_t choice = fuzz->size / G_N_ELEMENTS(exporters);
	g_autoptr(Input) input = input_new(fuzz->path);
	g_autoptr(Profile) profile = profile_new();
	g_auto(Places) places = places_make(NULL, NULL, NULL);
	g_autoptr(GError) error = NULL;

	input->options = (ImportOptions){ choice % 3 ? 0 : NS_PER_MS, &places };
	if (exporter->needs_timeline)
		profile_keep_timeline(profile);
	if (!input_open(input, NULL) || importer_of(input, NULL) != importer)
		return;
	bool is_read = importer_read(input, profile, &error) && importers_finish(profile, &error);
	g_assert(is_read == !error);
	resident_settle(&profile->resident, profile->start_ns, profile->end_ns, NULL);
	if (is_read && profile->metrics->len)
		use_profile(profile, exporter, choice);
}

static void import_from(int fd, size_t choice, const Importer *importer)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	fuzz_importer(&(FuzzInput){ .size = choice, .path = path }, importer);
}

/* The input is the payload of a block, before compression. */
void fuzz_trace_records(const FuzzInput *input)
{
	size_t bound = ZSTD_compressBound(input->size);
	g_autofree uint8_t *block = g_malloc(BLOCK_HEADER_SIZE + bound);
	BlockHeader header = {
		.version = TRACE_VERSION,
		.flags = BLOCK_FIRST_OF_SEGMENT | BLOCK_LAST_OF_RUN,
		.stored_size = ZSTD_compress(block + BLOCK_HEADER_SIZE, bound, input->bytes,
		                             input->size, 1),
		.inflated_size = input->size,
	};

	block_seal(block, &header);
	auto_fd int fd = fd_from_memory(block, block_size(&header));
	import_from(fd, input->size, &stk_importer);
}

/* The input is a ring's header and its first entries, with no zeros between or after them. */
void fuzz_ring(const FuzzInput *input)
{
	if (input->size < RING_HEADER_SIZE)
		return;
	auto_fd int fd = fd_from_memory(input->bytes, RING_HEADER_SIZE);

	if (fd_write_at(fd, input->bytes + RING_HEADER_SIZE, input->size - RING_HEADER_SIZE,
	                RING_PAGE_SIZE) &&
	    ftruncate(fd, RING_MIN_SIZE) == 0)
		import_from(fd, input->size, &ring_importer);
}

static void play_index(const TraceIndex *index, const FuzzInput *input)
{
	SampleFilterOptions options = { .labels = (char *[]){ "unit=absent", NULL } };
	g_autoptr(SampleFilter) filter = sample_filter_new(&options, NULL);
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Skipper) skipper = skipper_new(profile);
	const IndexPart *part = index->parts->pdata[0];
	IndexSpan first = g_array_index(part->tables[INDEX_SEGMENTS], IndexSegment, 0).covered;

	profile->selection = (Selection){ MAX(input->size & 1 ? first.to_ns : first.from_ns, 1),
		                          INT64_MAX,
		                          .accepts = sample_filter_accepts,
		                          .may_accept = sample_filter_may_accept,
		                          .note_refusal = sample_filter_note_refusal,
		                          .context = filter };
	if (!skipper_play(skipper, index, input->path))
		return;
	fleet_end_input(profile, input->path);
	importers_finish(profile, NULL);
	skipper_finish(skipper);
	resident_settle(&profile->resident, profile->start_ns, profile->end_ns, NULL);
	sample_filter_check_outcome(filter, profile, NULL);
	use_profile(profile, &html_exporter, 0);
}

/* The input is an index, a trace to make one of, or a trace and after it the index of its start. */
void fuzz_index(const FuzzInput *input)
{
	const uint8_t *magic = memmem(input->bytes, input->size, "\x89STKIDX", 7);
	size_t trace_size = magic ? (size_t)(magic - input->bytes) : input->size;
	g_autoptr(TraceIndex) index =
		magic ? trace_index_decode(cursor_over(magic, input->size - trace_size)) : NULL;
	auto_fd int fd = fd_open_regular(input->path);

	if (trace_size)
		index = trace_index_update(g_steal_pointer(&index), fd, (int64_t)trace_size, true);
	/* A reader has seen that the trace is as large as its index says. */
	if (index && index->size <= 1 << 24)
		play_index(index, input);
}

/* Imports perf.data, as perf record writes it to a file or to a pipe. */
#include <inttypes.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/import/importer.h"
#include "converter/import/perf/data/replay.h"
#include "converter/import/perf/data/sorter.h"
#include "converter/import/perf/data/stream.h"
#include "converter/import/shared/input.h"

#define BIG_ENDIAN_MAGIC "2ELIFREP"

typedef struct {
	Input *input;
	Profile *profile;
	PerfHeader *header;
	PerfStream *stream;
	uint64_t bad_records;
	uint64_t first_bad_offset;
} Import;

static bool starts_with(const uint8_t *start, size_t size, const char *magic)
{
	return size >= strlen(magic) && !memcmp(start, magic, strlen(magic));
}

static bool recognizes(const uint8_t *start, size_t size)
{
	return starts_with(start, size, PERF_MAGIC) || starts_with(start, size, BIG_ENDIAN_MAGIC);
}

static bool read_header(Input *input, PerfHeader *header, GError **error)
{
	Cursor start = cursor_over(input->start, input->start_size);
	struct stat status;

	if (!starts_with(input->start, input->start_size, PERF_MAGIC))
		return fail(error, ERROR_UNSUPPORTED,
		            "%s is from a big-endian machine; convert the output of 'perf script'",
		            input->name);
	if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode))
		header->written_ns = CLAMP(status.st_mtim.tv_sec, 0, UINT32_MAX) * NS_PER_SECOND +
		                     status.st_mtim.tv_nsec;
	cursor_seek(&start, strlen(PERF_MAGIC));
	if (cursor_u64(&start) == PERF_PIPE_HEADER_SIZE)
		return true;
	/* The build IDs come last, and are needed first. */
	return (input->size || input_spool(input, error)) &&
	       perf_header_read_file(header, input->fd, input->size, input->name, error);
}

static bool take_record(Import *import, const PerfRecord *record, PerfSorter *sorter)
{
	PerfSample fields;

	if (record->type == PERF_FINISHED_ROUND)
		perf_sorter_end_round(sorter);
	if (record->type >= PERF_HEADER_ATTR)
		return perf_header_add_record(import->header, record);
	if (!perf_record_parse(record, &import->header->events, &fields))
		return false;
	perf_sorter_add(sorter, record, fields.time);
	return true;
}

static bool replay_records(Import *import, PerfTally *tally, GError **error)
{
	g_autoptr(GError) problem = NULL;
	PerfReplay *replay = perf_replay_new(import->profile, tally, import->header,
	                                     import->input->options.places, import->input->path);
	PerfSorter sorter;

	perf_sorter_init(&sorter, perf_replay_record, replay);
	for (PerfRecord record; perf_stream_next(import->stream, &record, &problem);)
		if (!take_record(import, &record, &sorter) && !import->bad_records++)
			import->first_bad_offset = perf_stream_offset(import->stream);
	perf_sorter_finish(&sorter);
	perf_replay_finish(replay);
	if (!problem)
		return true;
	g_propagate_error(error, g_steal_pointer(&problem));
	return false;
}

/* A new string, or NULL if nothing is wrong. */
static char *describe_damage(const Import *import, GapKind *kind)
{
	StreamState state = perf_stream_state(import->stream);
	ShortText offset = format_count(perf_stream_offset(import->stream));

	*kind = GAP_DAMAGE;
	if (state == STREAM_EXPANDS_TOO_MUCH)
		return g_strdup_printf("expands past the limit of 4,096 times at byte %s",
		                       offset.text);
	if (state == STREAM_DAMAGED)
		return g_strdup_printf("is damaged at byte %s, where reading ends", offset.text);
	if (import->bad_records)
		return g_strdup_printf("has damaged records (%s), the first at byte %s",
		                       format_count(import->bad_records).text,
		                       format_count(import->first_bad_offset).text);
	*kind = GAP_CUT_SHORT;
	if (import->header->is_unfinished)
		return g_strdup_printf("ends at byte %s, because perf was interrupted",
		                       offset.text);
	if (state == STREAM_CUT_SHORT)
		return g_strdup_printf("is cut short at byte %s", offset.text);
	return import->header->lacks_footer ? g_strdup("is cut short after its last record") : NULL;
}

static void report_joined_recording(const Import *import)
{
	uint64_t offset = perf_stream_state(import->stream) == STREAM_JOINED
	                          ? perf_stream_offset(import->stream)
	                          : import->header->joined_at;
	g_autofree char *description = g_strdup_printf(
		"%s has a second recording joined to it at byte %s, which is not read",
		import->input->name, format_count(offset).text);

	if (offset)
		quality_add_gap(&import->profile->quality,
		                &(Gap){ GAP_DAMAGE, .description = description,
		                        .cure = "give the recordings as separate inputs" });
}

static void declare_extent(const Import *import)
{
	const PerfHeader *header = import->header;
	StreamState state = perf_stream_state(import->stream);
	PerfExtent extent = header->extent;

	extent.is_part |=
		header->is_unfinished || (state != STREAM_SOUND && state != STREAM_JOINED);
	for (guint i = 0; i < header->events.events->len; i++) {
		const PerfEvent *event = header->events.events->pdata[i];

		extent.starts_at_exec |= event->attr.enable_on_exec &&
		                         !perf_event_is_dummy(event) &&
		                         !perf_event_is_off_cpu(event);
		extent.is_part |= event->attr.write_backward;
	}
	perf_extent_declare(&extent, import->profile);
}

static bool report_damage(const Import *import, uint64_t kept, GError **error)
{
	Gap gap = { 0 };
	g_autofree char *damage = describe_damage(import, &gap.kind);

	if (!damage)
		return true;
	if (!kept)
		return fail(error, ERROR_CORRUPT,
		            "%s %s, and has no sample to keep; copy or record it again",
		            import->input->name, damage);
	g_autofree char *description = g_strdup_printf(
		"%s %s; samples kept: %s", import->input->name, damage, format_count(kept).text);

	gap.description = description;
	if (gap.kind == GAP_CUT_SHORT)
		gap.cure = "end perf record with Ctrl-C or SIGTERM, then copy the file";
	quality_add_gap(&import->profile->quality, &gap);
	return true;
}

static void describe_origin(Quality *quality, const PerfHeader *header)
{
	const char *const facts[][2] = {
		{ "host", header->host },
		{ "kernel", header->kernel_release },
		{ "architecture", header->architecture },
		{ "perf", header->version },
		{ "clock", header->unix_offset_ns ? NULL : PERF_CLOCK_FACT },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
		if (facts[i][1])
			quality_add_fact(quality, facts[i][0], facts[i][1]);
}

static bool read_data(Input *input, Profile *profile, GError **error)
{
	g_auto(PerfHeader) header;

	perf_header_init(&header);
	if (!read_header(input, &header, error))
		return false;
	g_autoptr(PerfTally) tally = perf_tally_new(profile, input->name);
	g_autoptr(PerfStream) stream = perf_stream_new(&input->source, &header);
	Import import = { input, profile, &header, .stream = stream };

	if (!replay_records(&import, tally, error))
		return false;
	describe_origin(&profile->quality, &header);
	declare_extent(&import);
	report_joined_recording(&import);
	profile->quality.input_bytes += MAX(input->size, input->position);
	return report_damage(&import, perf_tally_finish(tally), error);
}

const Importer perf_data_importer = {
	.name = "perf.data",
	.is_recording = true,
	.recognizes = recognizes,
	.read_file = read_data,
};

/*
 * Imports the text that perf script prints. A sample is a header, then frames with their source
 * lines, then a trailer; or all of that on one line. Blank lines end a sample only in a text that
 * has no headers.
 */
#include "converter/import/importer.h"
#include "converter/import/perf/script/frames.h"
#include "converter/import/perf/script/samples.h"
#include "converter/import/perf/script/survey.h"

#define CUT_SHORT "is cut short"

typedef enum { AFTER_NOTHING, AFTER_HEADER, AFTER_LONE_FRAME, AFTER_FRAME, AFTER_SIDE_BAND } Place;

typedef struct {
	Lines *lines;
	ScriptSurvey survey;
	ScriptPreamble *preamble;
	ScriptSamples *samples;
	ScriptFrames *frames;
	bool has_headers;      /* that frames have followed */
	bool has_sure_headers; /* then any other line is no header */
	bool has_indented_frames;
	unsigned usual_fields; /* of the last header that had frames */

	Place place;
	uint64_t last_line;
	TallySample sample; /* that is being read; its event is 0 if there is none */
	unsigned fields;
	bool needs_frames; /* to be more than a stray line */
} Import;

static void end_sample(Import *import, bool is_cut)
{
	import->sample.stack = script_frames_finish(import->frames, is_cut);
	if (import->sample.stack)
		import->usual_fields = import->fields;
	if (import->sample.event && (import->sample.stack || (!import->needs_frames && !is_cut)))
		perf_tally_sample(import->samples->tally, &import->sample, NULL);
	import->sample.event = 0;
	import->place = AFTER_NOTHING;
}

static void begin_sample(Import *import, const ScriptHeader *header, bool is_sure)
{
	end_sample(import, false);
	import->sample = script_samples_begin(import->samples, header);
	import->fields = header->fields;
	import->needs_frames = !is_sure && (header->fields != import->usual_fields ||
	                                    !(header->fields & ~HEADER_COMMAND));
	import->place = AFTER_HEADER;
	if (!import->sample.event)
		lines_skip(import->lines, "has an event past the limit of 1,024");
}

static bool is_next_line(const Import *import)
{
	return import->lines->number <= import->last_line + import->survey.line_step;
}

/*
 * Only a callchain is followed by a blank line or a trailer. So this one is empty, and what looked
 * like a lone frame was a data address or a weight.
 */
static void end_callchain(Import *import)
{
	if (import->place == AFTER_LONE_FRAME && import->survey.has_callchains)
		script_frames_finish(import->frames, false);
}

static void add_trailer(Import *import)
{
	end_callchain(import);
	end_sample(import, false);
}

/* It may have been the next sample's header, so what follows cannot be trusted. */
static void skip_line(Import *import, const char *fault, bool is_frame)
{
	lines_skip(import->lines, import->lines->lacks_newline ? CUT_SHORT : fault);
	end_sample(import, is_frame || (is_next_line(import) && import->place == AFTER_FRAME));
}

static void add_header(Import *import, const ScriptHeader *header, bool is_sure, bool may_be_cut)
{
	Text frame = script_find_lone_frame(header->rest);

	if (header->side_band.size) {
		end_sample(import, false);
		script_samples_add_side_band(import->samples, header);
		import->place = AFTER_SIDE_BAND;
		return;
	}
	if (text_is(header->event, "metric"))
		return;
	import->has_sure_headers |= is_sure;
	begin_sample(import, header, is_sure);
	if (frame.size && script_frames_add_lone(import->frames, frame, may_be_cut))
		import->place = AFTER_LONE_FRAME;
	else if (may_be_cut && (frame.size || script_frames_have_names(import->frames)))
		skip_line(import, CUT_SHORT, true);
}

static void add_frame(Import *import, Text line)
{
	static const ScriptHeader no_header;
	bool is_open = import->sample.event && import->place != AFTER_SIDE_BAND;
	bool is_apart = !is_next_line(import);

	import->has_headers |= is_open && import->fields && !is_apart;
	if (!import->has_headers && !import->has_sure_headers && (!is_open || is_apart))
		begin_sample(import, &no_header, false);
	else if (!is_open) {
		skip_line(import, "belongs to no sample", true);
		return;
	}
	import->has_indented_frames |= is_blank(*line.start);
	if (script_frames_add(import->frames, line, import->lines->lacks_newline))
		import->place = AFTER_FRAME;
	else
		skip_line(import, "is neither a sample's header nor a frame", true);
}

static bool add_source(Import *import, Text line)
{
	bool is_indented_so = text_starts_with(line, "  ") && !is_blank(line.start[2]);

	if (import->place != AFTER_FRAME && import->place != AFTER_LONE_FRAME)
		return false;
	if (!is_indented_so && (import->has_indented_frames || is_blank(*line.start)))
		return false;
	return script_frames_add_source(import->frames, line);
}

/* For a frame that has lost perf's indent, and could be a header: cc1 is a number too. */
static bool is_in_place_of_frame(const Import *import, Text line)
{
	if (!script_parse_frame(line, false, &(ScriptFrame){ 0 }))
		return false;
	if (import->has_sure_headers)
		return true;
	if (!is_next_line(import) || import->has_indented_frames)
		return false;
	return import->place == AFTER_FRAME ||
	       (import->place == AFTER_HEADER && !is_blank(*line.start));
}

/* As all of a trailer. It could be a header's data address, but not right after a callchain. */
static bool is_physical_address(const Import *import, Text line, const ScriptHeader *header)
{
	return line.size == COLUMN_WIDTH && !header->fields && import->survey.has_callchains &&
	       import->place != AFTER_NOTHING && import->place != AFTER_SIDE_BAND &&
	       is_next_line(import);
}

/* -F +srccode: the number and the text of a line. */
static bool is_source_code(Text line)
{
	return line.size > 1 && *line.start == '|' && g_ascii_isdigit(line.start[1]);
}

static bool is_of_preamble(ScriptPreamble *preamble, Text line)
{
	return (*line.start == '#' || preamble->is_in_command_line) &&
	       script_preamble_add(preamble, line);
}

static void add_line(Import *import, Text line)
{
	ScriptHeader header;

	if (!is_next_line(import))
		end_callchain(import);
	if (is_of_preamble(import->preamble, line) || is_source_code(line))
		return;
	if (*line.start == '\t') {
		/* Some side-band records go on for several lines. */
		if (import->place != AFTER_SIDE_BAND || !text_starts_with(line, "\t\t"))
			add_frame(import, line);
		return;
	}
	if (memchr(line.start, '\r', line.size)) {
		lines_skip(import->lines, "has CR where LF should end a line");
		return;
	}
	bool may_be_cut = !script_drop_trailer(&line) && import->lines->lacks_newline;
	if (!line.size) {
		add_trailer(import);
		return;
	}
	bool is_sure = script_parse_header(line, import->survey.has_widths, &header);

	if (!is_sure && add_source(import, line))
		return;
	if (is_physical_address(import, line, &header))
		add_trailer(import);
	else if (!is_sure &&
	         (script_is_indented_as_frame(line) || is_in_place_of_frame(import, line)))
		add_frame(import, line);
	else if (is_sure || !import->has_sure_headers)
		add_header(import, &header, is_sure, may_be_cut);
	else
		skip_line(import, "is neither a sample's header nor a frame", false);
}

static void describe(const Import *import, Profile *profile, const char *name)
{
	g_autofree char *no_names =
		g_strdup_printf("%s names no functions; print it with -F +ip,+sym,+dso", name);

	if (import->samples->has_times)
		quality_add_fact(&profile->quality, "clock", PERF_CLOCK_FACT);
	if (!script_frames_have_names(import->frames))
		quality_add_note(&profile->quality, no_names);
	perf_extent_declare(&import->preamble->extent, profile);
}

static bool read_script(const ByteSource *source, Profile *profile, GError **error)
{
	g_auto(Lines) lines;
	g_auto(ScriptPreamble) preamble;

	lines_init(&lines, source);
	script_preamble_init(&preamble, profile);
	ScriptSurvey survey = script_survey(lines.rest);
	g_autoptr(PerfTally) tally = perf_tally_new(profile, source->name);
	g_autoptr(ScriptFrames) frames = script_frames_new(profile, survey.has_modules);
	g_auto(ScriptSamples) samples = { profile, tally, &preamble,
		                          .has_time_deltas = survey.has_time_deltas };
	Import import = { &lines, survey, &preamble, &samples, .frames = frames };

	script_samples_init(&samples);
	for (Text line; lines_next(&lines, &line); import.last_line = lines.number)
		add_line(&import, line);
	if (lines.number >= import.last_line + survey.line_step)
		end_callchain(&import);
	end_sample(&import, lines.met_long_line);
	preamble.extent.is_part |= lines.bad_count || lines.met_long_line;
	describe(&import, profile, source->name);
	return lines_finish(&lines, profile, perf_tally_finish(tally), "samples", error);
}

const Importer perf_script_importer = {
	.name = "perf script text",
	.recognizes = script_is_recognized,
	.read = read_script,
};

#include "converter/import/perf/script/survey.h"

#include "converter/import/perf/script/line.h"

enum { MOST_WARNING_LINES = 8, TELLING_HEADERS = 8, MOST_SURVEYED_LINES = 4096, WIDEST_TAB = 8 };

bool script_is_indented_as_frame(Text line)
{
	size_t width;

	if (*line.start == '\t')
		return true;
	Text word = script_take_field(&line, &width);

	/* A lone frame has one blank before its column. */
	return width > COLUMN_WIDTH + 1 && width <= COLUMN_WIDTH + WIDEST_TAB &&
	       script_is_column(word, width);
}

static bool parse_any_frame(Text line, const ScriptHeader *header, ScriptFrame *frame)
{
	Text text = script_is_indented_as_frame(line) ? line : script_find_lone_frame(header->rest);

	return (text.size && script_parse_frame(text, false, frame)) ||
	       script_parse_frame(line, false, frame);
}

/* Unlike a count or a word, it has both digits and letters. */
static bool is_mixed_hex(Text word)
{
	size_t digits = 0;

	for (size_t i = 0; i < word.size; i++)
		digits += g_ascii_isdigit(word.start[i]);
	return digits && digits < word.size;
}

/* With no module, only its column tells a frame from a row of somebody's table. */
static bool shows_frame(Text line, const ScriptHeader *header)
{
	ScriptFrame frame;
	size_t width;

	if (!parse_any_frame(line, header, &frame))
		return false;
	if (*line.start == '\t') {
		script_take_field(&line, &width);
		return frame.has_path || width == COLUMN_WIDTH + 1;
	}
	if (frame.has_path)
		return script_is_indented_as_frame(line) || header->rest.size;
	if (script_is_indented_as_frame(line))
		return frame.symbol.size && is_mixed_hex(script_take_field(&line, &width));
	Text lone = script_find_lone_frame(header->rest);
	Text address = script_take_field(&lone, &width);

	return frame.symbol.size && script_is_surely_address(address) && is_mixed_hex(address) &&
	       text_end(address) - header->rest.start > COLUMN_WIDTH;
}

bool script_is_recognized(const uint8_t *start, size_t size)
{
	Lines lines = lines_over(start, size);
	ScriptHeader header;
	ScriptFrame frame;
	unsigned strangers = 0;    /* perf's warnings may come first */
	unsigned bare_headers = 0; /* and so may any number of samples with an empty callchain */
	bool follows_header = false;

	if (memchr(start, '\0', size))
		return false;
	for (Text line; strangers < MOST_WARNING_LINES && lines_next(&lines, &line);) {
		if (text_starts_with(line, "# captured on"))
			return true;
		script_drop_trailer(&line);
		if (!line.size || *line.start == '#')
			continue;
		bool is_sure = script_parse_header(line, false, &header);
		bool is_frame = !is_sure && script_parse_frame(line, false, &frame);

		if (header.side_band.size || shows_frame(line, &header) ||
		    (follows_header && is_frame && frame.symbol.size) ||
		    (is_frame && frame.has_path && lines.number > 1) ||
		    (header.fields & HEADER_TIME && header.command.size &&
		     header.fields & (HEADER_EVENT | HEADER_TASK)))
			return true;
		follows_header = is_sure;
		bare_headers += is_sure && !header.rest.size;
		strangers += !header.rest.size && !is_frame && header.command.size >= COLUMN_WIDTH;
	}
	return bare_headers >= TELLING_HEADERS && strangers < MOST_WARNING_LINES;
}

ScriptSurvey script_survey(Text start)
{
	Lines lines = lines_over(start.start, start.size);
	ScriptSurvey survey = { .line_step = 2 };
	unsigned frames = 0, with_module = 0, times = 0, steps_back = 0;
	uint64_t last_line = 0, first_ns = 0, last_ns = 0;
	ScriptHeader header;
	ScriptFrame frame;

	for (Text line; lines.number < MOST_SURVEYED_LINES && lines_next(&lines, &line);) {
		if (last_line && lines.number == last_line + 1)
			survey.line_step = 1;
		last_line = lines.number;
		script_drop_trailer(&line);
		if (!line.size || *line.start == '#')
			continue;
		if (script_parse_header(line, false, &header) && header.side_band.size)
			continue;
		if (header.fields & HEADER_TIME) {
			first_ns = times++ ? first_ns : header.time_ns;
			steps_back += header.time_ns < last_ns;
			last_ns = header.time_ns;
		}
		Text text = script_is_indented_as_frame(line) || !header.rest.size
		                    ? line
		                    : script_find_lone_frame(header.rest);
		if (text.size && script_parse_frame(text, true, &frame)) {
			frames++;
			survey.has_callchains |= script_is_indented_as_frame(line);
			with_module += frame.has_module && !frame.is_inlined;
		}
	}
	survey.has_widths = memmem(start.start, start.size, "  ", 2) != NULL;
	survey.has_modules = with_module * 2 > frames;
	/* Real times begin later, and step back only where two texts were joined. */
	survey.has_time_deltas = !first_ns && steps_back * 10 > times;
	return survey;
}

#include "converter/export/svg/header.h"

#include <string.h>

#include "common/base/text.h"
#include "converter/export/svg/layout.h"

enum { TOP = 12, DESCENT = 4, SWATCH_SIZE = 11, SWATCH_GAP = 5, ENTRY_GAP = 14 };
enum { MAX_TITLE_CHARACTERS = 300 };

typedef struct {
	double em; /* the size in flame_graph.css; more for a bold font */
	int line_height;
} Font;

static const Font heading_font = { 18 * 1.15, 24 }, text_font = { 12, 18 };

/* The viewer's font is unknown. These are at least the widths of DejaVu Sans, a wide one. */
static double estimate_width(const char *at, const Font *font)
{
	if (*at & 0x80 || strchr("mwMW@%", *at))
		return 1.05 * font->em;
	if (strchr(" ijlI.,:;'/|-", *at))
		return 0.36 * font->em;
	if (strchr("frt()[]", *at))
		return 0.42 * font->em;
	return (g_ascii_islower(*at) || g_ascii_isdigit(*at) ? 0.64 : 0.84) * font->em;
}

/* After the last space that fits, or else within the word. */
static const char *find_line_end(const char *text, const Font *font)
{
	const char *after_space = NULL;
	double width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		width += estimate_width(text, font);
		if (width > SVG_GRAPH_WIDTH)
			return after_space ?: text;
		if (*text == ' ')
			after_space = text + 1;
	}
	return text;
}

static void append_wrapped(SvgHeader *header, GString *svg, const char *text, const Font *font)
{
	for (const char *end; *text; text = end) {
		end = find_line_end(text, font);
		g_autofree char *escaped = g_markup_escape_text(text, end - text);

		header->bottom += font->line_height;
		g_string_append_printf(svg, "<tspan x=\"%d\" y=\"%d\">%s</tspan>", SVG_MARGIN,
		                       header->bottom - DESCENT, escaped);
	}
}

void svg_header_init(SvgHeader *header, const char *title)
{
	g_autofree char *printable = text_printable(title);
	g_autoptr(GString) shown = g_string_new(printable);

	if (g_utf8_strlen(printable, -1) > MAX_TITLE_CHARACTERS) {
		g_string_truncate(shown, g_utf8_offset_to_pointer(printable, MAX_TITLE_CHARACTERS) -
		                                 printable);
		g_string_append(shown, "…");
	}
	*header = (SvgHeader){
		.title = g_markup_escape_text(shown->str, -1),
		.heading = g_string_new(NULL),
		.summary = g_string_new(NULL),
		.legend = g_string_new(NULL),
		.bottom = TOP,
	};
	append_wrapped(header, header->heading, shown->str, &heading_font);
}

void svg_header_add_line(SvgHeader *header, SvgLineStyle style, const char *text)
{
	g_autofree char *printable = text_printable(text);

	g_string_append(header->summary,
	                style == SVG_LINE_WARNING ? "<text class=\"warning\">" : "<text>");
	append_wrapped(header, header->summary, printable, &text_font);
	g_string_append(header->summary, "</text>\n");
}

void svg_header_add_colour(SvgHeader *header, const char *colour, const char *text)
{
	g_autofree char *printable = text_printable(text);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);
	double width = SWATCH_SIZE + SWATCH_GAP;

	for (const char *at = printable; *at; at = g_utf8_next_char(at))
		width += estimate_width(at, &text_font);
	if (!header->legend_x || header->legend_x + width > SVG_WIDTH - SVG_MARGIN) {
		header->legend_x = SVG_MARGIN;
		header->bottom += text_font.line_height + DESCENT;
	}
	int baseline = header->bottom - DESCENT;
	g_string_append_printf(
		header->legend,
		"<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\"/>"
		"<text x=\"%d\" y=\"%d\">%s</text>\n",
		colour, header->legend_x, baseline + 1 - SWATCH_SIZE, SWATCH_SIZE, SWATCH_SIZE,
		header->legend_x + SWATCH_SIZE + SWATCH_GAP, baseline, escaped);
	header->legend_x += (int)width + ENTRY_GAP;
}

void svg_header_clear(SvgHeader *header)
{
	g_free(header->title);
	g_string_free(header->heading, TRUE);
	g_string_free(header->summary, TRUE);
	g_string_free(header->legend, TRUE);
}

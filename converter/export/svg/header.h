/*
 * What stands above the flame graph: a title, any number of lines, and a legend, added in that
 * order. Each wraps at the picture's width. In a browser, web/svg/page.js sets them anew.
 */
#pragma once

#include <glib.h>

typedef enum { SVG_LINE_PLAIN, SVG_LINE_WARNING } SvgLineStyle;

typedef struct {
	char *title; /* escaped */
	GString *heading, *summary, *legend;
	int bottom;   /* of the last line, in pixels */
	int legend_x; /* where its next entry goes; 0 before the first */
} SvgHeader;

/* Texts may hold anything: these make them printable and escape them. */
void svg_header_init(SvgHeader *header, const char *title);
void svg_header_add_line(SvgHeader *header, SvgLineStyle style, const char *text);

/* `colour` is a class of flame_graph.css. */
void svg_header_add_colour(SvgHeader *header, const char *colour, const char *text);

void svg_header_clear(SvgHeader *header);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SvgHeader, svg_header_clear)

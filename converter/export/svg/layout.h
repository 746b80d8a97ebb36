/* The flame graph's measures, in pixels. The script gets them with the data. */
#pragma once

enum {
	SVG_WIDTH = 1200,
	SVG_MARGIN = 16,
	SVG_GRAPH_WIDTH = SVG_WIDTH - 2 * SVG_MARGIN,
	SVG_ROW_HEIGHT = 18,
	SVG_TEXT_INSET = 4,
	SVG_TEXT_BASELINE = 12,
	SVG_WAIT_BAR_HEIGHT = 3,
};
#define SVG_COLUMN_WIDTH 6.63 /* of the 11-pixel monospace font in flame_graph.css */

/*
 * The parts of the SVG flame graph. It holds the graph twice: as a picture that any viewer shows,
 * and in more detail as data, from which web/flame_graph.js draws in a browser.
 */
#pragma once

#include "converter/export/shared/flame.h"
#include "converter/export/svg/header.h"
#include "converter/export/svg/layout.h"

/* The colours that a picture or its data use: bit n for SiteKind n, and these. */
#define SVG_STATE_COLOUR(state) (1u << (SITE_KIND_COUNT + (state)))

typedef struct {
	const CallTree *tree;
	const int64_t *totals; /* by CallNodeId */
	const ExportOptions *options;
	MetricId metric;        /* of the totals, and so of the widths */
	const NodeWaits *waits; /* parts of the totals */
} SvgSource;

typedef struct {
	double before; /* scaled */
	double after;
	const char *colour; /* NULL to go by the kind, as for what was pruned */
	const char *remark; /* the verdict, or why there is none; may be empty */
} BoxChange;

/* A new array by CallNodeId, or NULL if `difference` is. */
BoxChange *svg_box_changes(const CallTree *tree, const Difference *difference);
void svg_describe_difference(SvgHeader *header, const SvgSource *source);
void svg_add_difference_legend(SvgHeader *header, const Difference *difference);

/* Each appends to `svg` and gives the colours that it used. Together they stay below 1.9 MB. */
unsigned svg_append_picture(GString *svg, const SvgSource *source, uint32_t max_rows,
                            uint32_t *row_count);
unsigned svg_append_data(GString *svg, const SvgSource *source);

/* The name of the colour that fills the box. web/svg/boxes.js has the same rule. */
const char *svg_fill_of(const CallTree *tree, const FlameBox *box);
unsigned svg_colours_of(const CallTree *tree, const FlameBox *box);

/* How many states the node's waits have. Pruning changes only those of [pruned] boxes. */
unsigned svg_count_states(const SvgSource *source, CallNodeId node);

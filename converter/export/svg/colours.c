/* A box has a state's colour only if all of its time is in that state. Else bars show the parts. */
#include "converter/export/svg/parts.h"

static bool only_waits(const CallTree *tree, const FlameBox *box)
{
	SiteKind kind = call_tree_site(tree, box->node)->kind;

	return kind != SITE_GROUP && kind < SITE_TRUNCATED && box->waiting == box->total;
}

const char *svg_fill_of(const CallTree *tree, const FlameBox *box)
{
	return only_waits(tree, box) ? waits_name(waits_only_state(box->waits, box->total))
	                             : flame_kind_name(call_tree_site(tree, box->node)->kind);
}

unsigned svg_colours_of(const CallTree *tree, const FlameBox *box)
{
	unsigned colours = 1u << call_tree_site(tree, box->node)->kind;

	for (WaitState state = 0; state < STATE_COUNT; state++)
		colours |= box->waits[state] ? SVG_STATE_COLOUR(state) : 0;
	if (only_waits(tree, box))
		colours |= SVG_STATE_COLOUR(waits_only_state(box->waits, box->total));
	return colours;
}

unsigned svg_count_states(const SvgSource *source, CallNodeId node)
{
	unsigned count = 0;

	for (WaitState state = 0; state < STATE_COUNT; state++)
		count += source->waits->by_state[state] && source->waits->by_state[state][node];
	return count;
}

#include "converter/import/stk/unknowns.h"

#include "common/base/units.h"

void stk_unknowns_add_sample(StkUnknowns *unknowns, SampleKind kind)
{
	if (!unknowns->samples++)
		unknowns->first_kind = kind;
	unknowns->has_more_kinds |= kind != unknowns->first_kind;
}

const Explanation *stk_unknowns_add_end(StkUnknowns *unknowns)
{
	static const Explanation newer = { "unknown", "the cause is newer than this stacktap",
		                           "try a newer stacktap" };

	unknowns->ends++;
	return &newer;
}

static void add_note(Profile *profile, const char *input_name, uint64_t count, const char *what)
{
	if (!count)
		return;
	g_autofree char *note = g_strdup_printf("%s: %s: %s; try a newer stacktap", input_name,
	                                        what, format_count(count).text);
	quality_add_first_note(&profile->quality, note);
}

void stk_unknowns_report(const StkUnknowns *unknowns, Profile *profile, const char *input_name)
{
	add_note(profile, input_name, unknowns->modules, "modules of an unknown kind");
	add_note(profile, input_name, unknowns->frames,
	         "frames of an unknown kind, shown by name only");
	add_note(profile, input_name, unknowns->ends,
	         "stacks that end for an unknown cause, shown as truncated");
	if (!unknowns->samples)
		return;
	g_autofree char *description = g_strdup_printf(
		"%s: no metric is declared for sample kind %u%s", input_name, unknowns->first_kind,
		unknowns->has_more_kinds ? " and others" : "");
	/* It has no time, because the other metrics lack nothing then. */
	quality_add_gap(&profile->quality, &(Gap){ GAP_UNDECLARED, .samples = unknowns->samples,
	                                           .description = description });
}

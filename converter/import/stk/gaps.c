#include "converter/import/stk/gaps.h"

#include <math.h>

static const char *explain_loss(LossCause cause)
{
	static const char *const EXPLANATIONS[LOSS_CAUSE_COUNT] = {
		[LOSS_BUFFER_FULL] = "the agent did not keep up with the kernel",
		[LOSS_MAPPINGS_UNKNOWN] = "the agent missed changes to the target's mappings",
		[LOSS_BACKLOG_FULL] = "the receiver did not take blocks in time",
		[LOSS_THROTTLED] = "the kernel throttled sampling",
		[LOSS_OVERSIZED] = "a stack was too large for a segment",
		[LOSS_FILE_LOST] = "the file was emptied, deleted or replaced as it was written",
	};

	return cause < LOSS_CAUSE_COUNT ? EXPLANATIONS[cause]
	                                : "for a cause newer than this stacktap";
}

/* NULL where it is the agent that fell behind. */
static const char *cure_loss(LossCause cause)
{
	if (cause >= LOSS_CAUSE_COUNT)
		return "a newer stacktap can say why";
	if (cause == LOSS_BACKLOG_FULL)
		return "keep the receiver or the pipe's reader going, or give a larger --backlog";
	return cause == LOSS_FILE_LOST ? "rename the file to rotate it, which loses nothing" : NULL;
}

bool stk_narrow_loss(TraceLoss *loss, TraceWindow window)
{
	Gap gap = { GAP_LOSS, loss->from_ns, .to_ns = MAX(loss->from_ns, loss->to_ns) };
	int64_t whole_ns = gap.to_ns - gap.from_ns;

	if (!selection_narrow_gap(&(Selection){ window.from_ns, .to_ns = window.to_ns }, &gap))
		return false;
	loss->from_ns = gap.from_ns;
	loss->to_ns = gap.to_ns;
	if (gap.to_ns - gap.from_ns >= whole_ns)
		return true;
	/* Nobody knows when in its span each sample was lost, so take them as evenly spread. */
	loss->samples = ceill((long double)loss->samples * (gap.to_ns - gap.from_ns) / whole_ns);
	return loss->samples;
}

void stk_add_loss(Profile *profile, StringId host, const TraceLoss *loss)
{
	g_autofree char *description =
		g_strdup_printf("%s: %s", loss->input, explain_loss(loss->cause));

	quality_add_gap(&profile->quality,
	                &(Gap){ GAP_LOSS, loss->from_ns, loss->to_ns, loss->samples, description,
	                        cure_loss(loss->cause), host });
}

void stk_add_gap(Profile *profile, StringId host, const TraceGap *found)
{
	Gap gap = { (GapKind)found->kind,
		    found->from_ns,
		    found->to_ns,
		    found->samples,
		    .description = (char *)found->description,
		    .host = host };

	if (selection_narrow_gap(&profile->selection, &gap))
		quality_add_gap(&profile->quality, &gap);
}

#include "converter/import/stk/slices.h"

#include "converter/import/stk/gaps.h"

void stk_slices_begin_segment(StkImport *import)
{
	const Selection *selection = &import->profile->selection;
	TraceSlice slice = import->segment->slice;
	void *host = GUINT_TO_POINTER(import->owners.host);

	import->window = (TraceWindow){ MAX(selection->from_ns, slice.window.from_ns),
		                        MIN(selection->to_ns, slice.window.to_ns) };
	stk_claims_begin_segment(&import->claims, import->window, slice.id);
	if (slice.has_other_labels && import->profile->host_times && !import->is_ruled_out)
		host_times_of(import->profile->host_times, import->owners.host)->has_other_labels =
			true;
	if (slice.id && !g_hash_table_lookup(import->hosts, host))
		g_hash_table_insert(import->hosts, host, GUINT_TO_POINTER(!import->is_ruled_out));
}

void stk_slices_take_part(void *context, const TracePart *part)
{
	StkImport *import = context;

	import->part = *part;
	if (!import->is_ruled_out && import->fate != BLOCK_REPEATED)
		stk_claims_begin_part(&import->claims, part, import->block.run_id);
}

/* It may be in a segment of another host than its own. */
void stk_slices_take_gap(void *context, const TraceGap *gap)
{
	const StkImport *import = context;
	Profile *profile = import->profile;
	StringId host = profile_add_string(profile, gap->host);
	void *is_selected;

	if (!g_hash_table_lookup_extended(import->hosts, GUINT_TO_POINTER(host), NULL,
	                                  &is_selected))
		is_selected = GUINT_TO_POINTER(stk_host_may_be_selected(profile, gap->host));
	if ((is_selected || !host) && !import->claims.is_taken)
		stk_add_gap(profile, host, gap);
}

/* One block may stand for minutes, so its samples are taken as evenly spread. */
static uint64_t share_in_window(const StkImport *import, uint64_t samples)
{
	int64_t whole_ns = import->block.end_ns - import->block_from_ns;
	int64_t part_ns = MIN(import->block.end_ns, import->window.to_ns) -
	                  MAX(import->block_from_ns, import->window.from_ns);

	if (part_ns >= whole_ns || whole_ns <= 0)
		return samples;
	return (uint64_t)((long double)samples * MAX(part_ns, 0) / whole_ns + 0.5L);
}

/* A loss is judged by its share of all samples, also of those that a slice has left out. */
void stk_slices_take_left_out(void *context, const TraceLeftOut *left_out)
{
	StkImport *import = context;

	if (import->is_ruled_out || import->claims.is_shared ||
	    import->block_from_ns > import->window.to_ns ||
	    import->block.end_ns < import->window.from_ns)
		return;
	if (left_out->kinds) {
		stk_describe_segment(import);
		stk_metrics_add_left_out(&import->metrics, left_out);
	}
	TraceLeftOut selected = *left_out;

	selected.samples = share_in_window(import, left_out->samples);
	import->profile->quality.other_samples += selected.samples;
	if (stk_draft_of(import))
		trace_copier_add_left_out(slice_draft_copier(import->profile->draft), &selected);
}

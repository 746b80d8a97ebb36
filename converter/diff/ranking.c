#include "converter/diff/ranking.h"

#include <math.h>

/* Within noise, a total repeats the changes of its callees, which should come before it. */
#define TOTAL_DISCOUNT 0.75

typedef enum { RANK_CAUSE, RANK_CONSEQUENCE, RANK_NOISE } Rank;

typedef struct {
	FunctionChange change;
	Rank rank;
	double score;
} Entry;

static double part_of_noise(Change change)
{
	return change.noise > 0 ? fabs(change.after - change.before) / change.noise : 0;
}

static double largest_mark(const Study *study, const Finding *findings, int direction)
{
	double largest = 0;

	for (uint32_t row = 1; row < study->tree->row_count; row++)
		for (Part part = PART_SELF; part < PART_COUNT; part++)
			if (change_direction(findings[row].parts[part]) == direction &&
			    !findings[row].has_moved)
				largest = fmax(largest,
				               fabs(pair_rise(study->costs[row].parts[part])));
	return largest;
}

/*
 * A program at a limit, or one whose clients wait for it, does less of everything when one function
 * slows down. So a change tells of speed only if the total went along, and the rest did not.
 */
static bool is_doubtful(const Noise *noise, const Finding *findings, int direction, bool is_uniform)
{
	const Study *study = noise->study;
	double largest = largest_mark(study, findings, direction);
	double went_along = direction * pair_rise(study_whole(study));

	if (!study->may_do_other_work || largest == 0)
		return false;
	if (largest_mark(study, findings, -direction) > 0)
		return study->judges_shares || went_along < largest / 2;
	return is_uniform || went_along < largest / 2 - noise_of_whole(noise);
}

static void choose_words(const Noise *noise, const Finding *findings, Comparison *comparison)
{
	const Study *study = noise->study;
	guint causes = 0;

	for (uint32_t row = 1; row < study->tree->row_count; row++) {
		causes += findings[row].is_cause;
		comparison->is_uniform |= findings[row].is_everything;
	}
	comparison->is_uniform &= causes == 1;
	comparison->is_uniform |= study->is_alike && causes > 1;
	if (!study->is_time || study->scale.rule == RULE_SHARES)
		return;
	if (!is_doubtful(noise, findings, 1, comparison->is_uniform))
		comparison->of_rise = VERDICT_SLOWER;
	if (!is_doubtful(noise, findings, -1, comparison->is_uniform))
		comparison->of_fall = VERDICT_FASTER;
	comparison->has_doubt =
		comparison->of_rise == VERDICT_MORE || comparison->of_fall == VERDICT_LESS;
}

static Entry judge(const Finding *finding, const Comparison *comparison)
{
	FunctionChange change = { .self = finding->parts[PART_SELF],
		                  .total = finding->parts[PART_TOTAL],
		                  .is_cause = finding->is_cause };

	change.is_about_self = change_direction(change.self) && !change_direction(change.total);
	int direction = change_direction(function_change_judged(&change));
	/* By size, large and restless functions would lead; by deviations, stray samples would. */
	if (!direction)
		return (Entry){ change, RANK_NOISE,
			        fmax(part_of_noise(change.self),
			             TOTAL_DISCOUNT * part_of_noise(change.total)) };
	change.verdict = direction > 0 ? comparison->of_rise : comparison->of_fall;
	if (finding->has_moved && !finding->is_cause)
		change.verdict = VERDICT_MOVED;
	return finding->is_cause ? (Entry){ change, RANK_CAUSE, fabs(finding->rise) }
	                         : (Entry){ change, RANK_CONSEQUENCE, finding->suspicion };
}

/* Near scores tie, so that metrics in proportion to each other get the same order. */
static int compare_entries(const void *left, const void *right)
{
	const Entry *a = left, *b = right;

	if (a->rank != b->rank)
		return (int)a->rank - (int)b->rank;
	if (fabs(a->score - b->score) <= 1e-9 * a->score)
		return 0;
	return a->score < b->score ? 1 : -1;
}

void diff_rank(const Noise *noise, const Finding *findings, Comparison *comparison)
{
	const Study *study = noise->study;
	const DiffTree *tree = study->tree;
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));

	choose_words(noise, findings, comparison);
	/* Callees first: of a chain that changed as one, the innermost is nearest to the cause. */
	for (uint32_t row = tree->row_count - 1; row > 0; row--) {
		Entry entry = judge(&findings[row], comparison);

		entry.change.function = tree->functions[row];
		if (row == tree->truncated_row) { /* a fault of the input, which is no code */
			entry.change.verdict = VERDICT_NOISE;
			entry = (Entry){ entry.change, RANK_NOISE, 0 };
		}
		if (pair_sum(study->costs[row].parts[PART_TOTAL]) > 0)
			g_array_append_val(entries, entry);
	}
	g_array_sort(entries, compare_entries);
	for (guint i = 0; i < entries->len; i++) {
		const Entry *entry = &g_array_index(entries, Entry, i);

		g_array_append_val(comparison->changes, entry->change);
		comparison->marked_count += entry->rank != RANK_NOISE;
	}
}

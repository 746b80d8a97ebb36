#include "converter/diff/votes.h"

static int compare_votes(const void *left, const void *right)
{
	const Vote *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

double votes_median(GArray *votes)
{
	const Vote *vote = (const Vote *)votes->data;
	double remaining = 0;

	g_array_sort(votes, compare_votes);
	for (guint i = 0; i < votes->len; i++)
		remaining += vote[i].weight / 2;
	for (guint i = 1; i < votes->len && remaining > vote->weight; i++)
		remaining -= vote++->weight;
	return vote->value;
}

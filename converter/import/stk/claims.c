#include "converter/import/stk/claims.h"

#include <stdlib.h>

typedef struct {
	uint32_t first;
	uint32_t last;
} Rows;

struct StkClaim {
	TracePart part; /* first, since the newest claim on a block is its own key */
	uint64_t slice_id;
	uint64_t own_run_id;
	TraceWindow window;
	Rows *rows; /* rising */
	uint32_t row_count;
	uint32_t depth;
	StkClaim *older;
};

static guint hash_part(const void *key)
{
	const TracePart *part = key;
	uint64_t mixed = part->run_id + part->sequence;

	return g_int64_hash(&mixed);
}

static gboolean parts_are_equal(const void *left, const void *right)
{
	const TracePart *a = left, *b = right;

	return a->run_id == b->run_id && a->sequence == b->sequence;
}

static void free_claims(void *newest)
{
	for (StkClaim *claim = newest, *older; claim; claim = older) {
		older = claim->older;
		g_free(claim->rows);
		g_free(claim);
	}
}

void stk_claims_init(StkClaims *claims, Profile *profile)
{
	*claims = (StkClaims){ profile, .windows = g_array_new(FALSE, FALSE, sizeof(TraceWindow)) };
}

void stk_claims_clear(StkClaims *claims)
{
	g_array_unref(claims->windows);
}

void stk_claims_begin_block(StkClaims *claims, const TracePart *itself)
{
	GHashTable *all = claims->profile->claims;

	claims->earlier = all ? g_hash_table_lookup(all, itself) : NULL;
	claims->own = NULL;
	claims->is_taken = false;
	claims->is_shared = claims->earlier;
}

void stk_claims_begin_segment(StkClaims *claims, TraceWindow window, uint64_t slice_id)
{
	claims->window = window;
	claims->slice_id = slice_id;
}

void stk_claims_begin_part(StkClaims *claims, const TracePart *part, uint64_t own_run_id)
{
	Profile *profile = claims->profile;

	if (!profile->claims)
		profile->claims =
			g_hash_table_new_full(hash_part, parts_are_equal, free_claims, NULL);
	StkClaim *older = g_hash_table_lookup(profile->claims, part);
	StkClaim own = { *part,
		         claims->slice_id,
		         own_run_id,
		         claims->window,
		         .depth = older ? older->depth + 1 : 1,
		         .older = older };

	claims->earlier = older;
	claims->own = NULL;
	claims->is_shared = claims->is_taken =
		block_set_has(&profile->trace_blocks, part->run_id, part->sequence);
	for (const StkClaim *claim = older; claim; claim = claim->older)
		claims->is_shared |= claim->slice_id != own.slice_id ||
		                     (claim->own_run_id != own_run_id && !part->is_untimed);
	claims->are_too_many |= own.depth > STK_MAX_CLAIMS;
	if (claims->is_taken || claims->are_too_many || profile->selection.is_outline)
		return;
	claims->own = g_memdup2(&own, sizeof own);
	g_hash_table_steal(profile->claims, part);
	g_hash_table_add(profile->claims, claims->own);
}

static int compare_row(const void *key, const void *element)
{
	uint64_t row = *(const uint64_t *)key;
	const Rows *rows = element;

	return (row > rows->last) - (row < rows->first);
}

static bool has_row(const StkClaim *claim, const uint64_t *row)
{
	return claim->rows &&
	       bsearch(row, claim->rows, claim->row_count, sizeof(Rows), compare_row);
}

static void subtract(GArray *windows, TraceWindow cut)
{
	for (guint i = windows->len; i-- > 0;) {
		TraceWindow whole = g_array_index(windows, TraceWindow, i);

		if (cut.from_ns >= MIN(cut.to_ns, whole.to_ns) || cut.to_ns <= whole.from_ns)
			continue;
		g_array_remove_index(windows, i);
		if (cut.to_ns < whole.to_ns)
			g_array_insert_vals(windows, i, &(TraceWindow){ cut.to_ns, whole.to_ns },
			                    1);
		if (whole.from_ns < cut.from_ns)
			g_array_insert_vals(windows, i,
			                    &(TraceWindow){ whole.from_ns, cut.from_ns }, 1);
	}
}

/* `row` is NULL for the losses. Within one slice nothing is there twice. */
static const GArray *find_unclaimed(StkClaims *claims, const uint64_t *row)
{
	GArray *windows = claims->windows;
	guint count = !claims->is_taken && claims->window.from_ns < claims->window.to_ns;

	if (windows->len != count)
		g_array_set_size(windows, count);
	if (count)
		g_array_index(windows, TraceWindow, 0) = claims->window;
	for (const StkClaim *claim = claims->earlier; claim && windows->len; claim = claim->older)
		if (claim->slice_id != claims->slice_id && (!row || has_row(claim, row)))
			subtract(windows, claim->window);
	return windows;
}

const GArray *stk_claims_look_at_losses(StkClaims *claims)
{
	return find_unclaimed(claims, NULL);
}

const GArray *stk_claims_look_at_row(StkClaims *claims, uint64_t row)
{
	return find_unclaimed(claims, &row);
}

static void add_row(StkClaim *claim, uint32_t row)
{
	uint32_t count = claim->row_count;

	if (count && row <= claim->rows[count - 1].last + 1) {
		claim->rows[count - 1].last = MAX(claim->rows[count - 1].last, row);
		return;
	}
	/* Most have one range, so it has room for a power of two and no more. */
	if (!(count & (count - 1)))
		claim->rows = g_renew(Rows, claim->rows, MAX(2 * count, 1));
	claim->rows[claim->row_count++] = (Rows){ row, row };
}

const GArray *stk_claims_take_row(StkClaims *claims, uint64_t row)
{
	if (claims->own && row < UINT32_MAX)
		add_row(claims->own, row);
	return find_unclaimed(claims, &row);
}

/*
 * A key that comes again may begin a new printing, or be the same stack in another process, whose
 * ID is not printed. So the entries are divided both ways, and either may show running totals.
 */
#include "converter/import/listing/printings.h"

#include <string.h>

enum { AT_FALLS, AT_REPEATS_TOO, DIVISION_COUNT };

typedef struct {
	uint64_t printing; /* the last that had it, from 1 */
	int64_t value;     /* in that one */
	int64_t earlier;
	bool has_earlier;
} Sighting;

typedef struct {
	Sighting sightings[DIVISION_COUNT];
	int64_t sum;
	uint64_t seen_in; /* the printing that had it last, counted from the end */
	bool has_overflowed;
	char key[];
} Row;

typedef struct {
	uint64_t printing;
	GPtrArray *sightings; /* in it */
	guint carried;        /* of those, how many the printing before had too */
	guint size_before;
	double total_before;
	bool has_recurrence;
	bool has_carried_most; /* once */
	bool has_fallen;       /* a key's value */
	bool has_shrunk;       /* a printing's size or total */
} Division;

typedef struct {
	Row *row;
	int64_t value;
	bool may_begin;
	bool begins[DIVISION_COUNT];
} Added;

struct Printings {
	GHashTable *by_key;
	GPtrArray *rows;
	GArray *added; /* of Added */
	int64_t last_rank;
	Division divisions[DIVISION_COUNT];
};

Printings *printings_new(void)
{
	Printings *printings = g_new0(Printings, 1);

	printings->by_key = g_hash_table_new(g_str_hash, g_str_equal);
	printings->rows = g_ptr_array_new_with_free_func(g_free);
	printings->added = g_array_new(FALSE, FALSE, sizeof(Added));
	for (int i = 0; i < DIVISION_COUNT; i++)
		printings->divisions[i] = (Division){ 1, .sightings = g_ptr_array_new() };
	return printings;
}

void printings_free(Printings *printings)
{
	if (!printings)
		return;
	for (int i = 0; i < DIVISION_COUNT; i++)
		g_ptr_array_unref(printings->divisions[i].sightings);
	g_hash_table_unref(printings->by_key);
	g_ptr_array_unref(printings->rows);
	g_array_unref(printings->added);
	g_free(printings);
}

static void end_printing(Division *division)
{
	guint size = division->sightings->len;
	double total = 0;

	if (!size)
		return;
	for (guint i = 0; i < size; i++) {
		const Sighting *sighting = division->sightings->pdata[i];

		total += (double)sighting->value;
		division->has_fallen |=
			sighting->has_earlier && sighting->value < sighting->earlier;
	}
	division->has_shrunk |= size < division->size_before || total < division->total_before;
	division->has_carried_most |= division->carried > division->size_before / 2;
	division->total_before = total;
	division->printing++;
	division->size_before = size;
	division->carried = 0;
	g_ptr_array_set_size(division->sightings, 0);
}

/* False if the sum overflows. */
static bool see(Division *division, Sighting *sighting, int64_t value)
{
	if (sighting->printing == division->printing)
		return !__builtin_add_overflow(sighting->value, value, &sighting->value);
	division->has_recurrence |= sighting->printing != 0;
	division->carried += sighting->printing && sighting->printing + 1 == division->printing;
	*sighting = (Sighting){ division->printing, value, sighting->value, sighting->printing };
	g_ptr_array_add(division->sightings, sighting);
	return true;
}

static Row *row_of(Printings *printings, const char *key)
{
	Row *row = g_hash_table_lookup(printings->by_key, key);

	if (row)
		return row;
	size_t size = strlen(key) + 1;

	row = g_malloc0(sizeof *row + size);
	memcpy(row->key, key, size);
	g_hash_table_insert(printings->by_key, row->key, row);
	g_ptr_array_add(printings->rows, row);
	return row;
}

void printings_add(Printings *printings, const PrintedEntry *entry)
{
	Row *row = row_of(printings, entry->key);
	bool may_begin = entry->beginning == BEGINS_PERHAPS;
	bool begins = entry->beginning == BEGINS_SURELY ||
	              (may_begin && entry->rank < printings->last_rank);
	Added added = { row, entry->value, may_begin, { begins, begins } };

	g_array_append_val(printings->added, added);
	row->has_overflowed |= __builtin_add_overflow(row->sum, entry->value, &row->sum);
	printings->last_rank = entry->rank;
}

/*
 * From the end, since running totals have every key of the printing before. From the start, the
 * new keys at the head of a printing would be taken for the tail of that one.
 */
static void find_repeats(GArray *added)
{
	Added *all = (Added *)added->data;
	uint64_t printing = 1;

	for (guint i = added->len; i-- > 0;) {
		if (all[i].row->seen_in == printing && all[i + 1].may_begin) {
			all[i + 1].begins[AT_REPEATS_TOO] = true;
			printing++;
		}
		all[i].row->seen_in = printing;
		printing += all[i].begins[AT_FALLS];
	}
}

static void divide(Division *division, int way, const GArray *added)
{
	for (guint i = 0; i < added->len; i++) {
		Added entry = g_array_index(added, Added, i);

		if (entry.begins[way])
			end_printing(division);
		entry.row->has_overflowed |=
			!see(division, &entry.row->sightings[way], entry.value);
	}
	end_printing(division);
}

/*
 * The last printing then has all keys. Or some have vanished, from a list of the largest few, or
 * as their process has ended and its stacks come as addresses; but neither makes a printing shrink.
 */
static bool has_running_totals(const Division *division, guint keys)
{
	if (division->has_fallen || !division->has_recurrence)
		return false;
	return division->size_before == keys ||
	       (division->has_carried_most && !division->has_shrunk);
}

Settled printings_settle(Printings *printings)
{
	Settled settled = { g_array_new(FALSE, FALSE, sizeof(SettledEntry)), 1, false };
	int chosen = AT_FALLS;

	find_repeats(printings->added);
	for (int i = DIVISION_COUNT; i-- > 0;) {
		Division *division = &printings->divisions[i];

		divide(division, i, printings->added);
		if (has_running_totals(division, printings->rows->len)) {
			settled.is_running = true;
			chosen = i;
		}
	}
	if (printings->divisions[chosen].has_recurrence)
		settled.printings = printings->divisions[chosen].printing - 1;
	for (guint i = 0; i < printings->rows->len; i++) {
		const Row *row = printings->rows->pdata[i];
		SettledEntry entry = { row->key,
			               settled.is_running ? row->sightings[chosen].value : row->sum,
			               row->has_overflowed };

		if (!settled.is_running || row->sightings[chosen].printing == settled.printings)
			g_array_append_val(settled.entries, entry);
	}
	return settled;
}

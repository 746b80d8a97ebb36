/*
 * The table is read whole only once. After that, the ring of free numbers tells which slots the
 * next processes will get. A number is wiped as it is taken, so the ring is read ahead of time.
 *
 * The invariant: the ring is only a short cut. A scan goes round the table as well: slowly, or at
 * full speed when more processes have started than were foreseen.
 */
#include "agent/runtime/beam/table.h"

enum {
	WORD = sizeof(uint64_t),
	CACHE_LINE = 64,
	SLOTS_IN_LINE = CACHE_LINE / WORD,
	CHUNK_SLOTS = 4096,
	CHUNK_LINES = CHUNK_SLOTS / SLOTS_IN_LINE,
	MAX_CHUNKS_AT_ONCE = 512, /* after the first scan */
	LEAST_FORESIGHT = 2048,
	MOST_FORESIGHT = 1 << 16,
};

typedef struct {
	uint32_t count;
	uint32_t taken;
} Counters;

struct BeamTable {
	BeamTableLayout layout;
	uint8_t *known; /* a bit for each slot */
	uint32_t next_slot;
	uint32_t urgent_slots; /* from there on */
	uint32_t taken;
	GArray *coming; /* the slots of the numbers after that one; NULL before the first scan */
};

typedef struct {
	BeamTable *table;
	ProcessMemory *memory;
	void (*found)(void *context, uint32_t slot);
	void *context;
} Update;

BeamTable *beam_table_new(const BeamTableLayout *layout)
{
	BeamTable table = { *layout, .known = g_malloc0(layout->size / CHAR_BIT) };

	return g_memdup2(&table, sizeof table);
}

void beam_table_free(BeamTable *table)
{
	if (!table)
		return;
	g_free(table->known);
	g_clear_pointer(&table->coming, g_array_unref);
	g_free(table);
}

void beam_table_forget(BeamTable *table, uint32_t slot)
{
	table->known[slot / CHAR_BIT] &= ~(1U << slot % CHAR_BIT);
}

static void report(const Update *update, uint32_t slot)
{
	uint8_t *known = &update->table->known[slot / CHAR_BIT], bit = 1U << slot % CHAR_BIT;

	if (*known & bit)
		return;
	*known |= bit;
	update->found(update->context, slot);
}

static Counters read_counters(const Update *update)
{
	Counters counters;

	process_memory_read(update->memory, update->table->layout.counters, &counters,
	                    sizeof counters);
	return counters;
}

/* In the table and in the ring, numbers that follow each other are a cache line apart. */
static uint32_t index_of(const BeamTable *table, uint32_t number, uint32_t entry_size)
{
	uint32_t in_line = CACHE_LINE / entry_size, lines = table->layout.size / in_line;

	return number % lines * in_line + number / lines % in_line;
}

/* In the order of their numbers, in which processes mostly lie in memory. Gives how many it has. */
static uint32_t scan_chunk(const Update *update)
{
	BeamTable *table = update->table;
	uint32_t first = table->next_slot, count = MIN(CHUNK_SLOTS, table->layout.size), used = 0;
	uint64_t words[CHUNK_SLOTS];

	process_memory_read(update->memory, table->layout.slots + (uint64_t)first * WORD, words,
	                    (size_t)count * WORD);
	for (uint32_t column = 0; column < SLOTS_IN_LINE; column++) {
		for (uint32_t i = column; i < count; i += SLOTS_IN_LINE) {
			if (!words[i])
				continue;
			report(update, first + i);
			used++;
		}
	}
	table->next_slot = (first + count) % table->layout.size;
	table->urgent_slots -= MIN(count, table->urgent_slots);
	return used;
}

/* A young node has all its processes at the start. Any that started meanwhile may be among them. */
static void scan_until_all_are_found(const Update *update, Counters before)
{
	uint64_t used = 0;

	do {
		used += scan_chunk(update);
	} while (update->table->next_slot &&
	         (used < before.count ||
	          used - before.count < read_counters(update).taken - before.taken));
}

static void foresee(const Update *update, uint32_t wanted)
{
	BeamTable *table = update->table;
	uint32_t size = table->layout.number_size, lines = table->layout.size / (CACHE_LINE / size);
	uint8_t bytes[CHUNK_LINES * CACHE_LINE];

	while (table->coming->len < wanted) {
		uint32_t next = table->taken + table->coming->len + 1;
		size_t count =
			MIN(MIN(wanted - table->coming->len, CHUNK_LINES), lines - next % lines);
		Cursor ring = cursor_over(bytes, (count - 1) * CACHE_LINE + size);

		process_memory_read(update->memory,
		                    table->layout.free_numbers +
		                            (uint64_t)index_of(table, next, size) * size,
		                    bytes, ring.size);
		for (size_t i = 0; i < count; i++) {
			cursor_seek(&ring, i * CACHE_LINE);
			uint32_t slot = index_of(table, cursor_u32(&ring), WORD);

			g_array_append_val(table->coming, slot);
		}
	}
}

static void take_started(const Update *update, uint32_t started)
{
	BeamTable *table = update->table;
	uint32_t foreseen = MIN(started, table->coming->len);

	for (uint32_t i = 0; i < foreseen; i++)
		report(update, g_array_index(table->coming, uint32_t, i));
	if (started > foreseen) {
		if (foreseen && !table->urgent_slots)
			table->next_slot =
				g_array_index(table->coming, uint32_t, foreseen - 1) & -CHUNK_SLOTS;
		table->urgent_slots = table->layout.size;
	}
	g_array_remove_range(table->coming, 0, foreseen);
	table->taken += started;
}

void beam_table_update(BeamTable *table, ProcessMemory *memory,
                       void (*found)(void *context, uint32_t slot), void *context)
{
	Update update = { table, memory, found, context };
	Counters counters = read_counters(&update);
	uint32_t started = table->coming ? counters.taken - table->taken : 0;
	uint32_t unused = table->layout.size - MIN(counters.count, table->layout.size);
	bool is_first = !table->coming;

	if (is_first) {
		table->coming = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		table->taken = counters.taken;
	}
	take_started(&update, started);
	foresee(&update,
	        MIN(CLAMP(4 * (uint64_t)started, LEAST_FORESIGHT, MOST_FORESIGHT), unused));
	if (is_first) {
		scan_until_all_are_found(&update, counters);
		return;
	}
	for (int i = 0; !i || (table->urgent_slots && i < MAX_CHUNKS_AT_ONCE); i++)
		scan_chunk(&update);
}

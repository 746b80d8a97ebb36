/*
 * Code of up to 2^n bytes is filed under n and the 2^n-aligned block where it starts. So a look-up
 * visits two blocks for each n, and a block holds little but the history of one place.
 */
#include "common/jit/names.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_SIZE_BITS = 32, INDEX_BYTES_PER_ENTRY = 128, MAX_SEARCHED_IN_BLOCK = 4096 };

typedef struct {
	JitCode code;
	uint64_t order;
	char text[];
} Entry;

typedef struct {
	uint64_t key;
	GPtrArray *entries; /* oldest first */
} Block;

struct JitNames {
	GPtrArray *entries; /* oldest first */
	GHashTable *blocks;
	uint64_t size_classes; /* a bit for each n in use */
	uint64_t added;
	uint64_t forgotten;
	int64_t latest_ns;
	size_t bytes;
	size_t max_bytes;
};

static void block_free(void *block)
{
	g_ptr_array_unref(((Block *)block)->entries);
	g_free(block);
}

JitNames *jit_names_new(size_t max_bytes)
{
	JitNames *names = g_new(JitNames, 1);

	*names = (JitNames){
		.entries = g_ptr_array_new(),
		.blocks = g_hash_table_new_full(g_int64_hash, g_int64_equal, block_free, NULL),
		.latest_ns = INT64_MIN,
		.max_bytes = max_bytes,
	};
	return names;
}

void jit_names_free(JitNames *names)
{
	if (!names)
		return;
	g_ptr_array_set_free_func(names->entries, g_free);
	g_ptr_array_unref(names->entries);
	g_hash_table_unref(names->blocks);
	g_free(names);
}

static uint64_t block_key(unsigned size_class, uint64_t block)
{
	return block ^ (uint64_t)size_class << 58;
}

static size_t cost_of(const JitCode *code)
{
	return sizeof(Entry) + INDEX_BYTES_PER_ENTRY + strlen(code->name) + strlen(code->file);
}

static void file_entry(JitNames *names, Entry *entry)
{
	unsigned size_class = g_bit_storage(entry->code.size - 1);
	uint64_t key = block_key(size_class, entry->code.start >> size_class);
	Block *block = g_hash_table_lookup(names->blocks, &key);

	if (!block) {
		block = g_memdup2(&(Block){ key, g_ptr_array_sized_new(1) }, sizeof(Block));
		g_hash_table_add(names->blocks, block);
	}
	g_ptr_array_add(block->entries, entry);
	names->size_classes |= UINT64_C(1) << size_class;
}

static guint count_until(const GPtrArray *entries, int64_t time_ns)
{
	guint low = 0, high = entries->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (((const Entry *)entries->pdata[middle])->code.time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Gives `best`, unless the block has something newer. */
static const Entry *search_block(const Block *block, uint64_t address, int64_t time_ns,
                                 const Entry *best)
{
	guint count = block ? count_until(block->entries, time_ns) : 0;

	for (guint i = count; i-- > count - MIN(count, MAX_SEARCHED_IN_BLOCK);) {
		const Entry *entry = block->entries->pdata[i];

		if (best && entry->order < best->order)
			break;
		if (address - entry->code.start < entry->code.size)
			return entry;
	}
	return best;
}

const JitCode *jit_names_find(const JitNames *names, uint64_t address, int64_t time_ns)
{
	const Entry *best = NULL;

	for (uint64_t rest = names->size_classes; rest; rest &= rest - 1) {
		unsigned size_class = __builtin_ctzll(rest);

		for (unsigned back = 0; back < 2; back++) {
			uint64_t key = block_key(size_class, (address >> size_class) - back);

			best = search_block(g_hash_table_lookup(names->blocks, &key), address,
			                    time_ns, best);
		}
	}
	return best ? &best->code : NULL;
}

/* Frees a quarter, so that the index is rebuilt seldom. */
static void make_room(JitNames *names)
{
	g_autoptr(GPtrArray) all = g_steal_pointer(&names->entries);
	g_autofree bool *is_dropped = g_new0(bool, all->len);

	for (int spares_live_code = 1; spares_live_code >= 0; spares_live_code--) {
		for (guint i = 0; i < all->len && names->bytes > names->max_bytes / 4 * 3; i++) {
			const JitCode *code = all->pdata[i];

			if (is_dropped[i] ||
			    (spares_live_code &&
			     jit_names_find(names, code->start, INT64_MAX) == code))
				continue;
			is_dropped[i] = true;
			names->bytes -= cost_of(code);
			names->forgotten++;
		}
	}
	g_hash_table_remove_all(names->blocks);
	names->entries = g_ptr_array_new();
	for (guint i = 0; i < all->len; i++) {
		if (is_dropped[i]) {
			g_free(all->pdata[i]);
		} else {
			g_ptr_array_add(names->entries, all->pdata[i]);
			file_entry(names, all->pdata[i]);
		}
	}
}

void jit_names_add(JitNames *names, const JitCode *code)
{
	if (!code->size || code->size >> MAX_SIZE_BITS)
		return;
	const char *file = code->file ? code->file : "";
	Entry *entry = g_malloc(sizeof(Entry) + strlen(code->name) + strlen(file) + 2);
	char *file_copy = g_stpcpy(entry->text, code->name) + 1;

	g_stpcpy(file_copy, file);
	entry->code = *code;
	entry->code.name = entry->text;
	entry->code.file = file_copy;
	entry->code.time_ns = names->latest_ns = MAX(names->latest_ns, code->time_ns);
	entry->order = names->added++;
	g_ptr_array_add(names->entries, entry);
	file_entry(names, entry);
	names->bytes += cost_of(&entry->code);
	if (names->bytes > names->max_bytes)
		make_room(names);
}

size_t jit_names_bytes(const JitNames *names)
{
	return names->bytes;
}

uint64_t jit_names_forgotten(const JitNames *names)
{
	return names->forgotten;
}

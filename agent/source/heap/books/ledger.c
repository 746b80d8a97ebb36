#include "agent/source/heap/books/ledger.h"

#include <unistd.h>

#include "agent/source/heap/books/print.h"
#include "agent/source/heap/books/vouching.h"
#include "agent/source/inventory.h"

#define NO_SLOT UINT32_MAX

enum { MOST_OBJECTS = 6000, MOST_FRAMES = 1 << 19, MAX_IDLE_FATES = 4096 };

typedef struct {
	uint64_t address;
	uint64_t size;
	double count;
	int64_t born_ns;
	HeapStack *stack;
	uint64_t print; /* or 0 */
	Fate *fate;
	uint32_t slot;
	uint32_t window;
	bool has_passed_look;
	bool has_changed;
} Object;

struct Ledger {
	Books *books;
	GTree *objects; /* by address */
	GHashTable *fates;
};

static int by_address(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
	const Object *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

Ledger *ledger_new(Books *books)
{
	Ledger ledger = { books, g_tree_new_with_data(by_address, NULL),
		          g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL) };

	g_ptr_array_add(books->ledgers, g_memdup2(&ledger, sizeof ledger));
	return books->ledgers->pdata[books->ledgers->len - 1];
}

static void insert(Ledger *ledger, const Object *object)
{
	Object *own = g_memdup2(object, sizeof *object);

	own->fate->users++;
	ledger->books->object_count++;
	g_tree_insert(ledger->objects, own, own);
}

static void drop(Ledger *ledger, Object *object)
{
	g_tree_remove(ledger->objects, object);
	if (object->slot != NO_SLOT)
		books_empty(ledger->books, object->slot);
	heap_stacks_release(&ledger->books->stacks, object->stack);
	object->fate->users--;
	ledger->books->object_count--;
	g_free(object);
}

static void drop_freed(Ledger *ledger, Object *object, int64_t life_ns)
{
	object->fate->freed++;
	object->fate->longest_life_ns = MAX(object->fate->longest_life_ns, life_ns);
	drop(ledger, object);
}

static gboolean list_object(void *object, G_GNUC_UNUSED void *same, void *list)
{
	g_ptr_array_add(list, object);
	return FALSE;
}

/* A new array, which stays valid while its objects are dropped one by one. */
static GPtrArray *list_objects(const Ledger *ledger)
{
	GPtrArray *list = g_ptr_array_sized_new(g_tree_nnodes(ledger->objects));

	g_tree_foreach(ledger->objects, list_object, list);
	return list;
}

void ledger_free(Ledger *ledger)
{
	g_autoptr(GPtrArray) objects = list_objects(ledger);

	for (guint i = 0; i < objects->len; i++)
		drop(ledger, objects->pdata[i]);
	g_ptr_array_remove_fast(ledger->books->ledgers, ledger);
	g_tree_unref(ledger->objects);
	g_hash_table_unref(ledger->fates);
	g_free(ledger);
}

bool ledger_is_empty(const Ledger *ledger)
{
	return !g_tree_nnodes(ledger->objects);
}

static Object *last_before(const Ledger *ledger, uint64_t end)
{
	GTreeNode *after = g_tree_lower_bound(ledger->objects, &(Object){ .address = end });
	GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(ledger->objects);

	return node ? g_tree_node_key(node) : NULL;
}

void ledger_unmap(Ledger *ledger, uint64_t address, uint64_t size)
{
	uint64_t end = (address + size + getpagesize() - 1) & -(uint64_t)getpagesize();

	for (Object *object; (object = last_before(ledger, end)) &&
	                     object->address + object->size > address && address < end;) {
		Object rest = *object;

		if (object->address + object->size > end) {
			rest.size -= end - rest.address;
			rest.address = end;
			rest.stack->users++;
			insert(ledger, &rest);
		}
		if (object->address < address)
			object->size = address - object->address;
		else if (rest.address == end)
			drop(ledger, object);
		else
			drop_freed(ledger, object, 0);
	}
}

static gboolean is_idle(void *fate, G_GNUC_UNUSED void *same, G_GNUC_UNUSED void *context)
{
	return !((const Fate *)fate)->users;
}

static Fate *find_fate(Ledger *ledger, uint64_t origin)
{
	Fate *fate = g_hash_table_lookup(ledger->fates, &origin);

	if (fate)
		return fate;
	if (g_hash_table_size(ledger->fates) >
	    (guint)g_tree_nnodes(ledger->objects) + MAX_IDLE_FATES)
		g_hash_table_foreach_remove(ledger->fates, is_idle, NULL);
	fate = g_memdup2(&(Fate){ .origin = origin }, sizeof *fate);
	g_hash_table_add(ledger->fates, fate);
	return fate;
}

static void drop_seen_freed(Ledger *ledger, Object *object)
{
	int64_t freed_ns = (int64_t)ledger->books->slots[object->slot].freed_ns;

	object->fate->freed_late += freed_ns != 0;
	object->fate->freed_unchanged +=
		freed_ns && object->has_passed_look && !object->has_changed;
	drop_freed(ledger, object, freed_ns ? freed_ns - object->born_ns : 0);
}

static void keep_print(Object *object, uint64_t print)
{
	if (!print)
		return;
	object->print = print;
	object->fate->printed++;
	object->fate->twins += print == object->fate->last_print;
	object->fate->last_print = print;
}

void ledger_add(Ledger *ledger, uint32_t slot, HeapStack *stack, int64_t born_ns, double count)
{
	const struct heap_object *sampled = &ledger->books->slots[slot];
	Object object = {
		sampled->address,         sampled->size, count, born_ns, stack, .slot = slot,
		.window = sampled->window
	};

	if (sampled->watch_kind == WATCH_MMAP) {
		ledger_unmap(ledger, object.address, object.size);
		object.slot = NO_SLOT;
	}
	Object *earlier = g_tree_lookup(ledger->objects, &object);

	if (earlier)
		drop_seen_freed(ledger, earlier);
	object.fate = find_fate(ledger, stack->origin);
	object.fate->sampled++;
	object.fate->replacements += sampled->is_replacement;
	keep_print(&object, sampled->print);
	if (object.slot == NO_SLOT)
		books_empty(ledger->books, slot);
	insert(ledger, &object);
}

void ledger_take_frees(Ledger *ledger)
{
	g_autoptr(GPtrArray) objects = list_objects(ledger);

	for (guint i = 0; i < objects->len; i++) {
		Object *object = objects->pdata[i];

		if (object->slot != NO_SLOT &&
		    ledger->books->slots[object->slot].state != SLOT_LIVE)
			drop_seen_freed(ledger, object);
	}
}

static double bytes_of(const Object *object)
{
	return object->count * (double)object->size;
}

/* False if it has been dropped. Among objects that are mostly freed, a change means just that. */
static bool look_at(Ledger *ledger, const Audit *audit, Object *object)
{
	/* Its window may have been cut short since it was added. */
	if (!object->print && object->slot != NO_SLOT)
		keep_print(object, ledger->books->slots[object->slot].print);
	Looks looks = audit->look(audit->context, object->address, object->size, object->print);

	if (looks == LOOKS_CHANGED && !object->has_changed) {
		object->has_changed = true;
		object->fate->changed_late += object->has_passed_look;
	}
	if (looks == LOOKS_FREED || (object->has_changed && fate_is_churn(object->fate))) {
		drop_freed(ledger, object,
		           object->has_passed_look ? audit->now_ns - object->born_ns : 0);
		return false;
	}
	object->has_passed_look = true;
	return true;
}

static Claim claim_of(const Object *object, int64_t now_ns)
{
	if (object->has_changed)
		return CLAIM_CHANGED;
	return now_ns - object->born_ns > 2 * object->fate->longest_life_ns ? CLAIM_OLD
	                                                                    : CLAIM_YOUNG;
}

static void hold(GArray *holdings, const Object *object, double share)
{
	Holding holding = { &object->stack->sample, object->born_ns, share * bytes_of(object),
		            share * object->count };

	if (share > 0)
		g_array_append_val(holdings, holding);
}

/* A new array of the Fates that have claims. The objects are in the order of their addresses. */
static GPtrArray *gather_claims(const GPtrArray *objects, int64_t now_ns)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GPtrArray *fates = g_ptr_array_new();

	for (guint i = 0; i < objects->len; i++) {
		const Object *object = objects->pdata[i];
		Claimed *claimed = &object->fate->claimed[claim_of(object, now_ns)];

		if (g_hash_table_add(seen, object->fate)) {
			memset(object->fate->claimed, 0, sizeof object->fate->claimed);
			object->fate->start = object->address;
			g_ptr_array_add(fates, object->fate);
		}
		object->fate->end = object->address + object->size;
		claimed->bytes += bytes_of(object);
		claimed->variance += bytes_of(object) * (bytes_of(object) - (double)object->size);
		claimed->samples++;
	}
	return fates;
}

bool ledger_audit(Ledger *ledger, const Audit *audit, double *growth, GArray *holdings)
{
	g_autoptr(GPtrArray) objects = list_objects(ledger);
	g_autoptr(GPtrArray) doubted = g_ptr_array_new();
	guint sure = 0;

	for (guint i = 0; i < objects->len; i++) {
		Object *object = objects->pdata[i];

		if (object->window == audit->endless_window) {
			hold(holdings, object, 1);
			*growth -= bytes_of(object);
			sure++;
			if (!object->print && object->slot != NO_SLOT)
				keep_print(object, print_of_contents(audit->memory, object->address,
				                                     object->size));
		} else if (look_at(ledger, audit, object)) {
			g_ptr_array_add(doubted, object);
		}
	}
	g_autoptr(GPtrArray) fates = gather_claims(doubted, audit->now_ns);

	*growth = vouch(fates, audit->duty, *growth);
	for (guint i = 0; i < doubted->len; i++) {
		const Object *object = doubted->pdata[i];

		hold(holdings, object, object->fate->vouched[claim_of(object, audit->now_ns)]);
	}
	return sure < objects->len;
}

/* How many would be left, on average, if each had to stand for that many bytes. */
static double count_thinned(const Books *books, double least_bytes)
{
	double count = 0;

	for (guint i = 0; i < books->ledgers->len; i++) {
		const Ledger *ledger = books->ledgers->pdata[i];

		for (GTreeNode *node = g_tree_node_first(ledger->objects); node;
		     node = g_tree_node_next(node))
			count += MIN(bytes_of(g_tree_node_key(node)) / least_bytes, 1);
	}
	return count;
}

static void thin(Ledger *ledger, double least_bytes)
{
	g_autoptr(GPtrArray) objects = list_objects(ledger);

	for (guint i = 0; i < objects->len; i++) {
		Object *object = objects->pdata[i];
		double chance = MIN(bytes_of(object) / least_bytes, 1);

		if (g_random_double() < chance)
			object->count /= chance;
		else
			drop(ledger, object);
	}
}

void ledgers_thin(Books *books)
{
	static const double STEPS[] = { 64, 8, 2, 1.15 };
	double excess = MAX((double)books->object_count / MOST_OBJECTS,
	                    (double)books->stacks.frame_count / MOST_FRAMES);
	double least_bytes = 1, wanted = (double)books->object_count / excess * 0.8;

	if (excess <= 1)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(STEPS); i++)
		while (count_thinned(books, least_bytes * STEPS[i]) > wanted)
			least_bytes *= STEPS[i];
	for (guint i = 0; i < books->ledgers->len; i++)
		thin(books->ledgers->pdata[i], least_bytes);
}

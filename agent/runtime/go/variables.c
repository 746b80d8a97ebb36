/* A variable of the heap is believed only if two functions agree on it. */
#include "agent/runtime/go/variables.h"

enum {
	WORD = 8,
	PAIR = 2 * WORD,
	MAX_CODE_SIZE = 16 << 10,
	ANY_USE = GO_LOADS | GO_STORES | GO_POINTS
};

/* Appends a function's uses of variables: those of these kinds, and of that size unless it is 0. */
static GArray *add_uses(GArray *addresses, const GoSearch *search, GoCodeKind kind, unsigned uses,
                        size_t size)
{
	GoCode code = search->code[kind];
	g_autofree uint8_t *bytes = g_malloc(MAX_CODE_SIZE);
	size_t length = elf_image_read_loaded(search->image, code.start, bytes,
	                                      MIN(code.size, MAX_CODE_SIZE));
	GoSample sample = { cursor_over(bytes, length), code.start };

	for (GoAccess access; search->arch->next_access(&sample, &access);)
		if (access.use & uses && (!size || access.size == size))
			g_array_append_val(addresses, access.address);
	return addresses;
}

static GArray *uses_in(const GoSearch *search, GoCodeKind kind, unsigned uses, size_t size)
{
	return add_uses(g_array_new(FALSE, FALSE, sizeof(uint64_t)), search, kind, uses, size);
}

static uint64_t nth(const GArray *addresses, size_t index)
{
	return index < addresses->len ? g_array_index(addresses, uint64_t, index) : 0;
}

static bool has(const GArray *addresses, uint64_t address)
{
	for (guint i = 0; i < addresses->len; i++)
		if (nth(addresses, i) == address)
			return true;
	return false;
}

/* The first of `these` that is among `those`, or 0. It takes over both. */
static uint64_t first_shared(GArray *these, GArray *those)
{
	uint64_t found = 0;

	for (guint i = 0; !found && i < these->len; i++)
		found = has(those, nth(these, i)) ? nth(these, i) : 0;
	g_array_unref(these);
	g_array_unref(those);
	return found;
}

/* The first of these functions is compiled into the second, unless inlining is off. */
void go_variables_find_list(const GoSearch *search, uint64_t *length, uint64_t *list)
{
	g_autoptr(GArray) loads =
		uses_in(search, search->code[GO_GET_LIST].size ? GO_GET_LIST : GO_VISIT_LIST,
	                GO_LOADS, WORD);

	if (loads->len < 2)
		return;
	*length = nth(loads, 0);
	*list = nth(loads, 1);
}

/* It decides the distance to the next sample, and GODEBUG can set it. */
static uint64_t find_rate(const GoSearch *search)
{
	GArray *loads = uses_in(search, GO_SAMPLE_OBJECT, GO_LOADS, WORD);
	GArray *stores = uses_in(search, GO_READ_SETTINGS, GO_STORES, WORD);

	return first_shared(add_uses(loads, search, GO_DRAW_DISTANCE, GO_LOADS, WORD),
	                    add_uses(stores, search, GO_READ_SETTING_LIST, GO_STORES, WORD));
}

/* With inlining off, a method is given its address. */
static uint64_t find_cycle(const GoSearch *search)
{
	return first_shared(uses_in(search, GO_COUNT_FREE, GO_LOADS, sizeof(uint32_t)),
	                    uses_in(search, GO_COUNT_OBJECT, GO_LOADS, sizeof(uint32_t)))
	               ?: first_shared(uses_in(search, GO_COUNT_FREE, GO_POINTS, 0),
	                               uses_in(search, GO_COUNT_OBJECT, GO_POINTS, 0));
}

/* The end of marking first stores the second size. Its beginning stores the first, perhaps in a
 * pair. */
static uint64_t find_sizes(const GoSearch *search)
{
	g_autoptr(GArray) at_end = uses_in(search, GO_END_MARKING, GO_STORES, WORD);
	g_autoptr(GArray) words = uses_in(search, GO_BEGIN_MARKING, GO_STORES, WORD);
	g_autoptr(GArray) pairs = uses_in(search, GO_BEGIN_MARKING, GO_STORES, PAIR);
	uint64_t sizes = nth(at_end, 0) - WORD;

	return has(words, sizes) || has(pairs, sizes - WORD) ? sizes : 0;
}

/* The first that a function uses, or `caller` if it was compiled into that. */
static uint64_t find_first(const GoSearch *search, GoCodeKind kind, GoCodeKind caller,
                           GoCodeKind witness)
{
	GArray *uses = uses_in(search, search->code[kind].size ? kind : caller, ANY_USE, 0);

	return first_shared(g_array_set_size(uses, MIN(uses->len, 1)),
	                    uses_in(search, witness, ANY_USE, 0));
}

GoHeapVariables go_variables_find_heap(const GoSearch *search)
{
	GoHeapVariables found = {
		.buckets = first_shared(uses_in(search, GO_PUBLISH, ANY_USE, 0),
		                        uses_in(search, GO_FIND_BUCKET, ANY_USE, 0)),
		.rate = find_rate(search),
		.cycle = find_cycle(search),
		.sweepers = find_first(search, GO_ASK_SWEEP, GO_TAKE_SPAN, GO_SWEEP_SPAN),
		.phase = find_first(search, GO_SET_PHASE, GO_END_MARKING, GO_BEGIN_SWEEP),
		.sizes = find_sizes(search),
	};

	return found.rate && found.cycle ? found : (GoHeapVariables){ 0 };
}

/* A stack adds once to a spot's costs, however often it passes through it. */
#include "converter/annotate/spots.h"

#include <string.h>

#include "converter/wording/names.h"

typedef struct {
	uint32_t parent; /* 0 for a function */
	FunctionId function;
	StringId file;
	uint32_t line;
	uint64_t address;
} Key;

typedef struct {
	Spot spot;
	StackId last_in_total; /* the stack that was added last */
	StackId last_in_self;
} Tally;

typedef struct {
	const Profile *profile;
	const Names *names;
	FunctionId *same; /* by FunctionId: the first that is one function with it; 0 if unwanted */
	Interner keys;
	Spots spots;

	/* Of the stack that is being added. */
	StackId stack;
	int64_t value;
	GArray *open; /* of spots' numbers: the lines that the next inlined frame would be below */
} Walk;

/* A runtime's function is the same under any build of that runtime. */
static FunctionId *find_same_functions(const Profile *profile, const bool *wanted)
{
	FunctionId *same = g_new0(FunctionId, profile->functions.count + 1);
	g_autofree FunctionId *first = g_new0(FunctionId, profile->functions.count + 1);
	g_auto(Interner) seen;
	bool is_new;

	interner_init(&seen, sizeof(Function));
	for (FunctionId id = 1; id <= profile->functions.count; id++) {
		Function function = profile_function(profile, id);

		if (!wanted[id])
			continue;
		if (profile_module(profile, function.module)->kind == MODULE_INTERPRETED)
			function.module = 0;
		uint32_t number = interner_add(&seen, &function, &is_new);

		same[id] = first[number] = is_new ? id : first[number];
	}
	return same;
}

static Tally *tally_at(const Walk *walk, uint32_t number)
{
	return walk->spots.all->pdata[number - 1];
}

static void adopt(GPtrArray **children, Spot *child)
{
	if (!*children)
		*children = g_ptr_array_new();
	g_ptr_array_add(*children, child);
}

static void add_once(const Walk *walk, int64_t *sum, StackId *last)
{
	*sum += *last != walk->stack ? walk->value : 0;
	*last = walk->stack;
}

static uint32_t count(Walk *walk, Key key, bool is_self)
{
	bool is_new;
	uint32_t number = interner_add(&walk->keys, &key, &is_new);

	if (is_new) {
		Tally *new = g_new0(Tally, 1);
		Spot *parent = key.parent ? &tally_at(walk, key.parent)->spot : NULL;

		new->spot = (Spot){ key.function, key.file, key.line, .address = key.address };
		g_ptr_array_add(walk->spots.all, new);
		adopt(!parent       ? &walk->spots.functions
		      : key.address ? &parent->addresses
		                    : &parent->lines,
		      &new->spot);
	}
	Tally *tally = tally_at(walk, number);

	if (is_self)
		add_once(walk, &tally->spot.cost.self, &tally->last_in_self);
	add_once(walk, &tally->spot.cost.total, &tally->last_in_total);
	return number;
}

static bool is_in_stack(const Walk *walk, Key key)
{
	uint32_t number = interner_find(&walk->keys, &key);

	return number && tally_at(walk, number)->last_in_total == walk->stack;
}

static void count_address(Walk *walk, Key key, bool is_self, bool is_recursive)
{
	bool may_overlap = is_recursive && !is_in_stack(walk, key);
	Spot *spot = &tally_at(walk, count(walk, key, is_self))->spot;

	for (int distance = 1; may_overlap && distance < MAX_STEP_SIZE; distance++) {
		key.address++;
		if (!is_in_stack(walk, key))
			continue;
		spot->overlaps = spot->overlaps ?: g_new0(int64_t, MAX_STEP_SIZE);
		spot->overlaps[distance] += walk->value;
		break;
	}
}

/* --hide can leave an inlined frame below one that it was not inlined into. */
static bool is_inlined_into(Frame frame, Frame before)
{
	return frame.flags & FRAME_INLINED && frame.address == before.address;
}

static void add_frame(Walk *walk, Frame frame, bool is_leaf, bool is_at_leaf)
{
	FunctionId function = walk->same[frame.function];
	Key line = { 0, function ?: frame.function,
		     names_file_of(walk->names, walk->profile, frame), frame.line, 0 };

	for (guint i = 0; i < walk->open->len; i++) {
		line.parent = g_array_index(walk->open, uint32_t, i);
		g_array_index(walk->open, uint32_t, i) = count(walk, line, is_leaf);
	}
	if (!function)
		return;
	Key whole = { 0, function, walk->names->files[frame.function], 0, 0 };
	bool is_recursive = is_in_stack(walk, whole);

	line.parent = count(walk, whole, is_leaf);
	g_array_append_vals(walk->open, &(uint32_t){ count(walk, line, is_leaf) }, 1);
	if (frame.address && frame.kind <= FRAME_KERNEL)
		count_address(walk, (Key){ line.parent, function, 0, 0, frame.address }, is_at_leaf,
		              is_recursive);
}

static void add_stack(Walk *walk, const GArray *ids)
{
	const FrameId *frames = (const FrameId *)ids->data;

	for (guint first = 0, end; first < ids->len; first = end) {
		Frame outer = profile_frame(walk->profile, frames[first]);

		for (end = first + 1;
		     end < ids->len &&
		     is_inlined_into(profile_frame(walk->profile, frames[end]), outer);)
			end++;
		g_array_set_size(walk->open, 0);
		for (guint i = first; i < end; i++)
			add_frame(walk, profile_frame(walk->profile, frames[i]), i + 1 == ids->len,
			          end == ids->len);
	}
}

static int compare_lines(const void *left, const void *right, void *profile)
{
	const Spot *a = *(Spot *const *)left, *b = *(Spot *const *)right;

	return strcmp(profile_string(profile, a->file), profile_string(profile, b->file))
	               ?: (a->line > b->line) - (a->line < b->line);
}

static int compare_addresses(const void *left, const void *right)
{
	const Spot *a = *(Spot *const *)left, *b = *(Spot *const *)right;

	return (a->address > b->address) - (a->address < b->address);
}

static void tally_free(void *tally)
{
	Spot *spot = &((Tally *)tally)->spot;

	g_clear_pointer(&spot->lines, g_ptr_array_unref);
	g_clear_pointer(&spot->addresses, g_ptr_array_unref);
	g_free(spot->overlaps);
	g_free(tally);
}

Spots spots_find(const Profile *profile, MetricId metric, const bool *wanted)
{
	g_autoptr(Names) names = names_new(profile);
	g_autofree FunctionId *same = find_same_functions(profile, wanted);
	g_autofree int64_t *values = g_new0(int64_t, profile->stacks.count + 1);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	Walk walk = { profile, names, same,
		      .spots = { g_ptr_array_new(), g_ptr_array_new_with_free_func(tally_free) },
		      .open = open };

	for (SampleId id = 1; id <= profile->samples.count; id++)
		values[profile_sample(profile, id).stack] += profile_value(profile, id, metric);
	interner_init(&walk.keys, sizeof(Key));
	for (walk.stack = 1; walk.stack <= profile->stacks.count; walk.stack++) {
		if (!(walk.value = values[walk.stack]))
			continue;
		profile_list_frames(profile, walk.stack, frames);
		add_stack(&walk, frames);
	}
	interner_clear(&walk.keys);
	for (guint i = 0; i < walk.spots.all->len; i++) {
		const Spot *spot = walk.spots.all->pdata[i];

		if (spot->lines)
			g_ptr_array_sort_with_data(spot->lines, compare_lines, (void *)profile);
		if (spot->addresses)
			g_ptr_array_sort(spot->addresses, compare_addresses);
	}
	return walk.spots;
}

void spots_clear(Spots *spots)
{
	g_clear_pointer(&spots->functions, g_ptr_array_unref);
	g_clear_pointer(&spots->all, g_ptr_array_unref);
}

#include "converter/transform/interpreter_frames.h"

#include <string.h>

#include "converter/profile/rewrite.h"
#include "converter/profile/wait_state.h"
#include "converter/runtime/runtimes.h"

typedef struct {
	bool has_interpreted_frame;
	bool needs_folding; /* a sample with such a frame ends here, or further in */
	uint8_t marked;     /* the ChoreKinds that `folded` has a mark of */
	StackId folded;
	const Chore *lock;    /* if the last frames are those that take it */
	ModuleId lock_module; /* of the code that its interpreter runs */
} StackFacts;

static const Module *leaf_module(const Profile *profile, StackId stack)
{
	Frame frame = profile_frame(profile, profile_stack(profile, stack).frame);

	return profile_module(profile, profile_function(profile, frame.function).module);
}

/* A module of interpreted code has its interpreter's path. Gives those modules by path. */
static GHashTable *find_interpreters(const Profile *profile)
{
	GHashTable *paths = g_hash_table_new(NULL, NULL);

	for (ModuleId id = 1; id < profile->modules->len; id++)
		if (profile_module(profile, id)->kind == MODULE_INTERPRETED)
			g_hash_table_insert(paths,
			                    GUINT_TO_POINTER(profile_module(profile, id)->path),
			                    GUINT_TO_POINTER(id));
	return paths;
}

static StackFacts *find_stacks_to_fold(const Profile *profile)
{
	StackFacts *facts = g_new0(StackFacts, profile->stacks.count + 1);

	for (StackId id = 1; id <= profile->stacks.count; id++)
		facts[id].has_interpreted_frame =
			facts[profile_stack(profile, id).parent].has_interpreted_frame ||
			leaf_module(profile, id)->kind == MODULE_INTERPRETED;
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);

		facts[sample.stack].needs_folding = facts[sample.stack].has_interpreted_frame;
		facts[sample.waker].needs_folding = facts[sample.waker].has_interpreted_frame;
	}
	for (StackId id = profile->stacks.count; id > 0; id--)
		facts[profile_stack(profile, id).parent].needs_folding |= facts[id].needs_folding;
	return facts;
}

static bool move_to_folded_stack(G_GNUC_UNUSED Profile *profile, Sample *sample, void *context)
{
	const StackFacts *facts = context;

	if (facts[sample->stack].has_interpreted_frame)
		sample->stack = facts[sample->stack].folded;
	if (facts[sample->waker].has_interpreted_frame)
		sample->waker = facts[sample->waker].folded;
	return true;
}

/* The same frame as the agent's. `interpreted` is the module of the interpreted code. */
static void add_mark(Profile *profile, StackFacts *facts, const Chore *chore, ModuleId interpreted)
{
	if (facts->marked & chore->kind)
		return;
	Function function = { .name = profile_add_string(profile, chore->mark),
		              .module = interpreted };
	Frame frame = { .function = profile_add_function(profile, function),
		        .kind = FRAME_INTERPRETED };

	facts->marked |= chore->kind;
	facts->folded =
		profile_add_stack(profile, facts->folded, profile_add_frame(profile, frame));
}

static bool waits_for_condition(const char *name)
{
	return strstr(name, "pthread_cond_wait") || strstr(name, "pthread_cond_timedwait");
}

static bool has_caller(const Profile *profile, StackNode node)
{
	return node.parent && !stack_ends_in_waker_mark(profile, node.parent);
}

/* `facts` begin as the parent's. */
static void fold_frame(Profile *profile, GHashTable *interpreters, StackNode node,
                       StackFacts *facts)
{
	Function function = profile_function(profile, profile_frame(profile, node.frame).function);
	const Module *module = profile_module(profile, function.module);
	ModuleId interpreted =
		GPOINTER_TO_UINT(g_hash_table_lookup(interpreters, GUINT_TO_POINTER(module->path)));
	const char *name = profile_string(profile, function.name);
	const Chore *mark =
		module->kind == MODULE_INTERPRETED ? runtimes_chore_marked_by(name) : NULL;

	if (mark) {
		add_mark(profile, facts, mark, function.module);
	} else if (has_caller(profile, node) && interpreted && module->kind == MODULE_FILE) {
		const Chore *chore = runtimes_chore_done_by(name);

		if (chore && chore->kind == CHORE_LOCK) {
			facts->lock = chore;
			facts->lock_module = interpreted;
		} else if (chore) {
			add_mark(profile, facts, chore, interpreted);
		}
	} else {
		if (facts->lock && waits_for_condition(name))
			add_mark(profile, facts, facts->lock, facts->lock_module);
		facts->lock = NULL;
		facts->folded = profile_add_stack(profile, facts->folded, node.frame);
	}
}

void interpreter_frames_fold(Profile *profile)
{
	g_autoptr(GHashTable) interpreters = find_interpreters(profile);
	uint32_t stack_count = profile->stacks.count;

	if (!g_hash_table_size(interpreters))
		return;
	g_autofree StackFacts *facts = find_stacks_to_fold(profile);
	for (StackId id = 1; id <= stack_count; id++) {
		StackNode node = profile_stack(profile, id);

		if (!facts[id].needs_folding)
			continue;
		facts[id].folded = facts[node.parent].folded;
		facts[id].marked = facts[node.parent].marked;
		facts[id].lock = facts[node.parent].lock;
		facts[id].lock_module = facts[node.parent].lock_module;
		fold_frame(profile, interpreters, node, &facts[id]);
	}
	profile_rewrite_samples(profile, move_to_folded_stack, facts);
}

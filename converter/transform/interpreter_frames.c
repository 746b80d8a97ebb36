#include "converter/transform/interpreter_frames.h"

#include "converter/profile/rewrite.h"

typedef struct {
	bool has_interpreted_frame;
	bool needs_folding; /* a sample with such a frame ends here, or further in */
	StackId folded;
} StackFacts;

static const Module *leaf_module(const Profile *profile, StackId stack)
{
	Frame frame = profile_frame(profile, profile_stack(profile, stack).frame);

	return profile_module(profile, profile_function(profile, frame.function).module);
}

/* A module of interpreted code has its interpreter's path. Gives those paths, as a set. */
static GHashTable *find_interpreters(const Profile *profile)
{
	GHashTable *paths = g_hash_table_new(NULL, NULL);

	for (ModuleId id = 1; id < profile->modules->len; id++)
		if (profile_module(profile, id)->kind == MODULE_INTERPRETED)
			g_hash_table_add(paths,
			                 GUINT_TO_POINTER(profile_module(profile, id)->path));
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
		StackFacts *sampled = &facts[profile_sample(profile, id).stack];

		sampled->needs_folding = sampled->has_interpreted_frame;
	}
	for (StackId id = profile->stacks.count; id > 0; id--)
		facts[profile_stack(profile, id).parent].needs_folding |= facts[id].needs_folding;
	return facts;
}

static bool move_to_folded_stack(G_GNUC_UNUSED Profile *profile, Sample *sample, void *context)
{
	const StackFacts *facts = (const StackFacts *)context + sample->stack;

	if (facts->has_interpreted_frame)
		sample->stack = facts->folded;
	return true;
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
		const Module *module = leaf_module(profile, id);

		if (!facts[id].needs_folding)
			continue;
		facts[id].folded = facts[node.parent].folded;
		if (!node.parent || module->kind != MODULE_FILE ||
		    !g_hash_table_contains(interpreters, GUINT_TO_POINTER(module->path)))
			facts[id].folded = profile_add_stack(profile, facts[id].folded, node.frame);
	}
	profile_rewrite_samples(profile, move_to_folded_stack, facts);
}

#include "converter/diff/match.h"

#include <string.h>

#include "converter/profile/rewrite.h"
#include "converter/wording/names.h"

#define NAMELESS_NAME "[code without names]"
/* Numbers and hashes that compilers append to a name, and that change from build to build. */
#define BUILD_SUFFIX "(\\.(llvm|isra|constprop|part|lto_priv|__uniq)\\.\\d++|::h[0-9a-f]{16})"

/* Each round pairs what the rounds before it left, and asks for less. */
typedef enum { SAME_PATH, SAME_FILE, SAME_MODULE, SAME_NAME, SAME_STEM, ROUND_COUNT } Round;

/* What the outputs show as one function. Texts belong to the profile. */
typedef struct {
	FunctionId id;
	Function function;
	const char *name;
	const char *file;
	const Module *module;
	const char *module_name;
	FunctionId match;
} Candidate;

typedef struct {
	GArray *candidates;
	uint32_t *numbers; /* by FunctionId; count from 1 */
} Side;

static int compare_positions(const void *left, const void *right)
{
	const Function *a = &(*(Candidate *const *)left)->function;
	const Function *b = &(*(Candidate *const *)right)->function;

	return (a->start_line > b->start_line) - (a->start_line < b->start_line)
	               ?: (a->discriminator > b->discriminator) -
	                          (a->discriminator < b->discriminator);
}

static Side list_candidates(const Profile *profile)
{
	g_autoptr(Names) names = names_new(profile);
	g_auto(Interner) shown;
	Side side = { g_array_new(FALSE, FALSE, sizeof(Candidate)),
		      g_new0(uint32_t, profile->functions.count + 1) };

	interner_init(&shown, 2 * sizeof(char *));
	for (FunctionId id = 1; id <= profile->functions.count; id++) {
		Function function = profile_function(profile, id);
		bool added;

		if (!names->functions[id].plain)
			continue;
		Candidate candidate = {
			.id = id,
			.function = function,
			.name = profile_string(profile, function.name),
			.file = profile_string(profile, names->files[id]),
			.module = profile_module(profile, function.module),
			.module_name = profile_module_name(profile, function.module),
		};
		const char *key[] = { names->functions[id].distinct,
			              names_add(names, candidate.module_name) };
		side.numbers[id] = interner_add(&shown, key, &added);
		if (added)
			g_array_append_val(side.candidates, candidate);
	}
	return side;
}

static void side_clear(Side *side)
{
	g_array_unref(side->candidates);
	g_free(side->numbers);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

static char *key_of(const Candidate *candidate, Round round, const GRegex *build_suffix)
{
	if (round == SAME_STEM)
		return g_regex_replace_literal(build_suffix, candidate->name, -1, 0, "", 0, NULL);

	const char *module = round == SAME_NAME ? "" : candidate->module_name;
	const char *file = round == SAME_PATH ? candidate->file : names_base(candidate->file);
	const char *version = strstr(module, ".so.");
	/* app-old and app-new are one program, and libz.so.1.2 and libz.so.1.3 one library. */
	size_t module_size = version ? (size_t)(version - module) : strlen(module);
	if (round > SAME_PATH && candidate->module->is_executable)
		module_size = 0;
	return g_strdup_printf("%s\n%.*s\n%s", candidate->name, (int)module_size, module,
	                       round <= SAME_FILE ? file : "");
}

/* The candidates without a match, as a GPtrArray for each key. */
static GHashTable *group_unmatched(const Side *side, Round round, const GRegex *build_suffix)
{
	GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
	                                           (GDestroyNotify)g_ptr_array_unref);

	for (guint i = 0; i < side->candidates->len; i++) {
		Candidate *candidate = &g_array_index(side->candidates, Candidate, i);
		g_autofree char *key =
			candidate->match ? NULL : key_of(candidate, round, build_suffix);

		if (!key)
			continue;
		GPtrArray *group = g_hash_table_lookup(groups, key);
		if (!group) {
			group = g_ptr_array_new();
			g_hash_table_insert(groups, g_steal_pointer(&key), group);
		}
		g_ptr_array_add(group, candidate);
	}
	return groups;
}

static bool are_known_to_differ(const Candidate *a, const Candidate *b)
{
	if (*a->file && *b->file && !g_str_equal(names_base(a->file), names_base(b->file)))
		return true;
	return a->module->kind != MODULE_UNKNOWN && b->module->kind != MODULE_UNKNOWN &&
	       a->module->kind != b->module->kind;
}

static void pair(Candidate *a, Candidate *b)
{
	if (are_known_to_differ(a, b))
		return;
	a->match = b->id;
	b->match = a->id;
}

/* Namesakes keep their order when code moves. If one side has fewer, only the place can tell. */
static void pair_groups(GPtrArray *before, GPtrArray *after)
{
	g_ptr_array_sort(before, compare_positions);
	g_ptr_array_sort(after, compare_positions);
	for (guint i = 0, j = 0; i < before->len && j < after->len;) {
		int order = before->len == after->len
		                    ? 0
		                    : compare_positions(&before->pdata[i], &after->pdata[j]);

		if (!order)
			pair(before->pdata[i], after->pdata[j]);
		i += order <= 0;
		j += order >= 0;
	}
}

FunctionId *diff_match_functions(const Profile *before, const Profile *after)
{
	g_auto(Side) old = list_candidates(before);
	g_auto(Side) new = list_candidates(after);
	g_autoptr(GRegex) build_suffix = g_regex_new(BUILD_SUFFIX, G_REGEX_RAW, 0, NULL);
	FunctionId *matches = g_new0(FunctionId, before->functions.count + 1);

	for (Round round = 0; round < ROUND_COUNT; round++) {
		g_autoptr(GHashTable) old_groups = group_unmatched(&old, round, build_suffix);
		g_autoptr(GHashTable) new_groups = group_unmatched(&new, round, build_suffix);
		GHashTableIter groups;
		void *key, *group;

		g_hash_table_iter_init(&groups, old_groups);
		while (g_hash_table_iter_next(&groups, &key, &group))
			if (g_hash_table_contains(new_groups, key))
				pair_groups(group, g_hash_table_lookup(new_groups, key));
	}
	for (FunctionId id = 1; id <= before->functions.count; id++)
		if (old.numbers[id])
			matches[id] =
				g_array_index(old.candidates, Candidate, old.numbers[id] - 1).match;
	return matches;
}

static const char *build_of(const Profile *profile, ModuleId id)
{
	const Module *module = profile_module(profile, id);

	return profile_string(profile, module->build_id ?: module->path);
}

static void gather_frame(Profile *profile, FrameId id, GArray *replacement, void *other_builds)
{
	Frame frame = profile_frame(profile, id);
	Function gathered = { .module = profile_function(profile, frame.function).module };

	if ((frame.flags & FRAME_NAMELESS) &&
	    !g_hash_table_contains(other_builds, build_of(profile, gathered.module))) {
		gathered.name = profile_add_string(profile, NAMELESS_NAME);
		frame.function = profile_add_function(profile, gathered);
		id = profile_add_frame(profile, frame);
	}
	g_array_append_val(replacement, id);
}

void diff_gather_nameless(Profile *profile, const Profile *other)
{
	g_autoptr(GHashTable) builds = g_hash_table_new(g_str_hash, g_str_equal);

	for (ModuleId id = 0; id < other->modules->len; id++)
		g_hash_table_add(builds, (char *)build_of(other, id));
	profile_rewrite_frames(profile, gather_frame, builds);
}

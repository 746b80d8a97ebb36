#include "converter/profile/unread_code.h"

#include <fnmatch.h>

#include "common/trace/special_frames.h"
#include "converter/runtime/runtimes.h"

typedef uint16_t RuntimeSet; /* a bit for each row */

G_STATIC_ASSERT(MAX_KNOWN_RUNTIMES <= sizeof(RuntimeSet) * CHAR_BIT);

typedef struct {
	RuntimeSet runtimes;
	bool has_nameless_generated_code;
	bool has_program_function; /* a named one, that was interpreted or generated */
} StackFacts;

/* No pattern begins with a wildcard, and nearly all names differ at once. */
static bool matches_any(const char *const *patterns, const char *name)
{
	for (size_t i = 0; i < MAX_RUNTIME_PATTERNS && patterns[i]; i++)
		if (*name == *patterns[i] && fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

bool unread_runtime_has_file(const KnownRuntime *runtime, const char *file_name)
{
	return matches_any(runtime->files, file_name);
}

static RuntimeSet runtimes_named(const char *file, const char *function)
{
	RuntimeSet set = 0;

	for (size_t i = 0; i < known_runtime_count; i++)
		if (matches_any(known_runtimes[i]->files, file) ||
		    matches_any(known_runtimes[i]->functions, function))
			set |= 1 << i;
	return set;
}

static RuntimeSet *find_runtimes_of_functions(const Profile *profile)
{
	RuntimeSet *sets = g_new0(RuntimeSet, profile->functions.count + 1);

	for (FunctionId id = 1; id <= profile->functions.count; id++) {
		Function function = profile_function(profile, id);
		bool is_file = profile_module(profile, function.module)->kind == MODULE_FILE;

		sets[id] =
			runtimes_named(is_file ? profile_module_name(profile, function.module) : "",
		                       profile_string(profile, function.name));
	}
	return sets;
}

static StackFacts *find_stack_facts(const Profile *profile)
{
	g_autofree RuntimeSet *of_functions = find_runtimes_of_functions(profile);
	StackFacts *facts = g_new0(StackFacts, profile->stacks.count + 1);

	for (StackId id = 1; id <= profile->stacks.count; id++) {
		StackNode node = profile_stack(profile, id);
		Frame frame = profile_frame(profile, node.frame);
		Function function = profile_function(profile, frame.function);

		facts[id] = facts[node.parent];
		facts[id].runtimes |= of_functions[frame.function];
		if (g_str_equal(profile_string(profile, function.name), JIT_FRAME_NAME) ||
		    (frame.kind == FRAME_JIT && frame.flags & FRAME_NAMELESS))
			facts[id].has_nameless_generated_code = true;
		else if (frame.kind == FRAME_JIT || frame.kind == FRAME_INTERPRETED)
			facts[id].has_program_function = true;
	}
	return facts;
}

/* By ThreadId. A walk can end in generated code, so the process's name and other stacks count. */
static RuntimeSet *find_runtimes_of_processes(const Profile *profile, const StackFacts *facts)
{
	g_autofree RuntimeSet *by_process = g_new0(RuntimeSet, profile->threads.count + 1);
	g_autofree uint32_t *process_of = g_new(uint32_t, profile->threads.count + 1);
	g_auto(Interner) processes;
	RuntimeSet *sets = g_new0(RuntimeSet, profile->threads.count + 1);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);

		sets[sample.thread] |= facts[sample.stack].runtimes;
	}
	interner_init(&processes, 2 * sizeof(uint32_t));
	for (ThreadId id = 1; id <= profile->threads.count; id++) {
		Thread thread = profile_thread(profile, id);

		process_of[id] =
			interner_add(&processes, (uint32_t[]){ thread.pid, thread.host }, NULL);
		by_process[process_of[id]] |=
			sets[id] | runtimes_named(profile_string(profile, thread.process_name), "");
	}
	for (ThreadId id = 1; id <= profile->threads.count; id++)
		sets[id] = by_process[process_of[id]];
	return sets;
}

static bool hides_functions(size_t row, StackFacts stack, RuntimeSet of_process)
{
	if (known_runtimes[row]->interprets && stack.runtimes >> row & 1 &&
	    !stack.has_program_function)
		return true;
	return known_runtimes[row]->compiles && stack.has_nameless_generated_code &&
	       (!known_runtimes[row]->name || of_process >> row & 1);
}

GArray *unread_code_find(const Profile *profile, const int64_t *weights)
{
	g_autofree StackFacts *facts = find_stack_facts(profile);
	g_autofree RuntimeSet *of_processes = find_runtimes_of_processes(profile, facts);
	GArray *found = g_array_new(FALSE, FALSE, sizeof(UnreadCode));
	uint64_t samples[MAX_KNOWN_RUNTIMES] = { 0 };

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);

		for (size_t row = 0; row < known_runtime_count; row++) {
			if (hides_functions(row, facts[sample.stack],
			                    of_processes[sample.thread])) {
				samples[row] += weights[id];
				break;
			}
		}
	}
	for (size_t row = 0; row < known_runtime_count; row++)
		if (samples[row])
			g_array_append_vals(found,
			                    &(UnreadCode){ known_runtimes[row], samples[row] }, 1);
	return found;
}

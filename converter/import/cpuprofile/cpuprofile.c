/* Imports V8's .cpuprofile, bare or as the inspector answers Profiler.stop. */
#include <stdlib.h>

#include "converter/import/importer.h"
#include "converter/import/shared/remarks.h"
#include "converter/import/shared/v8/samples.h"

/* --cpu-prof writes CPU.DATE.TIME.PID.WORKER.SEQUENCE.cpuprofile, where worker 0 is the main
 * thread. */
#define NODE_FILE_NAME "^CPU\\.\\d{8}\\.\\d{6}\\.(\\d{1,9})\\.(\\d{1,9})\\.\\d+\\.cpuprofile"

/* Above any that Linux gives. Stalls are found only in threads that have one. */
enum { FIRST_MADE_UP_TID = 1000 * 1000 * 1000 };

/* The content does not say whose it is. */
static ThreadId add_thread(Profile *profile, const Input *input)
{
	g_autofree char *base = g_path_get_basename(input->name);
	g_auto(GStrv) parts = g_regex_split_simple(NODE_FILE_NAME, base, G_REGEX_RAW, 0);
	Thread thread = { .tid = FIRST_MADE_UP_TID + profile->threads.count };

	if (g_strv_length(parts) < 3) {
		thread.name = profile_add_string(profile, base);
		return profile_add_thread(profile, thread);
	}
	bool is_main = g_str_equal(parts[2], "0");
	g_autofree char *name = is_main ? g_strdup("main") : g_strconcat("worker ", parts[2], NULL);

	thread.pid = strtoul(parts[1], NULL, 10);
	thread.tid = is_main ? thread.pid : thread.tid;
	thread.process_name = profile_add_string(profile, "node");
	thread.name = profile_add_string(profile, name);
	if (is_main)
		profile_add_extent(profile, EXTENT_WHOLE_RUN);
	return profile_add_thread(profile, thread);
}

static bool read_cpuprofile(Input *input, Profile *profile, GError **error)
{
	g_autoptr(JsonReader) json = json_reader_new(&input->source);
	g_autoptr(GError) problem = NULL;
	V8Reader reader = { json, .profile = profile };
	V8Target target = { input, profile, .thread = add_thread(profile, input) };
	uint64_t kept = 0;

	while (json_next_document(json)) {
		g_autoptr(V8Profile) v8 = v8_profile_new();

		json_for_each_key (json, key)
			v8_profile_read_member(v8, &reader, key);
		if (!json_check(json, &problem) && problem->code != ERROR_CORRUPT)
			break;
		/* Times come last. Without them, the counts tell more than a part of the samples.
		 */
		if (problem && !v8->timed_samples && v8_profile_hits(v8))
			g_array_set_size(v8->samples, 0);
		if (!v8_samples_observe(v8, &target, error))
			return false;
		kept += v8->samples->len ?: v8_profile_hits(v8);
	}
	if (!problem)
		json_check(json, &problem);
	v8_samples_remark(&target);
	return remark_on_end(profile, problem, kept, "samples", error);
}

const Importer cpuprofile_importer = {
	.name = "V8 .cpuprofile",
	.json_paths = (const char *const[]){ "nodes[].callFrame", "profile.nodes[].callFrame",
	                                     "result.profile.nodes[].callFrame",
	                                     "head.functionName", NULL },
	.read_file = read_cpuprofile,
};

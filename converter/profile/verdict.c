#include "converter/profile/verdict.h"

#include "common/base/log.h"
#include "common/base/units.h"

/* The thresholds of --strict, in percent. docs/commands.md states them. */
enum { MOST_LOST = 1, MOST_TRUNCATED = 5, MOST_NAMELESS = 5, MOST_UNREAD = 5 };

/* The short report mentions only so many of each kind, and only shares above this percentage. */
enum { MOST_MENTIONS = 3, WORTH_MENTIONING = 1 };

static bool is_damage(const Gap *gap)
{
	return gap->kind == GAP_DAMAGE || gap->kind == GAP_MISSING || gap->kind == GAP_CUT_SHORT ||
	       gap->kind == GAP_UNDECLARED;
}

static void check_share(GPtrArray *faults, uint64_t part, uint64_t total, unsigned most,
                        const char *what)
{
	if (share_exceeds(part, total, most))
		g_ptr_array_add(faults,
		                g_strdup_printf("%s of %s (the limit is %u%%)",
		                                format_share(part, total).text, what, most));
}

/* As a share of `wall`, so that a busy program's few waits cannot fail it. */
static void check_waits(GPtrArray *faults, const Assessment *assessment)
{
	const double *ends_ns = assessment->profile->quality.wait_ends_ns;
	double wall_ns = (double)assessment->ticks * (double)assessment->profile->period_ns,
	       cut_ns = 0;
	Truncation most = { .end = STACK_TOO_DEEP };

	for (StackEnd end = 0; end < STACK_END_COUNT; end++) {
		wall_ns += ends_ns[end];
		if (end < STACK_TOO_DEEP)
			continue;
		cut_ns += ends_ns[end];
		most.end = ends_ns[end] > ends_ns[most.end] ? end : most.end;
	}
	if (cut_ns <= 0)
		return;
	g_autofree char *what =
		g_strconcat("the time is in waits whose stacks are truncated, mostly because ",
	                    explain_truncation(&most).cause, NULL);

	check_share(faults, (uint64_t)(cut_ns / wall_ns * 1e6), 1000000, MOST_TRUNCATED, what);
}

static bool is_of_heap(const Profile *profile, StringId name)
{
	MetricId id =
		name ? profile_find_metric(profile, profile_string(profile, name)) : NO_METRIC;

	return id != NO_METRIC && profile_metric_is_heap(profile, id);
}

/* An output may hold every metric, and not only the one that the figures are of. */
static void check_other_metrics(GPtrArray *faults, const Profile *profile)
{
	g_autoptr(GArray) others = quality_unjudged_stacks(&profile->quality);

	for (guint i = 0; i < others->len; i++) {
		MetricStacks other = g_array_index(others, MetricStacks, i);

		/* A heap is a profile of its own, which is judged when it is shown. */
		if (is_of_heap(profile, other.metric))
			continue;
		g_autofree char *what =
			g_strdup_printf("the stacks of '%s' are truncated",
		                        other.metric ? profile_string(profile, other.metric)
		                                     : metric_standard_name(METRIC_SAMPLES).name);

		check_share(faults, other.truncated, other.stacks, MOST_TRUNCATED, what);
	}
}

char **verdict_faults(const Assessment *assessment)
{
	const Quality *quality = &assessment->profile->quality;
	GPtrArray *faults = g_ptr_array_new();
	bool damaged = false;

	for (guint i = 0; i < quality->gaps->len; i++)
		damaged |= is_damage(&g_array_index(quality->gaps, Gap, i));
	if (!assessment->profile->samples.count)
		g_ptr_array_add(faults, g_strdup("the profile is empty"));
	if (damaged)
		g_ptr_array_add(faults, g_strdup("the input is damaged or incomplete"));
	check_share(faults, quality->lost, assessment->taken, MOST_LOST, "samples were lost");
	check_share(faults, assessment->truncated, assessment->stacks, MOST_TRUNCATED,
	            "stacks are truncated");
	check_waits(faults, assessment);
	check_other_metrics(faults, assessment->profile);
	check_share(faults, assessment->nameless, assessment->samples, MOST_NAMELESS,
	            "samples end in a function with no name");
	for (guint i = 0; i < assessment->unread->len; i++) {
		const UnreadCode *code = &g_array_index(assessment->unread, UnreadCode, i);
		g_autofree char *what = g_strconcat("samples run ", code->runtime->what, NULL);

		check_share(faults, code->samples, assessment->samples, MOST_UNREAD, what);
	}
	g_ptr_array_add(faults, NULL);
	return (char **)g_ptr_array_free(faults, FALSE);
}

ExitStatus verdict_enforce(const Assessment *assessment, bool strict)
{
	g_auto(GStrv) faults = verdict_faults(assessment);

	if (!strict || !faults[0])
		return EXIT_DONE;
	g_autofree char *list = g_strjoinv("; ", faults);
	log_line("--strict: %s", list);
	return EXIT_POOR_PROFILE;
}

static void announce_totals(const Assessment *assessment)
{
	const Profile *profile = assessment->profile;
	const Quality *quality = &profile->quality;
	g_autoptr(GString) line = g_string_new(NULL);

	if (!profile->samples.count) {
		log_warning("the profile is empty");
		return;
	}
	g_autofree char *noun = assessment_noun(assessment);
	g_string_printf(line, "%s %s", format_count(assessment->samples).text, noun);
	if (profile->end_ns > profile->start_ns)
		g_string_append_printf(line, " over %s",
		                       format_duration(profile_covered_ns(profile)).text);
	if (assessment->user_stacks)
		g_string_append_printf(
			line, ", %s whole stacks, %s unwound in the kernel",
			format_share(assessment->whole, assessment->user_stacks).text,
			format_share(quality->unwound_in_kernel, assessment->user_stacks).text);
	g_string_append_printf(line, ", %s lost", format_count(quality->lost).text);
	log_line("%s", line->str);
}

static void announce_gaps(const Assessment *assessment)
{
	const Quality *quality = &assessment->profile->quality;
	uint64_t taken = assessment->taken;
	unsigned damages = 0;

	for (guint i = 0; i < assessment->gaps->len; i++) {
		const Gap *gap = assessment->gaps->pdata[i];

		if (!is_damage(gap) || ++damages > MOST_MENTIONS)
			continue;
		g_autofree char *when = explain_gap_time(assessment->profile, gap);
		if (when)
			log_warning("%s (%s)", gap->description, when);
		else if (gap->samples)
			log_warning("%s %s: %s",
			            format_counted(gap->samples, "sample", "samples").text,
			            explain_gap(gap).cause, gap->description);
		else
			log_warning("%s", gap->description);
	}
	if (damages > MOST_MENTIONS)
		log_warning(
			"%s damaged or missing; 'stacktap info' lists them",
			format_counted(damages - MOST_MENTIONS, "more part is", "more parts are")
				.text);
	if (share_exceeds(quality->lost, taken, WORTH_MENTIONING))
		log_warning("%s of samples were lost; 'stacktap info' says when and why",
		            format_share(quality->lost, taken).text);
}

/* Those of an empty profile are all that there is to read, and one of them is the cause. */
static void announce_notes(const Profile *profile)
{
	const GPtrArray *notes = profile->quality.notes;
	guint count = profile->samples.count ? MIN(notes->len, MOST_MENTIONS) : notes->len;

	for (guint i = 0; i < count; i++)
		log_line("note: %s", (const char *)notes->pdata[i]);
	if (count < notes->len)
		log_line("there are %s notes in all; 'stacktap info' lists them",
		         format_count(notes->len).text);
}

static void announce_unread_code(const Assessment *assessment)
{
	for (guint i = 0; i < assessment->unread->len; i++) {
		const UnreadCode *code = &g_array_index(assessment->unread, UnreadCode, i);

		log_line("%s of samples run %s (fix: %s)",
		         format_share(code->samples, assessment->samples).text, code->runtime->what,
		         code->runtime->cure);
	}
}

static void announce_truncations(const Assessment *assessment)
{
	for (guint i = 0; i < MIN(assessment->truncations->len, MOST_MENTIONS); i++) {
		const Truncation *cut = &g_array_index(assessment->truncations, Truncation, i);
		const char *module = profile_module_name(assessment->profile, cut->module);
		Explanation why = explain_truncation(cut);

		if (share_exceeds(cut->samples, assessment->stacks, WORTH_MENTIONING))
			log_line("%s of stacks end early%s%s: %s (fix: %s)",
			         format_share(cut->samples, assessment->stacks).text,
			         *module ? " in " : "", module, why.cause, why.cure);
	}
}

/* Takes the samples of all builds with that name, so that a second call gives 0. */
static uint64_t take_samples(GHashTable *by_name, const char *name)
{
	uint64_t samples = GPOINTER_TO_SIZE(g_hash_table_lookup(by_name, name));

	g_hash_table_remove(by_name, name);
	return samples;
}

static void announce_modules(const Assessment *assessment)
{
	const GArray *modules = assessment->modules;
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) list = g_string_new(NULL);
	unsigned count = 0;

	for (guint i = 0; i < modules->len; i++) {
		const ModuleUse *use = &g_array_index(modules, ModuleUse, i);
		const char *name = profile_module_name(assessment->profile, use->id);

		if (use->lacks_debug_info)
			g_hash_table_insert(by_name, (char *)name,
			                    GSIZE_TO_POINTER(take_samples(by_name, name) +
			                                     use->self_samples_without_source));
	}
	for (guint i = 0; i < modules->len; i++) {
		const char *name = profile_module_name(assessment->profile,
		                                       g_array_index(modules, ModuleUse, i).id);
		uint64_t samples = take_samples(by_name, name);

		if (share_exceeds(samples, assessment->samples, WORTH_MENTIONING) &&
		    ++count <= MOST_MENTIONS)
			g_string_append_printf(list, "%s%s (%s)", list->len ? ", " : "", name,
			                       format_share(samples, assessment->samples).text);
	}
	if (count)
		log_line("no inlines or lines for %s%s; 'stacktap info' says how to get them",
		         list->str, count > MOST_MENTIONS ? " and more" : "");
}

ExitStatus verdict_announce(const Profile *profile, bool strict)
{
	g_autoptr(Assessment) assessment = assessment_new(profile);

	announce_totals(assessment);
	announce_gaps(assessment);
	announce_notes(profile);
	announce_unread_code(assessment);
	announce_truncations(assessment);
	announce_modules(assessment);
	return verdict_enforce(assessment, strict);
}

#include "common/base/units.h"
#include "converter/commands/info/lines.h"
#include "converter/commands/info/members.h"
#include "converter/commands/info/print.h"
#include "converter/commands/info/uses.h"
#include "converter/profile/fleet.h"
#include "converter/profile/starvation.h"
#include "converter/profile/verdict.h"
#include "converter/transform/time_range.h"
#include "converter/wording/amounts.h"

static void print_metrics(const Profile *profile)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (MetricId id = 0; id < profile->metrics->len; id++) {
		g_string_append_printf(list, "%s%s %s", id ? ", " : "",
		                       profile_string(profile, profile_metric(profile, id)->name),
		                       format_amount(profile, id, profile_total(profile, id)).text);
		if (amount_has_own_unit(profile, id))
			g_string_append_printf(list, " %s", amount_noun(profile, id));
		if (id == profile->default_metric)
			g_string_append(list, " (shown)");
	}
	print_line("Metrics       %s", list->str);
}

static void print_totals(const Assessment *assessment)
{
	const Profile *profile = assessment->profile;
	const Quality *quality = &profile->quality;
	g_auto(GStrv) faults = verdict_faults(assessment);
	g_autofree char *fault_list = g_strjoinv("; ", faults);

	if (profile->end_ns) {
		g_autofree char *span =
			time_span_describe((TimeSpan){ profile->start_ns, profile->end_ns });
		ShortText whole = format_duration(profile->end_ns - profile->start_ns);
		ShortText covered = format_duration(profile_covered_ns(profile));

		print_line("Time          %s, %s%s", span, covered.text,
		           g_str_equal(covered.text, whole.text) ? "" : " of it recorded");
	}
	print_line("%-14s%s%s%s", assessment->is_sampled ? "Samples" : "Stacks",
	           format_count(assessment->samples).text, assessment->metric ? " of " : "",
	           assessment->metric ?: "");
	print_line("Lost          %s (%s)", format_count(quality->lost).text,
	           format_share(quality->lost, assessment->taken).text);
	if (assessment->user_stacks) {
		print_line("Whole stacks  %s (%s of %s)",
		           format_share(assessment->whole, assessment->user_stacks).text,
		           format_count(assessment->whole).text,
		           format_count(assessment->user_stacks).text);
		print_line("Unwound       %s in the kernel",
		           format_share(quality->unwound_in_kernel, assessment->user_stacks).text);
	}
	print_line("Nameless      %s of samples end in a function with no name",
	           format_share(assessment->nameless, assessment->samples).text);
	print_metrics(profile);
	if (quality->input_bytes)
		print_line("Input size    %s", format_size(quality->input_bytes).text);
	print_line("Verdict       %s%s", faults[0] ? "poor: " : "good", fault_list);
}

/* Less the hosts and services, which have lists of their own. */
static GArray *list_other_labels(const Profile *profile)
{
	GArray *labels = info_list_labels(profile);
	guint count = 0;

	for (guint i = 0; i < labels->len; i++)
		if (!info_key_names_members(
			    profile_string(profile, g_array_index(labels, Label, i).key)))
			g_array_index(labels, Label, count++) = g_array_index(labels, Label, i);
	return g_array_set_size(labels, count);
}

/* The names of many hosts would crowd out the kernels and agents. */
static GPtrArray *list_facts(const Profile *profile)
{
	const GPtrArray *all = profile->quality.facts;
	GPtrArray *facts = g_ptr_array_new();

	for (guint i = 0; i < all->len; i++)
		if (!profile->fleet.has_several_hosts ||
		    !(g_str_has_prefix(all->pdata[i], "host: ") ||
		      g_str_has_prefix(all->pdata[i], "label: ")))
			g_ptr_array_add(facts, all->pdata[i]);
	return facts;
}

static void print_origin(const Profile *profile)
{
	const GPtrArray *notes = profile->quality.notes;
	g_autoptr(GPtrArray) facts = list_facts(profile);
	g_autoptr(GArray) labels = list_other_labels(profile);

	for (guint i = 0, rows = begin_list("Notes", notes->len); i < rows; i++)
		print_line("  %s", (const char *)notes->pdata[i]);
	for (guint i = 0, rows = begin_list("Origin", facts->len); i < rows; i++)
		print_line("  %s", (const char *)facts->pdata[i]);
	for (guint i = 0, rows = begin_list("Labels", labels->len); i < rows; i++) {
		Label label = g_array_index(labels, Label, i);

		print_line("  %s=%s", profile_string(profile, label.key),
		           profile_string(profile, label.value));
	}
}

static void print_threads(const Profile *profile)
{
	g_autoptr(GArray) uses = info_list_threads(profile);
	int64_t total = profile_total(profile, profile->default_metric);

	for (guint i = 0, rows = begin_list("Threads", uses->len); i < rows; i++) {
		const ThreadUse *use = &g_array_index(uses, ThreadUse, i);
		g_autofree char *host = fleet_name_on_host(profile, "", use->thread.host);

		print_line("  %6s  %s (tid %u) in %s (pid %u)%s",
		           format_share(MAX(use->value, 0), MAX(total, 0)).text,
		           profile_string(profile, use->thread.name), use->thread.tid,
		           profile_string(profile, use->thread.process_name), use->thread.pid,
		           host);
	}
}

static void print_resident(const Profile *profile)
{
	const Resident *resident = &profile->resident;

	for (guint i = 0, rows = begin_list("Resident memory", resident->processes->len); i < rows;
	     i++) {
		const ResidentProcess *process = resident_process(resident, i);
		g_autofree char *host = fleet_name_on_host(profile, "", process->key.host);

		print_line("  %s (pid %u)%s: %s at first, %s at most, %s at last",
		           profile_string(profile, process->key.name), process->key.pid, host,
		           format_bytes((double)process->first_bytes).text,
		           format_bytes((double)process->peak_bytes).text,
		           format_bytes((double)process->last_bytes).text);
	}
}

static void print_starved_process(const Profile *profile, const Starvation *row)
{
	g_autofree char *host = fleet_name_on_host(profile, "", row->process.host);
	ShortText wanted = format_duration(row->wanted_ns);

	print_line("  %6s  of the time in which %s (pid %u)%s wanted to run",
	           format_share(starvation_denied_ns(row), row->wanted_ns).text,
	           profile_string(profile, row->process.process_name), row->process.pid, host);
	if (row->unexplained_ns)
		print_line("          throttled or starved for at least %s of %s",
		           format_duration(row->unexplained_ns).text, wanted.text);
	else
		print_line("          throttled for %s (%s) and starved for %s (%s) of %s",
		           format_duration(row->throttled_ns).text,
		           format_share(row->throttled_ns, row->wanted_ns).text,
		           format_duration(row->runnable_ns).text,
		           format_share(row->runnable_ns, row->wanted_ns).text, wanted.text);
	print_line("          fix: %s", starvation_cure(row));
}

static void print_starvation(const Profile *profile)
{
	g_autoptr(GArray) list = starvation_list(profile);

	for (guint i = 0, rows = begin_list("Kept from the CPU", list->len); i < rows; i++)
		print_starved_process(profile, &g_array_index(list, Starvation, i));
}

static void print_gaps(const GPtrArray *gaps)
{
	for (guint i = 0, rows = begin_list("Gaps", gaps->len); i < rows; i++) {
		const Gap *gap = gaps->pdata[i];
		Explanation what = explain_gap(gap);

		if (gap->samples)
			print_line("  %s %s: %s",
			           format_counted(gap->samples, "sample", "samples").text,
			           what.cause, gap->description);
		else
			print_line("  %s", gap->description);
		if (gap->from_ns) {
			g_autofree char *span =
				time_span_describe((TimeSpan){ gap->from_ns, gap->to_ns });

			print_line("          when: %s", span);
		}
		if (i + 1 == rows || explain_gap(gaps->pdata[i + 1]).cure != what.cure)
			print_line("          fix: %s", what.cure);
	}
}

static void print_truncations(const Assessment *assessment)
{
	const GArray *cuts = assessment->truncations;

	for (guint i = 0, rows = begin_list("Stacks that end early", cuts->len); i < rows; i++) {
		const Truncation *cut = &g_array_index(cuts, Truncation, i);
		const char *module = profile_module_name(assessment->profile, cut->module);
		Explanation why = explain_truncation(cut);

		print_line("  %6s  %s%s%s", format_share(cut->samples, assessment->stacks).text,
		           module, *module ? ": " : "", why.cause);
		print_line("          fix: %s", why.cure);
	}
}

static void print_unread_code(const Assessment *assessment)
{
	const GArray *unread = assessment->unread;

	for (guint i = 0, rows = begin_list("Functions that are missing", unread->len); i < rows;
	     i++) {
		const UnreadCode *code = &g_array_index(unread, UnreadCode, i);

		print_line("  %6s  %s", format_share(code->samples, assessment->samples).text,
		           code->runtime->what);
		print_line("          fix: %s", code->runtime->cure);
	}
}

static void print_lacking_module(const Assessment *assessment, const ModuleUse *use)
{
	const Profile *profile = assessment->profile;
	const Module *module = profile_module(profile, use->id);

	print_line("  %6s  %s (on the stack in %s)",
	           format_share(use->self_samples, assessment->samples).text,
	           profile_string(profile, module->path),
	           format_share(use->samples, assessment->samples).text);
	print_line("          %s: %s", module->build_id_is_hash ? "content hash" : "build ID",
	           module->build_id ? profile_string(profile, module->build_id) : "unknown");
	print_line("          has: %s%s%s", use->names.cause, *use->problem ? "; " : "",
	           use->problem);
	print_line("          fix: %s", use->names.cure);
}

static void print_modules(const Assessment *assessment)
{
	g_autoptr(GPtrArray) lacking = g_ptr_array_new();

	for (guint i = 0; i < assessment->modules->len; i++) {
		ModuleUse *use = &g_array_index(assessment->modules, ModuleUse, i);

		if (use->lacks_debug_info)
			g_ptr_array_add(lacking, use);
	}
	guint rows = begin_list("Modules without debug information", lacking->len);
	for (guint i = 0; i < rows; i++)
		print_lacking_module(assessment, lacking->pdata[i]);
}

void info_print_text(const Assessment *assessment)
{
	print_totals(assessment);
	print_starvation(assessment->profile);
	info_print_fleet(assessment->profile);
	print_origin(assessment->profile);
	print_threads(assessment->profile);
	print_resident(assessment->profile);
	print_gaps(assessment->gaps);
	print_unread_code(assessment);
	print_truncations(assessment);
	print_modules(assessment);
}

/* The report's quality summary: what `stacktap info` says, for a reader who has only this file. */
#include "common/base/clock.h"
#include "common/base/units.h"
#include "converter/export/html/parts.h"
#include "converter/profile/verdict.h"

enum { MOST_FINDINGS = 10 };

static void put_figure(ReportWriter *writer, const char *name, ShortText value)
{
	json_open_list(writer->json, NULL);
	report_put_text(writer, NULL, name);
	report_put_text(writer, NULL, value.text);
	json_close_list(writer->json);
}

static void write_figures(ReportWriter *writer, const Assessment *assessment)
{
	const Quality *quality = &assessment->profile->quality;
	uint64_t stacks = assessment->user_stacks;

	json_open_list(writer->json, "figures");
	g_autofree char *noun = assessment_noun(assessment);
	put_figure(writer, noun, format_count(assessment->samples));
	put_figure(writer, "lost", format_count(quality->lost));
	if (stacks)
		put_figure(writer, "whole stacks", format_share(assessment->whole, stacks));
	if (assessment->stacks > stacks)
		put_figure(writer, "truncated stacks",
		           format_share(assessment->truncated, assessment->stacks));
	put_figure(writer, "have a named leaf",
	           format_share(assessment->samples - assessment->nameless, assessment->samples));
	json_close_list(writer->json);
}

static void write_verdict(ReportWriter *writer, const Assessment *assessment)
{
	g_auto(GStrv) faults = verdict_faults(assessment);

	if (faults[0])
		report_put_text(writer, "verdict", "Read with care");
	else if (assessment->stacks > assessment->user_stacks)
		report_put_format(writer, "verdict", "%s truncated stacks",
		                  format_share(assessment->truncated, assessment->stacks).text);
	else if (assessment->user_stacks)
		report_put_format(writer, "verdict", "%s whole stacks, %s lost",
		                  format_share(assessment->whole, assessment->user_stacks).text,
		                  format_count(assessment->profile->quality.lost).text);
	else
		report_put_text(writer, "verdict", "No fault found");
	json_open_list(writer->json, "faults");
	for (char **fault = faults; *fault; fault++)
		report_put_text(writer, NULL, *fault);
	json_close_list(writer->json);
}

/* Gives the number of findings to write. */
static guint open_section(ReportWriter *writer, const char *heading, guint length)
{
	json_open_object(writer->json, NULL);
	report_put_text(writer, "heading", heading);
	json_put_double(writer->json, "omitted", length - MIN(length, MOST_FINDINGS));
	json_open_list(writer->json, "rows");
	return MIN(length, MOST_FINDINGS);
}

static void close_section(ReportWriter *writer)
{
	json_close_list(writer->json);
	json_close_object(writer->json);
}

static void put_finding(ReportWriter *writer, const char *text, const char *fix)
{
	json_open_object(writer->json, NULL);
	report_put_text(writer, "text", text);
	report_put_text(writer, "fix", fix);
	json_close_object(writer->json);
}

/* The time as the timeline has it, and as a log does. */
static void append_gap_time(GString *text, const Profile *profile, const Gap *gap)
{
	g_autofree char *when = explain_gap_time(profile, gap);

	if (!when)
		return;
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(gap->from_ns / NS_PER_SECOND);
	g_autofree char *date = g_date_time_format(time, "%F %T");
	when[0] = g_ascii_toupper(when[0]);
	g_string_append_printf(text, "%s (%s UTC): ", when, date);
}

static void write_gaps(ReportWriter *writer, const Assessment *assessment)
{
	guint count = open_section(writer, "Gaps, the largest first", assessment->gaps->len);

	for (guint i = 0; i < count; i++) {
		const Gap *gap = assessment->gaps->pdata[i];
		g_autoptr(GString) text = g_string_new(NULL);

		append_gap_time(text, assessment->profile, gap);
		if (gap->samples)
			g_string_append_printf(
				text,
				"%s %s: ", format_counted(gap->samples, "sample", "samples").text,
				explain_gap(gap).cause);
		put_finding(writer, g_string_append(text, gap->description)->str,
		            explain_gap(gap).cure);
	}
	close_section(writer);
}

static void write_truncations(ReportWriter *writer, const Assessment *assessment)
{
	guint count = open_section(writer, "Stacks that end early", assessment->truncations->len);

	for (guint i = 0; i < count; i++) {
		const Truncation *cut = &g_array_index(assessment->truncations, Truncation, i);
		const char *module = profile_module_name(assessment->profile, cut->module);
		Explanation why = explain_truncation(cut);
		g_autofree char *text = g_strdup_printf(
			"%s%s%s: %s", format_share(cut->samples, assessment->stacks).text,
			*module ? " in " : "", module, why.cause);

		put_finding(writer, text, why.cure);
	}
	close_section(writer);
}

static void write_modules(ReportWriter *writer, const Assessment *assessment)
{
	const Profile *profile = assessment->profile;
	g_autoptr(GPtrArray) lacking = g_ptr_array_new();

	for (guint i = 0; i < assessment->modules->len; i++)
		if (g_array_index(assessment->modules, ModuleUse, i).lacks_debug_info)
			g_ptr_array_add(lacking, &g_array_index(assessment->modules, ModuleUse, i));
	guint count = open_section(writer, "Modules without debug information", lacking->len);
	for (guint i = 0; i < count; i++) {
		const ModuleUse *use = lacking->pdata[i];
		g_autofree char *text =
			g_strdup_printf("%s, where %s of samples end, has %s",
		                        profile_module_name(profile, use->id),
		                        format_share(use->self_samples, assessment->samples).text,
		                        use->names.cause);

		put_finding(writer, text, use->names.cure);
	}
	close_section(writer);
}

static void write_unread_code(ReportWriter *writer, const Assessment *assessment)
{
	guint count = open_section(writer, "Functions that are missing", assessment->unread->len);

	for (guint i = 0; i < count; i++) {
		const UnreadCode *code = &g_array_index(assessment->unread, UnreadCode, i);
		g_autofree char *text = g_strdup_printf(
			"%s of samples run %s",
			format_share(code->samples, assessment->samples).text, code->runtime->what);

		put_finding(writer, text, code->runtime->cure);
	}
	close_section(writer);
}

static void write_origin(ReportWriter *writer, const GPtrArray *facts)
{
	for (guint i = 0, count = open_section(writer, "Origin", facts->len); i < count; i++)
		put_finding(writer, facts->pdata[i], "");
	close_section(writer);
}

static void write_notes(ReportWriter *writer, const GPtrArray *notes)
{
	json_open_list(writer->json, "notes");
	for (guint i = 0; i < notes->len; i++)
		report_put_text(writer, NULL, notes->pdata[i]);
	json_close_list(writer->json);
}

void report_write_quality(ReportWriter *writer, const char *key, const Assessment *assessment)
{
	const Profile *profile = assessment->profile;

	json_open_object(writer->json, key);
	write_verdict(writer, assessment);
	write_figures(writer, assessment);
	write_notes(writer, profile->quality.notes);
	json_open_list(writer->json, "sections");
	write_gaps(writer, assessment);
	write_unread_code(writer, assessment);
	write_truncations(writer, assessment);
	write_modules(writer, assessment);
	write_origin(writer, profile->quality.facts);
	json_close_list(writer->json);
	json_close_object(writer->json);
}

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/stalls/finder.h"
#include "converter/commands/shared/pipeline.h"
#include "converter/profile/fleet.h"
#include "converter/profile/verdict.h"
#include "converter/profile/wait_state.h"
#include "converter/streams/json_writer.h"
#include "converter/transform/wait_frames.h"

enum { SHOWN_FRAMES = 12 }; /* the innermost, in the text */

static const char *frame_name(const Profile *profile, FrameId frame)
{
	return profile_string(
		profile, profile_function(profile, profile_frame(profile, frame).function).name);
}

static GArray *list_frames(const Profile *profile, StackId stack)
{
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(FrameId));

	profile_list_frames(profile, stack, frames);
	return frames;
}

static void put_names(JsonWriter *json, const Profile *profile, const GArray *frames, guint first)
{
	for (guint i = first; i < frames->len; i++)
		json_put_text(json, NULL, frame_name(profile, g_array_index(frames, FrameId, i)));
}

static void put_waker(JsonWriter *json, const Profile *profile, StackId stack)
{
	g_autoptr(GArray) frames = list_frames(profile, stack);

	if (!stack) {
		json_put_null(json, "waker");
		return;
	}
	uint32_t tid;
	g_autofree char *name = waker_mark_read(profile, g_array_index(frames, FrameId, 0), &tid);

	json_open_object(json, "waker");
	json_put_text(json, "thread", name);
	json_put_known_int(json, "tid", tid);
	json_open_list(json, "stack");
	put_names(json, profile, frames, 1);
	json_close_list(json);
	json_close_object(json);
}

static void put_stall(JsonWriter *json, const Profile *profile, const Stall *stall, bool with_waker)
{
	Sample sample = profile_sample(profile, stall->sample);
	Thread thread = profile_thread(profile, sample.thread);
	g_autofree char *start = time_format_rfc3339(stall->start_ns);
	g_autoptr(GArray) frames = list_frames(profile, sample.stack);

	json_open_object(json, NULL);
	json_put_text(json, "start", start);
	json_put_int(json, "duration_ns", stall->end_ns - stall->start_ns);
	json_put_flag(json, "unfinished", stall->is_unfinished);
	json_put_text(json, "host", profile_string(profile, thread.host));
	json_put_int(json, "pid", thread.pid);
	json_put_int(json, "tid", thread.tid);
	json_put_text(json, "thread", profile_thread_name(profile, thread));
	json_put_text(json, "state", wait_state_name(stall_state(profile, stall)));
	json_open_list(json, "stack");
	put_names(json, profile, frames, 0);
	profile_list_frames(profile, with_waker ? sample.waker : 0, frames);
	put_names(json, profile, frames, 0);
	json_close_list(json);
	put_waker(json, profile, sample.waker);
	json_close_object(json);
}

static void print_json(const Profile *profile, bool with_wakers)
{
	const GArray *stalls = profile->timeline->stalls;
	g_autoptr(JsonWriter) json = json_writer_new_to_file(stdout, JSON_INDENTED, false);

	json_open_list(json, NULL);
	for (guint i = 0; i < stalls->len; i++)
		put_stall(json, profile, &g_array_index(stalls, Stall, i), with_wakers);
	json_close_list(json);
}

static void print_line(const GString *line)
{
	g_autofree char *printable = text_printable(line->str);

	puts(printable);
}

/* From the function that matters outwards. */
static void append_callers(GString *line, const Profile *profile, const GArray *frames, guint first)
{
	for (guint i = frames->len; i-- > first;) {
		if (i + 1 < frames->len)
			g_string_append(line, " < ");
		if (frames->len - i > SHOWN_FRAMES) {
			g_string_append(line, "...");
			return;
		}
		g_string_append(line, frame_name(profile, g_array_index(frames, FrameId, i)));
	}
}

static void print_waker(const Profile *profile, StackId stack)
{
	g_autoptr(GArray) frames = list_frames(profile, wait_frames_cut_stack(profile, stack));
	g_autoptr(GString) line = g_string_new(NULL);
	uint32_t tid;
	g_autofree char *name = waker_mark_read(profile, g_array_index(frames, FrameId, 0), &tid);

	g_string_printf(line, "    woken by %s", name);
	if (tid)
		g_string_append_printf(line, " (tid %u)", tid);
	if (frames->len > 1)
		g_string_append(line, " in ");
	append_callers(line, profile, frames, 1);
	print_line(line);
}

static void print_stall(const Profile *profile, const Stall *stall)
{
	Sample sample = profile_sample(profile, stall->sample);
	Thread thread = profile_thread(profile, sample.thread);
	WaitState state = stall_state(profile, stall);
	g_autofree char *start = time_span_describe((TimeSpan){ stall->start_ns, 0 });
	g_autofree char *host = fleet_name_on_host(profile, "", thread.host);
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GArray) frames =
		list_frames(profile, wait_frames_cut_stack(profile, sample.stack));

	g_string_printf(line, "%s  %9s%s  %-9s  %s (tid %u, pid %u)%s", start,
	                format_duration(stall->end_ns - stall->start_ns).text,
	                stall->is_unfinished ? "+" : " ", wait_state_name(state),
	                profile_thread_name(profile, thread), thread.tid, thread.pid, host);
	print_line(line);
	g_string_assign(line, "    in ");
	append_callers(line, profile, frames, 0);
	print_line(line);
	if (sample.waker)
		print_waker(profile, sample.waker);
}

static void print_text(const Profile *profile)
{
	const GArray *stalls = profile->timeline->stalls;

	for (guint i = 0; i < stalls->len; i++)
		print_stall(profile, &g_array_index(stalls, Stall, i));
}

static void explain_result(const Profile *profile, int64_t least_ns)
{
	const Timeline *timeline = profile->timeline;

	if (!timeline->stalls->len)
		log_line("no thread stayed away from its idle wait for %s or more",
		         format_duration(least_ns).text);
	if (timeline->dropped_stalls)
		log_line("%s shorter stalls are left out; choose a time with --from and --to",
		         format_count(timeline->dropped_stalls).text);
	if (profile_role_metric(profile, METRIC_WAIT) == NO_METRIC)
		log_line(
			"the input has no waits, so a stall in which a thread was blocked does not "
			"show; record with --off-cpu");
}

static bool run_stalls(Invocation *call, GError **error)
{
	g_auto(ProfileOptions) options = { .needs_timeline = true,
		                           .is_about_time = true,
		                           .least_stall_ns = USUAL_LEAST_STALL_NS };
	g_autofree char *least = NULL;
	gboolean json = FALSE;
	const Option rows[] = {
		{ NULL, 0, "longer-than", "DURATION", "the shortest stall to list (default: 100ms)",
		  .value = &least },
		{ .name = "json", .help = "print JSON", .flag = &json },
	};

	invocation_add(call, rows, G_N_ELEMENTS(rows));
	profile_options_add_selection(&options, call);
	profile_options_add(&options, call);
	if (!invocation_parse_inputs(call, G_MAXUINT, error) ||
	    !profile_options_check(&options, error) ||
	    (least && !parse_duration("--longer-than", least, &options.least_stall_ns, error)))
		return false;

	/* Each stall names its waker anyway, so the two must stay apart until they are printed. */
	bool with_wakers = profile_options_take_flag(&options, &wakers_transform);
	g_autoptr(Profile) profile = pipeline_load(call->operands, &options, error);
	if (!profile)
		return false;
	if (profile->samples.count && !profile->timeline->has_threads_times)
		return fail(
			error, ERROR_UNSUPPORTED,
			"%s has no times at which threads ran or waited, so it cannot show stalls; "
			"give a trace, a ring or a recording by perf",
			call->operands[1] ? "the input" : call->operands[0]);
	if (json)
		print_json(profile, with_wakers);
	else
		print_text(profile);
	if (!flush_standard_output(error))
		return false;
	explain_result(profile, options.least_stall_ns);
	call->status = verdict_announce(profile, options.strict);
	return true;
}

const Verb stalls_verb = {
	.name = "stalls",
	.summary = "List the times when a thread stayed away from its idle wait",
	.synopsis = "INPUT... [options]",
	.details =
		"The longest comes first, with the function that most of it was spent in, and the\n"
		"thread that ended it. A + marks one that goes on where the input ends.\n"
		"\nExamples:\n"
		"  stacktap stalls app.ring --last 10m\n"
		"  stacktap stalls app.stk --longer-than 1s --json\n",
	.run = run_stalls,
};

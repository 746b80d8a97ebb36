/* Imports the files of Erlang's dbg:trace_port(file, ...). */
#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/import/erlang/message.h"
#include "converter/import/importer.h"
#include "converter/import/shared/interval.h"
#include "converter/import/shared/remarks.h"

enum {
	PACKET_TERM = 0,
	PACKET_DROPPED = 1,
	HEADER_SIZE = 5,
	MAX_DEPTH = 10 * 1000,
	MAX_OPEN_CALLS = 1 << 16
};

/* A tail call looks like any other, so a call stays open until something below it is resumed. */
typedef struct {
	FrameId frame;
	StackId stack;
	bool has_called_itself;
} Call;

typedef struct {
	uint64_t id;
	ThreadId thread;
	GArray *calls;
	ErlangClock clock;
	int64_t time_ns;
	bool is_waiting;
} Process;

typedef struct {
	Profile *profile;
	GHashTable *processes;
	GHashTable *folded; /* the stack that stands for each stack */
	MetricId calls, cpu, wait, wall;
	ErlangClock clock; /* the first that a message has */
	bool is_too_deep;
} Import;

static void process_free(void *process)
{
	g_array_unref(((Process *)process)->calls);
	g_free(process);
}

static Process *process_of(Import *import, const ErlangMessage *message)
{
	uint64_t id = (uint64_t)message->serial << 32 | message->process;
	Process *process = g_hash_table_lookup(import->processes, &id);

	if (process)
		return process;
	g_autofree char *name = g_strdup_printf("<0.%u.%u>", message->process, message->serial);
	Thread thread = { .name = profile_add_string(import->profile, name) };
	process = g_new(Process, 1);
	*process = (Process){ id, profile_add_thread(import->profile, thread),
		              .calls = g_array_new(FALSE, FALSE, sizeof(Call)) };
	g_hash_table_add(import->processes, process);
	return process;
}

static FrameId frame_of(Profile *profile, const char *name)
{
	g_autofree char *module = g_strndup(name, strcspn(name, ":"));
	Function function = { .name = profile_add_string(profile, name) };

	function.file = profile_add_string(profile, module);
	return profile_add_frame(profile,
	                         (Frame){ .function = profile_add_function(profile, function),
	                                  .kind = FRAME_INTERPRETED });
}

static Call top_of(const Process *process)
{
	GArray *calls = process->calls;

	return calls->len ? g_array_index(calls, Call, calls->len - 1) : (Call){ 0 };
}

/*
 * Loops of tail calls would grow for ever, so a call that is already on the stack leads back there.
 */
static StackId fold(Import *import, StackId stack)
{
	const Profile *profile = import->profile;
	StackId folded =
		GPOINTER_TO_UINT(g_hash_table_lookup(import->folded, GUINT_TO_POINTER(stack)));
	StackNode leaf = profile_stack(profile, stack);
	unsigned depth = 1;

	if (folded)
		return folded;
	for (StackId at = leaf.parent; at && !folded;
	     at = profile_stack(profile, at).parent, depth++) {
		StackNode node = profile_stack(profile, at);

		if (node.frame == leaf.frame && profile_stack(profile, node.parent).frame ==
		                                        profile_stack(profile, leaf.parent).frame)
			folded = at;
	}
	import->is_too_deep |= depth > MAX_DEPTH;
	g_hash_table_insert(import->folded, GUINT_TO_POINTER(stack),
	                    GUINT_TO_POINTER(folded ?: stack));
	return folded ?: stack;
}

/* Gives the stack that the call is counted on, which ends in its caller and itself. */
static StackId enter(Import *import, Process *process, FrameId frame)
{
	GArray *calls = process->calls;
	StackId stack = profile_add_stack(import->profile, top_of(process).stack, frame);

	if (top_of(process).frame == frame) {
		g_array_index(calls, Call, calls->len - 1).has_called_itself = true;
		return stack;
	}
	/* So many are a loop, and its middle is like its ends. */
	if (calls->len == MAX_OPEN_CALLS)
		g_array_remove_range(calls, MAX_OPEN_CALLS / 4, MAX_OPEN_CALLS / 2);
	Call call = { frame, .stack = fold(import, stack) };
	g_array_append_val(calls, call);
	return call.stack;
}

static void resume(Import *import, Process *process, FrameId frame)
{
	GArray *calls = process->calls;

	if (top_of(process).frame == frame &&
	    (top_of(process).has_called_itself || calls->len == 1))
		return;
	while (calls->len) {
		g_array_set_size(calls, calls->len - 1);
		if (top_of(process).frame == frame)
			return;
	}
	if (frame)
		enter(import, process, frame);
}

static void pass_time(const Import *import, Process *process, const ErlangMessage *message)
{
	Interval spent = { process->time_ns, message->time_ns };
	/* A process can wake on another scheduler, whose CPU time has nothing to do with this
	 * one's. */
	bool is_same_clock = message->clock == process->clock &&
	                     !(message->clock == ERLANG_CLOCK_CPU &&
	                       (process->is_waiting || spent.to_ns < spent.from_ns));

	process->clock = message->clock;
	process->time_ns = is_same_clock ? MAX(spent.from_ns, spent.to_ns) : spent.to_ns;
	if (!is_same_clock || !process->calls->len ||
	    !interval_select(&spent, &import->profile->selection))
		return;
	MetricValue values[] = { { process->is_waiting ? import->wait : import->cpu,
		                   spent.to_ns - spent.from_ns },
		                 { import->wall, spent.to_ns - spent.from_ns } };
	interval_observe(
		import->profile, spent,
		(Observation){ { .stack = top_of(process).stack, .thread = process->thread },
	                       .values = values,
	                       .value_count = G_N_ELEMENTS(values) });
}

static void follow(Import *import, const ErlangMessage *message)
{
	Process *process = process_of(import, message);
	FrameId frame = *message->function ? frame_of(import->profile, message->function) : 0;

	pass_time(import, process, message);
	import->clock = import->clock ?: message->clock;
	if (message->clock && message->clock == import->clock)
		profile_cover(import->profile, message->time_ns, message->time_ns);
	if (g_str_equal(message->kind, "call") && frame) {
		profile_observe(import->profile,
		                &(Observation){ { .stack = enter(import, process, frame),
		                                  .thread = process->thread },
		                                message->time_ns,
		                                &(MetricValue){ import->calls, 1 },
		                                .value_count = 1 });
	} else if (g_str_equal(message->kind, "return_to")) {
		resume(import, process, frame);
	} else if (g_str_equal(message->kind, "in") || g_str_equal(message->kind, "out")) {
		process->is_waiting = g_str_equal(message->kind, "out");
		if (frame && !process->calls->len)
			enter(import, process, frame);
	} else if (g_str_equal(message->kind, "exit")) {
		g_array_set_size(process->calls, 0);
	}
}

static bool read_packets(Import *import, const Input *input, Cursor file, GError **error)
{
	g_autoptr(GError) problem = NULL;
	uint64_t kept = 0, unknown = 0, dropped = 0;
	ErlangMessage message;

	while (cursor_remaining(&file) && !problem && !import->is_too_deep) {
		size_t start = file.position;
		uint8_t kind = cursor_u8(&file);
		uint64_t size = cursor_big_endian(&file, 4);
		Cursor term = cursor_slice(&file, kind == PACKET_TERM ? size : 0);

		if (file.failed || kind > PACKET_DROPPED || !size) {
			g_set_error(&problem, STACKTAP_ERROR, ERROR_CORRUPT,
			            "%s is damaged or cut short at byte %s", input->name,
			            format_count(start).text);
		} else if (kind == PACKET_DROPPED) {
			dropped += size;
		} else if (erlang_message_read(term, &message)) {
			follow(import, &message);
			kept++;
		} else {
			unknown++;
		}
	}
	if (import->is_too_deep)
		return fail(
			error, ERROR_LIMIT,
			"%s: calls nest deeper than the limit of %s; trace with the flag return_to",
			input->name, format_count(MAX_DEPTH).text);
	remark_count(import->profile, input, "messages that are not understood, left out", unknown);
	remark_count(import->profile, input, "messages that Erlang dropped, so counts are too low",
	             dropped);
	return remark_on_end(import->profile, problem, kept, "messages", error);
}

static bool read_erlang(Input *input, Profile *profile, GError **error)
{
	g_autoptr(GBytes) bytes = input_load(input, error);
	g_autoptr(GHashTable) processes =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, process_free, NULL);
	g_autoptr(GHashTable) folded = g_hash_table_new(NULL, NULL);
	Import import = { profile, processes, .folded = folded };

	import.cpu = profile_add_standard_metric(profile, METRIC_CPU);
	import.wait = profile_add_standard_metric(profile, METRIC_WAIT);
	import.wall = profile_add_standard_metric(profile, METRIC_WALL);
	import.calls = profile_add_standard_metric(profile, METRIC_CALLS);
	if (!bytes ||
	    !read_packets(&import, input,
	                  cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)),
	                  error))
		return false;
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = import.clock ? import.cpu : import.calls;
	profile_add_extent(profile, EXTENT_WHOLE_RUN);
	if (!import.clock)
		quality_add_note(&profile->quality, "an Erlang trace without times has only calls; "
		                                    "trace with the flag monotonic_timestamp");
	if (import.clock == ERLANG_CLOCK_CPU)
		quality_add_note(&profile->quality,
		                 "an Erlang trace with cpu_timestamp has no waits, and its times "
		                 "hold only if it has the flag running too");
	return true;
}

static bool recognizes_erlang(const uint8_t *start, size_t size)
{
	return size > HEADER_SIZE + 1 && start[0] == PACKET_TERM &&
	       start[HEADER_SIZE] == ERLANG_TERM_VERSION &&
	       (start[HEADER_SIZE + 1] == ERLANG_COMPRESSED ||
	        memmem(start, size, "trace", strlen("trace")));
}

const Importer erlang_importer = {
	.name = "Erlang dbg trace",
	.recognizes = recognizes_erlang,
	.read_file = read_erlang,
};

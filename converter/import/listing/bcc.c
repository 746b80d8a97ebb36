/*
 * Imports the listings of bcc and libbpf-tools. An entry is indented, and ends in its value:
 *
 *	profile, offcputime   stackcount     offwaketime         wakeuptime
 *
 *	KERNEL                KERNEL         waker: NAME TID     target: NAME
 *	--                    --             ITS STACK           THE WAKER'S STACK
 *	USER                  USER           --  --              waker: NAME
 *	-  NAME (ID)          NAME [PID]     STACK
 *	                                     target: NAME TID
 *
 * Stacks have the leaf first, but bcc's own tools print a waker's from its root. In 2016,
 * wakeuptime had the leaf first too, and offcputime's last line was a bare NAME.
 */
#include "common/base/error.h"
#include "converter/import/importer.h"
#include "converter/import/listing/bcc_values.h"
#include "converter/import/listing/line.h"
#include "converter/profile/wait_state.h"

enum { STACKCOUNT_FRAME_INDENT = 2 };

typedef struct {
	Sample sample;
	FrameId waker_mark;
	ThreadId next_thread;
	bool has_lines; /* other than a target */
	bool is_in_waker;
} Entry;

typedef struct {
	Profile *profile;
	Lines *lines;
	ListedStack *stack;
	BccTool tool;
	bool has_banner;
	Entry entry;
	uint64_t kept;
} Import;

static bool recognizes(const uint8_t *start, size_t size)
{
	/* With no banner, a first stack of C++ names may fill all that is seen. */
	return listing_matches("^Sampling at (\\d+ Hertz|every \\d+ events) of |"
	                       "^Tracing (off-CPU|blocked) time \\(us\\) |"
	                       "^Tracing \\d+ functions for \"|"
	                       "^\\s+(- {2,}.*\\(\\d+\\)|(waker|target): .*)\\n\\s+\\d+$|"
	                       "^    (#\\d+ +0x\\w+ )?__schedule(\\+0x\\w+)?\\n    \\S",
	                       start, size);
}

/* Removes "(12)", "[12]" or "12" from the end. */
static uint32_t take_id(Text *text)
{
	Text rest = *text, word = text_take_last_word(&rest);
	int64_t id;

	if (text_drop_suffix(&word, ")") || text_drop_suffix(&word, "]"))
		word = text_between(word.start + (word.size > 0), text_end(word));
	if (!listing_parse_number(word, &id) || id < 0 || id > UINT32_MAX)
		return 0;
	*text = rest;
	return (uint32_t)id;
}

/* The tools that show waits print the thread's ID, and the others its process's. */
static ThreadId add_thread(Import *import, Text name, uint32_t id)
{
	/* stackcount prints it as a literal */
	if (text_starts_with(name, "b'") && name.size > 2 && text_drop_suffix(&name, "'"))
		listing_drop_prefix(&name, "b'");
	g_autofree char *copy = text_copy(name);
	StringId string = profile_add_string(import->profile, copy);
	Thread thread = { .process_name = string, .name = string };

	*(import->tool.measure == MEASURE_WAIT_US ? &thread.tid : &thread.pid) = id;
	return profile_add_thread(import->profile, thread);
}

/* Into a file, bcc's wakeuptime writes each value after the next entry's target. */
static void add_target(Import *import, Text line)
{
	Entry *entry = &import->entry;
	uint32_t tid = entry->has_lines && !entry->waker_mark ? take_id(&line) : 0;

	*(entry->waker_mark ? &entry->next_thread : &entry->sample.thread) =
		add_thread(import, line, tid);
}

static void add_waker(Import *import, Text line)
{
	bool is_bccs = text_starts_with(line, "waker:  "); /* libbpf-tools pads on the left */
	bool is_last = import->entry.has_lines || import->entry.sample.thread;

	listing_drop_prefix(&line, "waker:");
	uint32_t tid = is_last ? 0 : take_id(&line);
	g_autofree char *name = text_copy(line);

	/* A thread that was preempted has no waker. */
	if (is_last || tid || *name)
		import->entry.waker_mark = waker_mark_add(import->profile, name, tid);
	import->entry.is_in_waker = !is_last;
	if (is_last && is_bccs)
		listed_stack_turn_to_waking(import->stack);
	if (is_last)
		listed_stack_end_kernel(import->stack);
}

static StackId finish_stack(Import *import)
{
	if (import->tool.is_kernel_only)
		listed_stack_end_kernel(import->stack);
	if (import->tool.measure == MEASURE_WAIT_US)
		listed_stack_drop_tracing(import->stack);
	return listed_stack_finish(import->stack, import->entry.waker_mark);
}

static void end_waker(Import *import)
{
	listed_stack_reverse(import->stack);
	StackId waker = finish_stack(import);

	import->entry.is_in_waker = false;
	import->entry.waker_mark = 0;
	if (import->profile->selection.wants_wakers)
		import->entry.sample.waker = waker;
}

static void end_entry(Import *import, Text line)
{
	Sample sample = import->entry.sample;
	int64_t value;

	if (import->tool.measure == MEASURE_WAIT_US && import->has_banner && !sample.thread &&
	    !import->entry.waker_mark && !listed_stack_is_empty(import->stack))
		sample.thread = add_thread(import, listed_stack_take_last(import->stack), 0);
	/* wakeuptime has only the waker's stack, which is no wait. */
	if (import->tool.measure == MEASURE_WAIT_US && !import->entry.waker_mark)
		sample.labels = wait_state_add(
			import->profile, 0,
			listed_stack_is_preempted(import->stack) ? STATE_RUNNABLE : STATE_SLEEP);
	sample.stack = finish_stack(import);
	import->entry = (Entry){ .sample.thread = import->entry.next_thread };
	if (!listing_parse_number(line, &value)) {
		lines_skip(import->lines, "has a value that is not below 2^63");
		return;
	}
	bcc_observe(import->profile, &import->tool, sample, value);
	import->kept++;
}

static void drop_entry(Import *import)
{
	if (!import->entry.has_lines)
		return;
	lines_skip(import->lines, "ends a stack that has no value yet");
	listed_stack_discard(import->stack);
	import->entry = (Entry){ 0 };
}

static bool is_stackcounts_process(const Import *import, Text line)
{
	Text name = text_trimmed(line);

	return (import->tool.measure == MEASURE_CALLS || !import->has_banner) &&
	       text_indent(line) > STACKCOUNT_FRAME_INDENT && text_end(line)[-1] == ']' &&
	       take_id(&name);
}

static void add_indented_line(Import *import, Text whole)
{
	Text line = text_trimmed(whole);

	if (text_is(line, "--") || text_is(line, "-")) {
		if (!import->entry.is_in_waker)
			listed_stack_end_kernel(import->stack);
	} else if (text_starts_with(line, "--  ") || text_is(line, "-                -")) {
		end_waker(import);
	} else if (text_starts_with(line, "waker:")) {
		add_waker(import, line);
	} else if (listing_drop_prefix(&line, "target:")) {
		add_target(import, line);
		return;
	} else if (listing_drop_prefix(&line, "- ") || is_stackcounts_process(import, whole)) {
		uint32_t id = take_id(&line);

		import->entry.sample.thread = add_thread(import, line, id);
	} else {
		listed_stack_add(import->stack, line);
	}
	import->entry.has_lines = true;
}

static void add_line(Import *import, Text line)
{
	if (listing_is_number(text_trimmed(line)) &&
	    (import->entry.has_lines || text_indent(line))) {
		end_entry(import, text_trimmed(line));
	} else if (bcc_parse_banner(text_trimmed(line), &import->tool)) {
		import->has_banner = true;
		drop_entry(import);
	} else if (text_indent(line)) {
		add_indented_line(import, line);
	}
}

static bool read_bcc(const ByteSource *source, Profile *profile, GError **error)
{
	g_autoptr(ListedStack) stack = listed_stack_new(profile);
	g_auto(Lines) lines;

	lines_init(&lines, source);
	Import import = { profile, &lines, stack, .tool = bcc_guess_tool(lines.rest) };

	for (Text line; listing_next_line(&lines, &line);)
		add_line(&import, line);
	drop_entry(&import);
	g_autofree char *note = g_strdup_printf(
		"%s has no banner, so its numbers are taken for %s", source->name,
		import.tool.measure == MEASURE_WAIT_US
			? "microseconds off the CPU, since its stacks end in the scheduler"
			: "samples");

	if (!import.has_banner)
		quality_add_note(&profile->quality, note);
	return lines_finish(&lines, profile, import.kept, "stacks", error) &&
	       (import.kept ||
	        fail(error, ERROR_ABSENT,
	             "%s is the output of a bcc tool, but lists no stacks; trace a busy process, "
	             "and end the tool with Ctrl-C",
	             source->name));
}

const Importer bcc_importer = {
	.name = "bcc stacks",
	.recognizes = recognizes,
	.read = read_bcc,
};

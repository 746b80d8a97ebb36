/*
 * The invariant: a copy of a stack counts only if, read after it and in this order, the state says
 * that the process is not running, and its record is as it was before the copy. A scheduler adds to
 * the count of reductions in that record before it lets go of a process.
 *
 * One that has moved is tried again alone, with the record before the copy read in the same system
 * call, so that it need rest for only a microsecond. Whether it waits is still decided by the first
 * glance, or those that run often would seem to wait too little. If it never rests for long enough,
 * or ends, it keeps only the function in which that glance found it.
 */
#include "agent/runtime/beam/parked.h"

#include "agent/runtime/beam/returns.h"
#include "common/runtime/beam/names.h"
#include "common/trace/special_frames.h"

enum {
	WORD = sizeof(uint64_t),
	MAX_BYTES_AT_ONCE = 256 << 10, /* of stacks, but for the last */
	MAX_TRIES = 64,
};

/* What is read of each process. */
enum {
	PART_FUNCTION,
	PART_NAME,
	PART_BEFORE,
	PART_INNER,
	PART_OUTER,
	PART_STATE,
	PART_RECORD,
	PARTS
};

struct BeamParked {
	BeamReturns *returns;
	GByteArray *buffer;
	GArray *frames;
	GArray *keys;
};

typedef struct {
	BeamParked *parked;
	BeamReader *reader;
	BeamStackTaker *take;
	void *context;
} Reading;

/* Of one process. The last two are as in BeamStackCopy. */
typedef struct {
	const BeamPart *parts;
	uint64_t lookups;
	bool is_checked;
} Copy;

BeamParked *beam_parked_new(void)
{
	BeamParked parked = { beam_returns_new(), g_byte_array_new(),
		              g_array_new(FALSE, FALSE, sizeof(struct beam_frame)),
		              g_array_new(FALSE, FALSE, sizeof(FrameKey)) };

	return g_memdup2(&parked, sizeof parked);
}

void beam_parked_free(BeamParked *parked)
{
	if (!parked)
		return;
	beam_returns_free(parked->returns);
	g_byte_array_unref(parked->buffer);
	g_array_unref(parked->frames);
	g_array_unref(parked->keys);
	g_free(parked);
}

/*
 * One that has not begun, or hibernates, resumes in shared code and says what it is at. One that is
 * in a function in C resumes behind a head of its own. And one whose first function has returned
 * is in none.
 */
static uint64_t find_function_outside_modules(const Reading *reading, const BeamGlance *glance)
{
	const struct beam_layout *layout = &reading->reader->emulator->layout;

	if (glance->resume == layout->stack_base ||
	    beam_returns_find(reading->parked->returns, reading->reader, glance->resume).mfa)
		return 0;
	return glance->resume - layout->shared_code < layout->shared_size
	               ? glance->current
	               : glance->resume - sizeof(struct beam_mfa);
}

static void plan(const Reading *reading, const BeamGlance *glance, BeamPart parts[PARTS])
{
	struct beam_range stack = glance->stack;
	uint64_t size = stack.end > stack.start ? (stack.end - stack.start) & -WORD : 0;
	bool is_long = size > BEAM_BYTES_BEFORE_GAP + BEAM_BYTES_AFTER_GAP;

	memset(parts, 0, PARTS * sizeof *parts);
	if (!glance->pid)
		return;
	if (glance->registration)
		parts[PART_NAME] = beam_part(glance->registration, BEAM_REGISTERED_NAME + WORD);
	parts[PART_RECORD] = beam_glance_record(reading->reader, glance);
	if (glance->state == TASK_RUNNING)
		return;
	uint64_t function = find_function_outside_modules(reading, glance);

	parts[PART_INNER] = beam_part(stack.start, is_long ? BEAM_BYTES_BEFORE_GAP : size);
	parts[PART_OUTER] =
		beam_part(stack.end - BEAM_BYTES_AFTER_GAP, is_long ? BEAM_BYTES_AFTER_GAP : 0);
	parts[PART_FUNCTION] = beam_part(function, function ? sizeof(struct beam_mfa) : 0);
	parts[PART_STATE] = beam_glance_state(reading->reader, glance);
}

static Copy take_copy(const Reading *reading, BeamPart *parts, size_t count, GByteArray *buffer)
{
	beam_gather(&reading->reader->memory, parts, count, buffer);
	return (Copy){ parts, beam_returns_lookups(reading->parked->returns), false };
}

static uint64_t find_name(const BeamGlance *glance, Cursor registration)
{
	cursor_seek(&registration, BEAM_REGISTERED_PROCESS);
	if (cursor_u64(&registration) != glance->address)
		return 0;
	cursor_seek(&registration, BEAM_REGISTERED_NAME);
	return cursor_u64(&registration);
}

static void start_frames(const Reading *reading, const BeamGlance *glance, Cursor function)
{
	const struct beam_mfa *mfa = cursor_bytes(&function, sizeof *mfa);
	struct beam_frame leaf =
		mfa ? (struct beam_frame){ beam_pack_mfa(mfa), 0 }
		    : beam_returns_find(reading->parked->returns, reading->reader, glance->resume);

	g_array_set_size(reading->parked->frames, 0);
	if (leaf.mfa)
		g_array_append_val(reading->parked->frames, leaf);
}

/* True if they are whole. The glance is then, or else, brought up to date. */
static bool find_frames(const Reading *reading, BeamGlance *glance, Copy copy)
{
	BeamReader *reader = reading->reader;
	const BeamPart *parts = copy.parts;
	BeamStackCopy stack = { .place = glance->stack,
		                .resume = glance->resume,
		                .inner = parts[PART_INNER].bytes,
		                .outer = parts[PART_OUTER].bytes,
		                .lookups = copy.lookups,
		                .is_checked = copy.is_checked };
	uint64_t digest = glance->digest;

	beam_glance_renew(reader, glance, parts[PART_RECORD].bytes);
	if (!beam_glance_is_at_rest(reader, parts[PART_STATE].bytes) || glance->digest != digest)
		return false;
	start_frames(reading, glance, parts[PART_FUNCTION].bytes);
	if (glance->resume == reader->emulator->layout.stack_base)
		return true;
	return reading->parked->frames->len &&
	       beam_returns_scan(reading->parked->returns, reader, &stack, reading->parked->frames);
}

static bool rests_in_same_place(const BeamGlance *a, const BeamGlance *b)
{
	return a->state != TASK_RUNNING && a->pid == b->pid && a->resume == b->resume &&
	       a->current == b->current && a->stack.start == b->stack.start &&
	       a->stack.end == b->stack.end;
}

/* Each try expects it where it was last seen at rest. */
static bool try_alone(const Reading *reading, BeamGlance expected)
{
	g_autoptr(GByteArray) buffer = g_byte_array_new();
	BeamGlance glance = expected;
	BeamPart parts[PARTS];

	for (int i = 0; i < MAX_TRIES && glance.pid == expected.pid; i++) {
		if (glance.state != TASK_RUNNING)
			expected = glance;
		plan(reading, &expected, parts);
		parts[PART_BEFORE] = parts[PART_RECORD];
		Copy copy = take_copy(reading, parts, PARTS, buffer);

		beam_glance_renew(reading->reader, &glance, parts[PART_BEFORE].bytes);
		if (rests_in_same_place(&glance, &expected) && find_frames(reading, &glance, copy))
			return true;
	}
	return false;
}

static void add_key(GArray *keys, RuntimeFunction *function, uint32_t line)
{
	FrameKey key = runtime_function_key(function, TRACE_FRAME_JIT, line, true);

	g_array_append_val(keys, key);
}

static void name_frames(const Reading *reading, const GArray *frames, GArray *keys)
{
	BeamReader *reader = reading->reader;
	const RuntimeFunction *callee = NULL;

	for (guint i = 0; i < frames->len; i++) {
		const struct beam_frame *frame = &g_array_index(frames, struct beam_frame, i);
		BeamSite site = { 0 };

		if (frame->mfa)
			site = beam_code_find_site(reader, frame);
		else
			site.function = runtime_functions_add(reader->functions, reader->file,
			                                      GAP_FRAME_NAME, "", 0);
		if (i && beam_site_shows_builtin(site, callee))
			add_key(keys, site.builtin, 0);
		if (beam_site_shows_function(site, callee))
			add_key(keys, site.function, site.line);
		callee = site.function;
	}
	if (!keys->len)
		add_key(keys,
		        runtime_functions_add(reader->functions, reader->file,
		                              BEAM_SCHEDULER_FRAME_NAME, "", 0),
		        0);
}

static bool waits_for_socket(const Reading *reading, const GArray *frames)
{
	const struct beam_frame *leaf = frames->len ? (const void *)frames->data : NULL;
	const char *name = leaf ? beam_code_find_site(reading->reader, leaf).function->name : "";

	return g_str_has_prefix(name, "prim_inet:") || g_str_has_prefix(name, "socket:");
}

static void finish(const Reading *reading, size_t index, const BeamGlance *first, Copy copy)
{
	BeamParked *parked = reading->parked;
	BeamStack stack = { first->state, find_name(first, copy.parts[PART_NAME].bytes),
		            .end = STACK_WHOLE };
	BeamGlance glance = *first;

	g_array_set_size(parked->keys, 0);
	/*
	 * A new process is in the table before its record is filled in, which may still say where
	 * the last owner waited. What freed the record has then left a registration that is none.
	 * It is its creator that runs.
	 */
	if (first->registration && !stack.name)
		stack.state = TASK_RUNNING;
	if (stack.state != TASK_RUNNING) {
		if (!find_frames(reading, &glance, copy) && !try_alone(reading, *first)) {
			start_frames(reading, first, cursor_over(NULL, 0));
			stack.end = STACK_UNREADABLE;
		}
		if (stack.end == STACK_WHOLE || parked->frames->len)
			name_frames(reading, parked->frames, parked->keys);
		if (stack.state == TASK_SLEEP && waits_for_socket(reading, parked->frames))
			stack.state = TASK_IO;
	}
	stack.keys = (const FrameKey *)parked->keys->data;
	stack.key_count = parked->keys->len;
	reading->take(reading->context, index, &stack);
}

void beam_parked_read(BeamParked *parked, BeamReader *reader, const BeamGlance *glances,
                      size_t count, BeamStackTaker *take, void *context)
{
	Reading reading = { parked, reader, take, context };
	g_autofree BeamPart *parts = g_new(BeamPart, count * PARTS);

	if (count)
		beam_returns_check(parked->returns, reader);
	for (size_t done = 0, some; done < count; done += some) {
		size_t size = 0;

		for (some = 0; done + some < count && size < MAX_BYTES_AT_ONCE; some++) {
			plan(&reading, &glances[done + some], &parts[some * PARTS]);
			size += parts[some * PARTS + PART_INNER].size;
		}
		Copy copy = take_copy(&reading, parts, some * PARTS, parked->buffer);

		copy.is_checked = true;
		for (size_t i = 0; i < some; i++, copy.parts += PARTS)
			if (glances[done + i].pid)
				finish(&reading, done + i, &glances[done + i], copy);
	}
}

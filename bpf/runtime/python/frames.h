/* Adds the frames of a CPython thread to its sample, if the agent has found an interpreter. */
#pragma once

#include "bpf/walk/unwind.h"

enum {
	PYTHON_THREAD_SLOTS = 4096,
	PYTHON_SEEN_SLOTS = 65536,
	MAX_PYTHON_THREADS = 4096,
	/* A search is not repeated before 250 to 1,000 times its own length has passed. */
	PYTHON_REST_PER_THREAD_NS = 100000,
	/* Sizes of the native frame of _PyEval_EvalFrameDefault, with room to spare. */
	USUAL_INTERPRETER_FRAME = 1 << 10,
	MAX_INTERPRETER_FRAME = 64 << 10,
	NO_FRAME = 1, /* unreadable, but not the end of a chain */
};

/* Only a hint: a state is checked whenever it is used. */
struct python_thread {
	__u64 key;
	__u64 state; /* 0 if the thread ran no Python */
	__u64 next_search_ns;
};

struct python_memory {
	struct python_thread threads[PYTHON_THREAD_SLOTS];
	__u16 seen_code[PYTHON_SEEN_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_memory);
} python_memory SEC(".maps");

struct python_walker {
	struct walker walker;
	struct python_memory *memory;
};

/* Gives 0 if it fails. */
static __always_inline __u64 read_word(const struct walker *walker, __u64 address)
{
	__u64 *word = &walker->walk->python.word;

	read_user(walker, word, sizeof *word, address);
	return *word;
}

static __always_inline struct python_thread *thread_hint(const struct python_walker *context,
                                                         __u64 thread_id, __u64 *key)
{
	*key = python_mix(context->walker.walk->sample.image, thread_id);
	return &context->memory->threads[*key % PYTHON_THREAD_SLOTS];
}

static __always_inline __u64 height_on_stack(const struct walker *walker, __u64 address)
{
	return address - walker->walk->leaf.registers[REGISTER_SP];
}

/* Sets the walk's frame to this _PyCFrame's innermost. Gives the _PyCFrame before it. */
static __always_inline __u64 start_at_c_frame(const struct walker *walker, __u64 address)
{
	struct python_walk *walk = &walker->walk->python;

	walk->outer = address;
	read_user(walker, &walk->outer_c_frame, sizeof walk->outer_c_frame, address);
	if (walker->walk->space.python.linkage == PYTHON_C_FRAMES) {
		walk->frame = walk->outer_c_frame.frame;
		return walk->outer_c_frame.previous;
	}
	walk->frame = walk->outer_c_frame.first_word;
	return walk->outer_c_frame.frame;
}

/* Looks at one thread state, or moves on to the next interpreter's list of them. */
static long search_thread(__u32 round, struct python_walker *context)
{
	const struct walker *walker = &context->walker;
	const struct python_layout *layout = &walker->walk->space.python;
	struct python_walk *walk = &walker->walk->python;
	__u64 state = walk->state, key;

	walk->searched = round;
	if (!state) {
		if (!walk->interpreter)
			return WALK_STOP;
		walk->state = read_word(walker, walk->interpreter + layout->interpreter_threads);
		walk->interpreter = read_word(walker, walk->interpreter + layout->interpreter_next);
		return WALK_ON;
	}
	read_user(walker, &walk->object, PYTHON_THREAD_SIZE, state);
	__u64 thread_id = python_word(&walk->object, layout->thread_id);
	struct python_thread *hint = thread_hint(context, thread_id, &key);

	/* The list's other threads are spared a search of their own. A hint leads to no list. */
	walk->state = round ? python_word(&walk->object, PYTHON_THREAD_NEXT) : 0;
	if (round) {
		hint->key = key;
		hint->state = state;
	}
	if (thread_id != walk->thread_id)
		return WALK_ON;
	/* A thread can be in several interpreters, and is taken to run in the newest. */
	if (!round && python_word(&walk->object, PYTHON_THREAD_INTERPRETER) != walk->interpreter &&
	    walker->walk->sample.time_ns > hint->next_search_ns)
		return WALK_ON;

	__u64 innermost = python_word(&walk->object, layout->thread_frame);
	walk->frame = innermost;
	walk->fallback = 0;
	if (layout->linkage != PYTHON_ENTRY_FRAMES) {
		__u64 previous = start_at_c_frame(walker, innermost);

		if (height_on_stack(walker, innermost) < USUAL_INTERPRETER_FRAME)
			walk->fallback = previous;
		if (!walk->frame && walk->fallback)
			walk->frame = NO_FRAME;
	}
	return walk->frame ? WALK_STOP : WALK_ON;
}

/* Sets the walk's frame to the thread's innermost, or to 0. The GIL plays no part. */
static __always_inline void find_python_thread(struct python_walker *context, __u64 thread_id)
{
	struct walk *native = context->walker.walk;
	struct python_walk *walk = &native->python;
	__u64 key;
	struct python_thread *hint = thread_hint(context, thread_id, &key);

	walk->frame = 0;
	walk->thread_id = thread_id;
	walk->state = hint->key == key ? hint->state : 0;
	if (hint->key == key && !walk->state && native->sample.time_ns < hint->next_search_ns)
		return;
	walk->interpreter = read_word(&context->walker, native->space.python.interpreters);
	bpf_loop(MAX_PYTHON_THREADS, search_thread, context, 0);
	if (walk->searched)
		hint->next_search_ns =
			native->sample.time_ns + walk->searched * PYTHON_REST_PER_THREAD_NS;
	hint->key = key;
	if (!walk->frame)
		hint->state = 0;
}

static __always_inline __u64 read_string_tag(const struct walker *walker, __u64 address)
{
	struct python_object *string = &walker->walk->python.object;
	__u64 reach = python_string_reach(address);

	/* Reading from nowhere leaves zeros. */
	if (reach < sizeof *string)
		bpf_probe_read_kernel(string, sizeof *string, NULL);
	read_user(walker, string, at_most(reach, sizeof *string), address);
	return python_string_tag(string);
}

static __always_inline void take_code_tag(const struct python_walker *context, __u64 code)
{
	const struct walker *walker = &context->walker;
	const struct python_layout *layout = &walker->walk->space.python;
	struct python_walk *walk = &walker->walk->python;

	read_user(walker, &walk->object, PYTHON_CODE_SIZE, code);
	__u64 tag = python_code_tag(layout, &walk->object);
	if (!layout->code_version) {
		__u64 file = python_word(&walk->object, PYTHON_CODE_FILE);

		tag ^= read_string_tag(walker, python_word(&walk->object, PYTHON_CODE_NAME));
		if (file != walk->file)
			walk->file_tag = read_string_tag(walker, file);
		walk->file = file;
		tag = python_mix(tag, walk->file_tag);
	}
	walk->last.address = code;
	walk->last.tag = tag;

	/* The agent has to read the names while they exist. */
	__u64 hash = python_mix(walker->walk->sample.image + code, tag);
	__u16 *seen = &context->memory->seen_code[hash % PYTHON_SEEN_SLOTS];
	walk->has_new_code |= *seen ^ (__u16)(hash >> 48);
	*seen = hash >> 48;
}

/*
 * Before 3.13, the interpreter publishes a call from C before it has linked that call's frames, and
 * meanwhile the chain is what the stack held before. The call has not begun, so it is left out.
 */
static __always_inline long leave_broken_chain(const struct walker *walker)
{
	struct raw_sample *sample = &walker->walk->sample;
	struct python_walk *walk = &walker->walk->python;

	if (!walk->fallback) {
		sample->python_end = WALK_UNREADABLE;
		return WALK_STOP;
	}
	start_at_c_frame(walker, walk->fallback);
	sample->python_count = walk->fallback = walk->c_frame = walk->landmark = 0;
	return walk->frame ? WALK_ON : WALK_STOP;
}

/* Adds one frame, or one entry from C. */
static long walk_python_frame(__u32 round, struct python_walker *context)
{
	const struct walker *walker = &context->walker;
	const struct python_layout *layout = &walker->walk->space.python;
	struct raw_sample *sample = &walker->walk->sample;
	struct python_walk *walk = &walker->walk->python;
	struct python_frame found = { walk->frame, 0, PYTHON_ENTRY };

	if (layout->linkage == PYTHON_C_FRAMES && walk->frame == walk->outer_c_frame.frame) {
		found.address = walk->c_frame;
		walk->c_frame = walk->outer;
		walk->outer = walk->outer_c_frame.previous;
		read_user(walker, &walk->outer_c_frame, sizeof walk->outer_c_frame, walk->outer);
	} else if (walk->frame == walk->landmark ||
	           !read_user(walker, &walk->object, PYTHON_FRAME_SIZE, walk->frame)) {
		return leave_broken_chain(walker);
	} else {
		/* The low bits may say how the reference is counted. */
		__u64 code = python_word(&walk->object, layout->frame_code) & -8;
		__s32 instruction = python_word(&walk->object, PYTHON_FRAME_INSTRUCTION) - code -
		                    layout->code_bytecode;

		if (!(round & (round - 1)))
			walk->landmark = walk->frame;
		walk->frame = python_word(&walk->object, layout->frame_previous);
		if (layout->linkage == PYTHON_C_FRAMES ||
		    (__u8)python_field(&walk->object, layout->frame_owner) < PYTHON_OWNED_BY_C) {
			if (code != walk->last.address)
				take_code_tag(context, code);
			found = walk->last;
			found.instruction = instruction;
		} else if (walk->fallback && !walk->has_entry) {
			if (height_on_stack(walker, found.address) > MAX_INTERPRETER_FRAME)
				return leave_broken_chain(walker);
			walk->has_entry = true;
		}
	}

	__u64 at = sample_word_count(sample);
	barrier_var(at);
	if (at > MAX_SAMPLE_WORDS - PYTHON_FRAME_WORDS)
		return WALK_STOP;
	*(struct python_frame *)&walker->walk->frames[at] = found;
	sample->python_count++;
	if (walk->frame || found.instruction != PYTHON_ENTRY)
		return WALK_ON;
	sample->python_end = WALK_AT_ENTRY;
	return WALK_STOP;
}

/* Whether it waits to take the GIL or to see it taken, it does so on a futex inside the GIL. */
static __always_inline bool awaits_gil(const struct walker *walker, __u64 interpreter)
{
	const struct python_layout *layout = &walker->walk->space.python;
	__u64 futex = awaited_futex(&walker->walk->leaf);
	__u64 gil = layout->interpreters + layout->only_gil;

	if (!futex)
		return false;
	if (!layout->only_gil) {
		/* A thread that is yet to run any Python. */
		if (!interpreter)
			interpreter = read_word(walker, layout->interpreters);
		gil = read_word(walker, interpreter + layout->interpreter_gil);
	}
	return futex - gil < PYTHON_GIL_SIZE;
}

/* Comes right after the search, while the thread's state is the last object that was read. */
static __always_inline void add_python_facts(const struct walker *walker)
{
	struct walk *walk = walker->walk;
	__u64 interpreter = walk->python.frame
	                            ? python_word(&walk->python.object, PYTHON_THREAD_INTERPRETER)
	                            : 0;

	if (awaits_gil(walker, interpreter))
		walk->sample.python_facts = PYTHON_AWAITS_GIL;
	if (interpreter &&
	    (__u32)read_word(walker, interpreter + walk->space.python.interpreter_collecting))
		walk->sample.python_facts |= PYTHON_COLLECTING;
}

/* Comes after the native walk. */
static __always_inline void add_python_frames(const struct walker *walker, struct task_struct *task)
{
	struct walk *walk = walker->walk;
	struct raw_sample *sample = &walk->sample;

	sample->python_count = sample->stack_pointer_words = sample->python_facts = 0;
	walk->python.has_new_code = 0;
	if (!sample->table || !walk->space.python.interpreters)
		return;
	struct python_walker context = { *walker, array_at(&python_memory, 0) };
	if (!context.memory)
		return;
	find_python_thread(&context, thread_pointer(task));
	add_python_facts(walker);
	if (!walk->python.frame)
		return;

	__u64 at = at_most(sample_word_count(sample), MAX_KERNEL_FRAMES + MAX_USER_FRAMES);
	__u64 words = at_most((sample->user_count + 1) / 2, MAX_USER_FRAMES / 2);
	bpf_probe_read_kernel(&walk->frames[at], words * sizeof(__u64), walk->stack_pointers);
	sample->stack_pointer_words = words;
	sample->python_end = WALK_TOO_DEEP;
	walk->python.c_frame = walk->python.file = walk->python.last.address = 0;
	walk->python.landmark = walk->python.has_entry = 0;
	bpf_loop(MAX_PYTHON_FRAMES, walk_python_frame, &context, 0);
}

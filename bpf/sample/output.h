/* Sends a sample to the agent, with a copy of the stack if the walk could not finish. */
#pragma once

#include "bpf/walk/unwind.h"

enum {
	/* For a stack whose top is unknown, such as a coroutine's or a signal handler's own. */
	BLIND_COPY_PAGES = 8,
	MAX_STACK_SIZE = 64 << 20,
	MAX_LINKS_FOLLOWED = 64,
	MAX_WORDS_SEARCHED = 256,
	DOUBTFUL_COPY_INTERVAL_NS = 100000000,
	DOUBTFUL_COPY_BURST = 16,
};

const volatile __u64 records_size;
bool is_frugal; /* the agent's budget is spent */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

static __always_inline __u64 sample_size(const struct walk *walk)
{
	__u64 words = at_most(sample_word_count(&walk->sample), MAX_SAMPLE_WORDS);

	return sizeof walk->sample + words * sizeof *walk->frames;
}

static __always_inline __u64 pages_to_copy(struct task_struct *task, __u64 from)
{
	__u64 to_main_top = task->mm->start_stack - from,
	      to_thread_top = thread_pointer(task) - from;
	__u64 size = to_main_top < to_thread_top ? to_main_top : to_thread_top;

	if (size > MAX_STACK_SIZE)
		return BLIND_COPY_PAGES;
	return size / STACK_PAGE_SIZE < MAX_COPIED_PAGES ? size / STACK_PAGE_SIZE + 1
	                                                 : MAX_COPIED_PAGES;
}

struct link_search {
	struct walker walker;
	__u64 from;
	__u64 size;
};

static long follow_link(__attribute__((unused)) __u32 round, struct link_search *search)
{
	struct walk *walk = search->walker.walk;
	__u64 link = walk->link;

	if (!read_stack(&search->walker, link, &walk->link) || walk->link == link)
		walk->link = 0;
	return walk->link - search->from < search->size ? WALK_ON : WALK_STOP;
}

static __always_inline bool is_erlang(const struct raw_sample *sample)
{
	const char *name = sample->process_name;

	return name[0] == 'b' && name[1] == 'e' && name[2] == 'a' && name[3] == 'm' &&
	       name[4] == '.';
}

static __always_inline bool is_erlang_frame(const struct link_search *search, __u64 link)
{
	__u64 frame[2], code;

	return link % sizeof(__u64) == 0 && link >> 32 && !(link >> 47) &&
	       link - search->from >= search->size &&
	       read_user(&search->walker, frame, sizeof frame, link) &&
	       frame[0] - link - sizeof frame < STACK_PAGE_SIZE &&
	       read_user(&search->walker, &code, sizeof code, frame[1] - sizeof code) &&
	       ends_in_erlang_call(code);
}

/*
 * Erlang calls native code on another stack than its own. The way back is in the frame pointer, or
 * where that code has saved it. Of the words that could be it, the inner ones are left-overs.
 */
static long find_erlang_frame(__u32 round, struct link_search *search)
{
	struct walk *walk = search->walker.walk;
	__u64 word;

	if (!read_stack(&search->walker, walk->sp + round * sizeof word, &word))
		return WALK_STOP;
	if (is_erlang_frame(search, word))
		walk->link = word;
	return WALK_ON;
}

/* The page where frame pointers leave the copy, as from Go's runtime to a goroutine, or 0. */
static __always_inline __u64 find_other_stack(const struct walker *walker, __u64 from, __u64 size)
{
	struct link_search search = { *walker, from, size };
	struct walk *walk = walker->walk;

	walk->link = walk->tracked[TRACKED_FP];
	if (is_erlang(&walk->sample)) {
		if (!is_erlang_frame(&search, walk->link)) {
			walk->link = 0;
			bpf_loop(MAX_WORDS_SEARCHED, find_erlang_frame, &search, 0);
		}
		return walk->link & -STACK_PAGE_SIZE;
	}
	if (walk->link - from >= size)
		return 0;
	bpf_loop(MAX_LINKS_FOLLOWED, follow_link, &search, 0);
	return walk->link - from < size || walk->link % sizeof(__u64)
	               ? 0
	               : walk->link & -STACK_PAGE_SIZE;
}

static __always_inline void copy_pages(const struct walker *walker, struct bpf_dynptr *record,
                                       __u32 offset, __u64 from, __u32 limit)
{
	for (__u32 i = 0; i < limit; i++) {
		void *page = bpf_dynptr_data(record, offset + i * STACK_PAGE_SIZE, STACK_PAGE_SIZE);

		if (!page)
			break;
		/* A large frame may have pages that were never touched. They read as zeros. */
		read_user(walker, page, STACK_PAGE_SIZE, from + i * STACK_PAGE_SIZE);
	}
}

static __always_inline void describe_registers(const struct walk *walk, struct stack_copy *copy)
{
	__builtin_memcpy(copy->registers, walk->leaf.registers, sizeof walk->leaf.registers);
	copy->registers[REGISTER_SP] = walk->sp;
	copy->registers[REGISTER_SPARE] = walk->tracked[TRACKED_SPARE];
	copy->registers[REGISTER_FP] = walk->tracked[TRACKED_FP];
	copy->registers[REGISTER_IP] = walk->tracked[TRACKED_IP];
	copy->known_registers = 1ULL << REGISTER_SP | 1ULL << REGISTER_SPARE | 1ULL << REGISTER_FP |
	                        1ULL << REGISTER_IP;
	if (walk->sample.user_count == 1)
		copy->known_registers = (1ULL << REGISTER_COUNT) - 1;
}

static __always_inline bool send_with_stack(const struct walker *walker, struct task_struct *task)
{
	struct walk *walk = walker->walk;
	__u64 from = (walk->sp - RED_ZONE_SIZE) & -STACK_PAGE_SIZE,
	      pages = pages_to_copy(task, from);
	/*
	 * An Erlang process's stack is in the heap, and its distance from a thread's means nothing.
	 */
	if (is_erlang(&walk->sample) && pages > BLIND_COPY_PAGES)
		pages = BLIND_COPY_PAGES;
	__u64 size = sample_size(walk);
	__u64 other = find_other_stack(walker, from, pages * STACK_PAGE_SIZE);
	__u32 other_offset = size + sizeof(struct stack_copy);
	__u32 pages_offset = other_offset + (other ? OTHER_STACK_PAGES * STACK_PAGE_SIZE : 0);
	struct bpf_dynptr record;

	if (bpf_ringbuf_reserve_dynptr(&records, pages_offset + pages * STACK_PAGE_SIZE, 0,
	                               &record)) {
		bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
		return false;
	}
	bpf_dynptr_write(&record, 0, &walk->sample, size, 0);
	struct stack_copy *copy = bpf_dynptr_data(&record, size, sizeof *copy);
	if (copy) {
		describe_registers(walk, copy);
		copy->address = from;
		copy->other_address = other;
	}
	if (other)
		copy_pages(walker, &record, other_offset, other, OTHER_STACK_PAGES);
	copy_pages(walker, &record, pages_offset, from, MAX_COPIED_PAGES);
	if (has_moved(walker)) {
		bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
		return false;
	}
	bpf_ringbuf_submit_dynptr(&record, BPF_RB_FORCE_WAKEUP);
	return true;
}

/*
 * A frame pointer that leads to no known code has found new code, or was no frame pointer. Only
 * the agent can tell, and since the second happens at every sample, it is asked at a limited rate.
 */
static __always_inline void ration_doubtful_copies(struct walk *walk)
{
	__u64 now_ns = walk->sample.time_ns;

	if (walk->sample.end != WALK_MISSED || !walk->has_guessed || walk->mapping.end)
		return;
	if (walk->doubts_paid_ns < now_ns)
		walk->doubts_paid_ns = now_ns;
	if (walk->doubts_paid_ns - now_ns < (__u64)DOUBTFUL_COPY_BURST * DOUBTFUL_COPY_INTERVAL_NS)
		walk->doubts_paid_ns += DOUBTFUL_COPY_INTERVAL_NS;
	else
		walk->sample.end = WALK_UNMAPPED;
}

/* A wait's stack can be taken again later, so it is sent only while there is plenty of room. */
static __always_inline bool send_sample(const struct walker *walker, struct task_struct *task,
                                        enum raw_kind kind)
{
	__u64 waiting = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
	struct walk *walk = walker->walk;

	if (kind != RAW_CPU && (waiting > records_size / 2 || has_moved(walker)))
		return false;
	if (is_frugal && walk->sample.end == WALK_MISSED)
		walk->sample.end = WALK_MISSED_NO_BUDGET;
	ration_doubtful_copies(walk);
	if (walk->sample.end == WALK_MISSED) {
		/* Copies leave the last quarter to samples, which are a hundred times smaller. */
		if (waiting < records_size / 4 * 3 && send_with_stack(walker, task))
			return true;
		if (kind != RAW_CPU)
			return false;
		walk->sample.end = WALK_MISSED_NO_ROOM;
	}
	/* Waking the agent costs more than a whole sample, so it mostly comes by its own timer. */
	__u64 flags = waiting > records_size / 4 || (walk->python.has_new_code && !is_frugal)
	                      ? BPF_RB_FORCE_WAKEUP
	                      : BPF_RB_NO_WAKEUP;
	return bpf_ringbuf_output(&records, &walk->sample, sample_size(walk), flags) == 0;
}

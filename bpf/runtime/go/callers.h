/*
 * Callers that no native walk finds. They are in what a goroutine saved when its thread went over
 * to its own stack, and are sent as runtime frames at GO_CALLER. The agent decides if they fit.
 */
#pragma once

#include "bpf/runtime/go/layout.h"
#include "bpf/walk/runtime_frames.h"

/* In a goroutine. */
enum { GO_SAVED_SP = 56, GO_SAVED_IP = 64 };

static __always_inline bool add_go_caller(struct walk *walk, __u64 address, __u64 frame_pointer)
{
	__u32 callers_sp = frame_pointer + 2 * sizeof(__u64);

	return add_runtime_frame(walk, (struct runtime_frame){ address, callers_sp, GO_CALLER });
}

/*
 * A stack that is being moved stays as it was until all its frame pointers lead into the new one.
 */
static long follow_go_frame(__attribute__((unused)) __u32 round, const struct walker *walker)
{
	struct walk *walk = walker->walk;
	__u64 frame = walk->link, address;

	return frame && read_stack(walker, frame + sizeof frame, &address) &&
	                       read_stack(walker, frame, &walk->link) &&
	                       add_go_caller(walk, address, 0)
	               ? WALK_ON
	               : WALK_STOP;
}

static __always_inline bool may_end_in_morestack(const struct walker *walker)
{
	const struct walk *walk = walker->walk;

	return walk->sample.end == WALK_MISSED ||
	       go_code_has(&go_layout_of(walker)->morestack, walk->tracked[TRACKED_IP]);
}

/* For a goroutine whose own stack is not the one in use, and whose saved address is `ip`. */
static __always_inline void add_go_callers(const struct walker *walker, __u64 goroutine, __u64 ip)
{
	const struct go_layout *layout = go_layout_of(walker);
	struct walker context = *walker;
	struct walk *walk = walker->walk;
	bool has_switched = go_code_has(&layout->switch_mark, ip);

	if (has_switched ? !layout->switches_without_frame : !may_end_in_morestack(walker))
		return;
	/* Either way the function has no frame, so the frame pointer is still its caller's. */
	__u64 caller = read_word(walker, read_word(walker, goroutine + GO_SAVED_SP));

	walk->link = read_word(walker, goroutine + layout->goroutine_saved_fp);
	if (has_switched) {
		begin_runtime_frames(walk);
		add_go_caller(walk, caller, walk->link);
		walk->sample.runtime_facts = GO_HAS_SWITCHED;
		walk->sample.runtime_end = WALK_AT_ENTRY;
	} else if (add_go_caller(walk, ip, 0) && add_go_caller(walk, caller, 0)) {
		bpf_loop(GO_MAX_CALLERS - 2, follow_go_frame, &context, 0);
	}
}

/* Pairs the entry of an allocator's function with its return, in one thread. */
#pragma once

#include "bpf/source/heap/objects.h"
#include "bpf/source/heap/pace.h"
#include "common/arch/branch_condition.h"

enum {
	/* An exception leaves a call that never returns. Its inner calls come soon, and near. */
	LONGEST_CALL_NS = 2000000,
	DEEPEST_CALL = 2048,
	TURNOVER_SLOTS = 256,
	WAS_ALLOCATED = 1,
	WAS_OLD = 2,
	LAST_ERROR = 4095,
	MAY_WRITE = 0x2,
	MAPPING_IS_FIXED = 0x10,
	MAPPING_IS_ANONYMOUS = 0x20,
};

struct open_call {
	__u64 sp; /* at its entry; 0 if there is none */
	__u64 time_ns;
	__u64 size;
	__u64 result_place; /* if it does not return the address */
	__u32 window;
};

struct heap_thread {
	struct user_state user;
	__u64 arguments[HEAP_ARGUMENTS];
	struct heap_object sampled; /* its size is 0 unless this probe has found one */
	struct open_call calls[WATCH_KINDS];
	struct pace paces[WATCH_KINDS];
	__u32 turnover[TURNOVER_SLOTS]; /* what this window last saw of an address */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct heap_thread);
} heap_threads SEC(".maps");

static __always_inline __u64 kind_of(union heap_probe probe)
{
	return at_most(probe.watch % WATCH_KINDS, WATCH_KINDS - 1);
}

static __always_inline __u64 sp_at_entry(const struct heap_thread *thread, union heap_probe probe)
{
	return thread->user.registers[REGISTER_SP] + probe.sp_height;
}

__noinline int read_arguments(struct heap_thread *thread, __u64 cookie)
{
	union heap_probe probe = { cookie };

	if (!thread)
		return 0;
	read_user_state(bpf_get_current_task_btf(), &thread->user);
	for (int i = 0; i < HEAP_ARGUMENTS; i++) {
		__u64 number = probe.registers >> i * HEAP_REGISTER_BITS & HEAP_ZERO_REGISTER;

		thread->arguments[i] =
			number == HEAP_ZERO_REGISTER
				? 0
				: thread->user.registers[at_most(number, REGISTER_COUNT - 1)];
	}
	return 0;
}

/* Notes an allocation or a free, and tells whether the address was last left by an old object. */
static __always_inline bool turn_over(struct heap_thread *thread, __u32 window, __u64 address,
                                      bool is_allocation)
{
	__u64 hash = mix_hash(window, address);
	__u32 *slot = &thread->turnover[at_most(hash % TURNOVER_SLOTS, TURNOVER_SLOTS - 1)];
	__u32 tag = (__u32)(hash >> 32) << 2, last = *slot;

	*slot = is_allocation                   ? tag | WAS_ALLOCATED
	        : last == (tag | WAS_ALLOCATED) ? 0
	                                        : tag | WAS_OLD;
	return last == (tag | WAS_OLD);
}

/* A resized object counts as freed and allocated anew, even if that fails. */
__noinline int note_release(struct heap_thread *thread, struct heap_watch *watch, __u64 call)
{
	if (!thread || !watch)
		return 0;
	const __u64 *arguments = thread->arguments;

	if ((call == HEAP_FREE || call == HEAP_REALLOC) && arguments[0]) {
		release_object(watch->heap, arguments[0], watch->window);
		turn_over(thread, watch->window, arguments[0], false);
	} else if (call == HEAP_UNMAP || call == HEAP_REMAP ||
	           (call == HEAP_MAP && arguments[3] & MAPPING_IS_FIXED)) {
		if (!send_unmapping(watch->heap, arguments[0], arguments[1]) &&
		    watch->span_ns == ENDLESS_SPAN_NS)
			watch->cut_ns = agent_time_ns();
	}
	return 0;
}

static __always_inline __u64 size_asked(const __u64 *arguments, enum heap_call call)
{
	switch (call) {
	case HEAP_MALLOC:
		return arguments[0];
	case HEAP_CALLOC:
		return arguments[0] * arguments[1];
	case HEAP_MEMALIGN:
	case HEAP_REALLOC:
		return arguments[1];
	case HEAP_MAP:
		return arguments[2] & MAY_WRITE && arguments[3] & MAPPING_IS_ANONYMOUS
		               ? arguments[1]
		               : 0;
	default:
		return arguments[2];
	}
}

/* The outermost call counts, since it may return another address than those that it makes. */
__noinline int open_call(struct heap_thread *thread, __u64 cookie, __u32 window, __u64 now_ns)
{
	union heap_probe probe = { cookie };

	if (!thread || probe.call == HEAP_FREE || probe.call == HEAP_UNMAP)
		return 0;
	struct open_call *call = &thread->calls[kind_of(probe)];
	__u64 sp = sp_at_entry(thread, probe);

	if (call->window == window && call->sp - sp - 1 < DEEPEST_CALL &&
	    now_ns - call->time_ns < LONGEST_CALL_NS)
		return 0;
	*call = (struct open_call){ sp, now_ns, size_asked(thread->arguments, probe.call),
		                    probe.call == HEAP_POSIX_MEMALIGN ? thread->arguments[0] : 0,
		                    window };
	return 0;
}

static __always_inline bool leads_out_of_call(const struct heap_thread *thread,
                                              union heap_probe probe, __u32 window)
{
	const struct open_call *call = &thread->calls[kind_of(probe)];

	return probe.call == HEAP_RETURN && call->window == window &&
	       call->sp == sp_at_entry(thread, probe);
}

/* Sets `sampled`, if the lot falls on this allocation. */
__noinline int close_call(struct heap_thread *thread, struct heap_watch *watch, __u64 cookie,
                          int counts)
{
	__u64 kind = kind_of((union heap_probe){ cookie });

	if (!thread || !watch)
		return 0;
	struct open_call *call = &thread->calls[kind];
	__u64 address = thread->arguments[0], interval = watch->interval;
	bool is_replacement = false;

	call->sp = 0;
	if (call->result_place &&
	    ((__u32)address ||
	     bpf_probe_read_user(&address, sizeof address, (void *)call->result_place)))
		return 0;
	if (!address || -address <= LAST_ERROR)
		return 0;
	if (kind == WATCH_MALLOC) {
		/* Whatever had this address was freed while there were no probes. */
		release_object(watch->heap, address, watch->window);
		is_replacement = turn_over(thread, watch->window, address, true);
	}
	if (counts && (bpf_get_prandom_u32() * interval >> 32) < call->size)
		thread->sampled = (struct heap_object){ .address = address,
			                                .size = call->size,
			                                .interval = interval,
			                                .state = SLOT_LIVE,
			                                .heap = watch->heap,
			                                .window = watch->window,
			                                .weight = thread->paces[kind].weight,
			                                .tid = bpf_get_current_pid_tgid(),
			                                .watch_kind = kind,
			                                .is_replacement = is_replacement };
	return 0;
}

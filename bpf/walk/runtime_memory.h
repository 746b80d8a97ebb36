/* What the runtimes' steps remember from one sample to the next. Any of it may be overwritten. */
#pragma once

#include "bpf/walk/walk.h"

enum { THREAD_HINT_SLOTS = 4096, SEEN_CODE_SLOTS = 65536 };

/* Where a runtime keeps what it knows of a thread. The state is checked whenever it is used. */
struct thread_hint {
	__u64 key;
	__u64 state; /* 0 if the thread had none */
	__u64 next_search_ns;
};

struct runtime_memory {
	struct thread_hint threads[THREAD_HINT_SLOTS];
	__u16 seen_code[SEEN_CODE_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct runtime_memory);
} runtime_memory SEC(".maps");

struct runtime_walker {
	struct walker walker;
	struct runtime_memory *memory;
};

/* The hint is this thread's only if it has that key. */
static __always_inline struct thread_hint *thread_hint_of(const struct runtime_walker *context,
                                                          __u64 thread_id, __u64 *key)
{
	*key = mix_hash(context->walker.walk->sample.image, thread_id);
	return &context->memory->threads[*key % THREAD_HINT_SLOTS];
}

/* Not 0 if this code has not been seen before. */
static __always_inline __u32 see_code(const struct runtime_walker *context, __u64 address,
                                      __u64 tag)
{
	__u64 hash = mix_hash(context->walker.walk->sample.image + address, tag);
	__u16 *seen = &context->memory->seen_code[hash % SEEN_CODE_SLOTS];
	__u32 difference = *seen ^ (__u16)(hash >> 48);

	*seen = hash >> 48;
	return difference;
}

/* If this code is new, the agent is woken soon, so that it reads names while they exist. */
static __always_inline void note_code(const struct runtime_walker *context, __u64 address,
                                      __u64 tag)
{
	context->walker.walk->has_news |= see_code(context, address, tag);
}

/* The same, but at once: for what is freed as soon as it is no longer used. */
static __always_inline void note_fleeting_code(const struct runtime_walker *context, __u64 address,
                                               __u64 tag)
{
	context->walker.walk->has_urgent_news |= see_code(context, address, tag);
}

#include "agent/runtime/runtime_set.h"

#include "agent/capture/runtime_program.h"
#include "common/base/clock.h"

typedef struct {
	const Runtime *runtime;
	void *state;
	bool was_seen;
	struct bpf_object *program;
} Member;

struct RuntimeSet {
	RuntimeHost host;
	Sampler *sampler;
	Budget *budget;
	size_t count;
	Member members[];
};

#define FOR_EACH_MEMBER(set, member) \
	for (__auto_type(member) = (set)->members; (member) < (set)->members + (set)->count; \
	     (member)++)

RuntimeSet *runtime_set_new(const RuntimeHost *host, Sampler *sampler, Budget *budget)
{
	size_t count = 0;

	while (RUNTIMES[count])
		count++;
	RuntimeSet *set = g_malloc0(sizeof *set + count * sizeof *set->members);

	set->host = *host;
	set->host.functions = runtime_functions_new(host->modules);
	set->sampler = sampler;
	set->budget = budget;
	set->count = count;
	for (size_t i = 0; i < count; i++) {
		set->members[i].runtime = RUNTIMES[i];
		if (RUNTIMES[i]->start)
			set->members[i].state = RUNTIMES[i]->start(&set->host);
	}
	return set;
}

void runtime_set_free(RuntimeSet *set)
{
	if (!set)
		return;
	FOR_EACH_MEMBER (set, member) {
		if (member->runtime->free)
			member->runtime->free(member->state);
		runtime_program_free(member->program);
	}
	runtime_functions_free(set->host.functions);
	g_free(set);
}

static void load_program(const RuntimeSet *set, Member *member)
{
	const Runtime *runtime = member->runtime;
	size_t size;
	const void *bytes = runtime->program(&size);
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	g_autoptr(GError) error = NULL;

	member->program =
		runtime_program_load(set->sampler, runtime->kernel_id, bytes, size, &error);
	/* It is part of the agent's start, only later, and comes once whatever the targets do. */
	budget_excuse(set->budget, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
	if (!member->program)
		runtime_advise(&set->host,
		               "the kernel refused the BPF program for %s, so such stacks lack "
		               "frames: %s",
		               runtime->name, error->message);
}

void runtime_set_recognize(void *context, HostModule *module)
{
	RuntimeSet *set = context;

	FOR_EACH_MEMBER (set, member) {
		if (!member->runtime->recognize || !member->runtime->recognize(module))
			continue;
		module->runtime = member->runtime;
		if (member->runtime->program && !member->was_seen)
			load_program(set, member);
		member->was_seen = true;
		return;
	}
}

uint32_t runtime_set_attach(void *context, const Process *process, struct runtime_layout *layout)
{
	const RuntimeSet *set = context;

	FOR_EACH_MEMBER (set, member)
		if (member->program && member->runtime->attach &&
		    member->runtime->attach(member->state, process, layout))
			return member->runtime->kernel_id;
	return NO_KERNEL_RUNTIME;
}

void runtime_set_cross_stacks(RuntimeSet *set, const SlowStack *slow)
{
	FOR_EACH_MEMBER (set, member)
		if (member->runtime->cross_stacks)
			member->runtime->cross_stacks(member->state, slow);
}

void runtime_set_take_stack(RuntimeSet *set, MixedStack *stack)
{
	runtime_functions_trim(set->host.functions);
	FOR_EACH_MEMBER (set, member)
		if (member->runtime->name_frames)
			member->runtime->name_frames(member->state, stack);
	FOR_EACH_MEMBER (set, member)
		if (member->runtime->merge_frames)
			member->runtime->merge_frames(member->state, stack);
}

static bool lists_tasks(const Member *member, const Process *process)
{
	return member->was_seen && member->runtime->list_tasks &&
	       runtime_find_mapping(member->runtime, process);
}

bool runtime_set_has_tasks(const RuntimeSet *set, const Process *process)
{
	FOR_EACH_MEMBER (set, member)
		if (lists_tasks(member, process))
			return true;
	return false;
}

size_t runtime_set_list_tasks(RuntimeSet *set, const TaskQuery *query)
{
	size_t count = 0;

	runtime_functions_trim(set->host.functions);
	FOR_EACH_MEMBER (set, member)
		if (lists_tasks(member, query->process))
			count += member->runtime->list_tasks(member->state, query);
	return count;
}

static const Member *find_heap(const RuntimeSet *set, const Process *process)
{
	FOR_EACH_MEMBER (set, member)
		if (member->was_seen && member->runtime->has_own_heap &&
		    runtime_find_mapping(member->runtime, process))
			return member;
	return NULL;
}

bool runtime_set_has_heap(const RuntimeSet *set, const Process *process)
{
	return find_heap(set, process);
}

HeapReader *runtime_set_open_heap(RuntimeSet *set, const Process *process)
{
	const Member *member = find_heap(set, process);

	return member && member->runtime->open_heap
	               ? member->runtime->open_heap(member->state, process)
	               : NULL;
}

bool runtime_set_describe_frame(RuntimeSet *set, const FrameKey *key, FrameDescription *out)
{
	FOR_EACH_MEMBER (set, member)
		if (member->runtime->describe_frame &&
		    member->runtime->describe_frame(member->state, key, out))
			return true;
	return runtime_functions_describe(set->host.functions, key, out);
}

bool runtime_set_describe_module(RuntimeSet *set, uint32_t id, TraceModule *out)
{
	FOR_EACH_MEMBER (set, member)
		if (member->runtime->describe_module &&
		    member->runtime->describe_module(member->state, id, out))
			return true;
	return runtime_functions_describe_module(set->host.functions, id, out);
}

void runtime_set_catch_up(RuntimeSet *set)
{
	FOR_EACH_MEMBER (set, member)
		if (member->runtime->catch_up)
			member->runtime->catch_up(member->state);
}

void runtime_set_sweep(RuntimeSet *set, const ProcessTable *processes, int64_t now_ns)
{
	FOR_EACH_MEMBER (set, member)
		if (member->runtime->sweep)
			member->runtime->sweep(member->state, processes, now_ns);
}

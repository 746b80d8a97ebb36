/* Runs at each tick of each CPU's clock event. */
#include "bpf/output.h"
#include "bpf/targets.h"
#include "bpf/unwind.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk);
} walks SEC(".maps");

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = process_id(task);

	if (!current_is_target(pid))
		return 0;
	struct walk *walk = array_at(&walks, 0);
	if (!walk)
		return 0;

	struct raw_sample *sample = &walk->sample;
	sample->time_ns = bpf_ktime_get_ns();
	sample->image = task->group_leader->start_time + task->self_exec_id;
	sample->pid = pid;
	sample->tid = thread_id(task);
	__builtin_memcpy(sample->process_name, task->group_leader->comm, TASK_NAME_SIZE);
	__builtin_memcpy(sample->thread_name, task->comm, TASK_NAME_SIZE);

	long size = 0;
	if (interrupted_kernel(context))
		size = bpf_get_stack(context, walk->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0);
	sample->kernel_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	unwind_user_stack(walk, task);
	send_sample(walk, task);
	return 0;
}

__u64 symbol_address;
char symbol_text[KERNEL_SYMBOL_SIZE];

/* The agent runs this to name a kernel address, which spares it reading all of kallsyms. */
SEC("syscall")
int name_kernel_address(void)
{
	static const char format[] = "%pS";

	bpf_snprintf(symbol_text, sizeof symbol_text, format, &symbol_address,
	             sizeof symbol_address);
	return 0;
}

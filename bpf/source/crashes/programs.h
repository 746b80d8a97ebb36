/*
 * Watches for crashes. Stacks are taken as signals are delivered, while the memory is still there.
 * Whether it was a crash is known only at the exit, whose report tells the agent which stack
 * counts.
 */
#pragma once

#include "bpf/runtime/runtimes.h"
#include "bpf/sample/sample.h"
#include "bpf/source/crashes/faults.h"
#include "bpf/source/crashes/remains.h"

enum {
	/* Runtimes fault on purpose, and a child may crash in a loop. */
	SIGNAL_STACK_INTERVAL_NS = 100000000,
	LONGEST_PANIC_NS = 1000000000,
	HANDLER_DEFAULT = 0,
	HANDLER_IGNORE = 1,
	INFO_OF_KERNEL = 1, /* in place of an address, as 0 is for a user's signal */
	SENT_BY_TIMER = -2,
};

/* The start of a siginfo, which is the same everywhere. */
struct signal_info {
	int signal;
	int error;
	int code;
	__u64 address;
};

/* The CPU's walk will not do where interrupts are on, and this is too large for the stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct user_state);
} exit_states SEC(".maps");

__u64 fault_stacks_paid_ns;
__u64 death_stacks_paid_ns;
struct process_identity identified;

static __always_inline struct signal_info read_signal_info(__u64 address)
{
	struct signal_info info = { .code = address != 0 };

	if (address > INFO_OF_KERNEL)
		bpf_probe_read_kernel(&info, sizeof info, (void *)address);
	return info;
}

static __always_inline __u64 user_stack_pointer(struct task_struct *task)
{
	struct user_state *user = array_at(&exit_states, 0);

	if (!user)
		return 0;
	read_user_state(task, user);
	return user->registers[REGISTER_SP];
}

/* After a call to where there is no code, the walk begins at that call. A return leaves no trace.
 */
static __always_inline void undo_stray_call(const struct walker *walker)
{
	struct walk *walk = walker->walk;
	__u64 *registers = walk->leaf.registers;
	__u64 link = without_signature(walk, registers[REGISTER_SPARE]);

	if (HAS_LINK_REGISTER ? link == without_signature(walk, registers[REGISTER_IP])
	                      : registers[REGISTER_SP] % (2 * sizeof link) == 0)
		return;
	if (!HAS_LINK_REGISTER) {
		link = read_word(walker, registers[REGISTER_SP]);
		registers[REGISTER_SP] += sizeof link;
	}
	registers[REGISTER_IP] = link - (HAS_LINK_REGISTER ? sizeof(__u32) : 1);
	begin_at_leaf(walk);
	walk->sample.end = WALK_MISSED;
}

/* It comes only once, so its copy is sent whatever the agent's budget. */
static __always_inline void send_last_stack(const struct walker *walker)
{
	struct walk *walk = walker->walk;

	if (walk->sample.end == WALK_MISSED) {
		plan_pages(walk);
		if (send_with_stack(walker))
			return;
		walk->sample.end = WALK_MISSED_NO_ROOM;
	}
	bpf_ringbuf_output(&records, &walk->sample, sample_size(walk), BPF_RB_FORCE_WAKEUP);
}

/* Whether its stack is wanted. A fault in the handler of another is only a consequence. */
static __always_inline bool note_handled_signal(struct task_struct *task, const struct fault *now)
{
	struct task_key key = key_of_task(task);

	if (fault_in_hand(task, now->sp, now->time_ns))
		return false;
	if (!(SIGNAL_BIT(now->signal) & FAULT_SIGNALS)) {
		bpf_map_delete_elem(&thread_faults, &key);
		return false;
	}
	struct fate *fate = fate_of(task);

	bpf_map_update_elem(&thread_faults, &key, now, BPF_ANY);
	if (fate)
		fate->last = *now;
	return !is_frugal &&
	       take_ration(&fault_stacks_paid_ns, now->time_ns, SIGNAL_STACK_INTERVAL_NS);
}

/* Likewise. Most fatal signals reach each thread as a SIGKILL, and then one stands for all. */
static __always_inline bool note_fatal_signal(struct task_struct *task, const struct fault *now)
{
	bool is_for_all = now->signal == SIGNAL_KILL;

	if (!is_crash_signal(is_for_all ? task->signal->group_exit_code & EXIT_SIGNAL_MASK
	                                : now->signal))
		return false;
	struct fate *fate = fate_of(task);

	if (!fate || fate->has_stack ||
	    (is_for_all && task->pid != ((int)fate->own_killer ?: task->tgid)))
		return false;
	const struct fault *cause = fault_in_hand(task, now->sp, now->time_ns);

	/* A handler has given up, and raised its signal again. */
	if (!cause && fate->last.signal == now->signal &&
	    now->time_ns - fate->last.time_ns < LONGEST_HANDLER_NS)
		cause = &fate->last;
	if (cause)
		fate->blamed = *cause;
	fate->has_stack = true;
	return take_ration(&death_stacks_paid_ns, now->time_ns, SIGNAL_STACK_INTERVAL_NS);
}

/* Interrupts are off here, so it may use the CPU's walk. */
SEC("?tp_btf/signal_deliver")
int take_signal(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct walker walker = { .walk = array_at(&walks, 0) };
	struct walk *walk = walker.walk;
	__u64 handler = HANDLER_IGNORE;

	if (!walk || task->flags & PF_KTHREAD || !is_target(task))
		return 0;
	bpf_probe_read_kernel(&handler, sizeof handler, (void *)arguments[2]);
	read_user_state(task, &walk->leaf);
	struct fault now = { agent_time_ns(), walk->leaf.registers[REGISTER_SP],
		             task->blocked.sig[0], (__u32)arguments[0] };

	if (handler == HANDLER_IGNORE ||
	    !(handler == HANDLER_DEFAULT ? note_fatal_signal(task, &now)
	                                 : note_handled_signal(task, &now)))
		return 0;
	/* In the walk, so that the verifier goes through what follows only once. */
	walk->sample.kind = handler == HANDLER_DEFAULT ? RAW_DEATH : RAW_FAULT;
	barrier();
	begin_sample(&walker, task, walk->sample.kind, 0);
	walk->sample.time_ns = now.time_ns;

	struct signal_info info = read_signal_info(arguments[1]);

	if (info.signal == SIGNAL_BAD_ADDRESS && info.code > 0 &&
	    info.address == walk->leaf.registers[REGISTER_IP])
		undo_stray_call(&walker);
	/* After a miss, a step follows frame pointers as far as the copy goes. */
	plan_pages(walk);
	/* A crash may be the first that is seen of a runtime, with no time to load its step. */
	take_runtime_step(&walker, ALL_RUNTIMES);
	send_remains(&walker);
	send_last_stack(&walker);
	return 0;
}

SEC("?tp_btf/signal_generate")
int note_sender(__u64 *arguments)
{
	struct task_struct *sender = bpf_get_current_task_btf(), *task = (void *)arguments[2];
	__u32 signal = arguments[0];

	if (!(SIGNAL_BIT(signal) & (FAULT_SIGNALS | PRIVATE_SIGNALS | SIGNAL_BIT(SIGNAL_KILL))) ||
	    !is_target(task))
		return 0;
	struct signal_info info = read_signal_info(arguments[1]);
	struct fate *fate = fate_of(task);

	if (!fate || fate->sent_signal == SIGNAL_KILL)
		return 0;
	if (sender->tgid == task->tgid) {
		if (signal == SIGNAL_KILL && !fate->own_killer)
			fate->own_killer = sender->pid;
	} else if (info.code <= 0 && info.code != SENT_BY_TIMER) {
		fate->sent_signal = signal;
		fate->is_sent_by_target = is_target(sender);
		__builtin_memcpy(fate->sender, sender->group_leader->comm, TASK_NAME_SIZE);
	}
	return 0;
}

/* A thread that ends its process from a fault's handler reports it; else the last thread does. */
SEC("?tp_btf/sched_process_exit")
int report_crash(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_key key = key_of_task(task->group_leader);
	struct {
		struct raw_sample sample;
		struct crash_report report;
	} record;
	__u32 code = task->exit_code, signal = code & EXIT_SIGNAL_MASK;

	if (!code || (signal && !is_crash_signal(signal)) || !is_target(task))
		return 0;
	const struct fate *fate = bpf_map_lookup_elem(&fates, &key);
	const struct fault *cause = NULL;
	__u64 now_ns = agent_time_ns();

	if (fate && fate->sent_signal == signal && fate->is_sent_by_target &&
	    SIGNAL_BIT(signal) & PRIVATE_SIGNALS)
		return 0;
	__builtin_memset(&record, 0, sizeof record);
	if (!signal && fate && !(task->flags & PF_SIGNALED)) {
		cause = fault_in_hand(task, user_stack_pointer(task), now_ns);
		record.report.is_after_handler = !cause;
		if (!cause && now_ns - fate->last.time_ns < LONGEST_PANIC_NS)
			cause = &fate->last;
	}
	if (signal ? task->signal->live.counter : !cause)
		return 0;
	if (signal && fate)
		cause = &fate->blamed;
	if (cause) {
		record.report.fault_ns = cause->time_ns;
		record.report.fault_signal = cause->signal;
	}
	if (fate &&
	    (fate->sent_signal == signal || fate->sent_signal == record.report.fault_signal))
		__builtin_memcpy(record.report.sender, fate->sender, TASK_NAME_SIZE);
	record.report.exit_code = code;
	record.report.is_out_of_memory = signal == SIGNAL_KILL && task->signal->oom_mm;
	describe_task(&record.sample, task, RAW_CRASH, NULL);
	bpf_ringbuf_output(&records, &record, sizeof record, BPF_RB_FORCE_WAKEUP);
	return 0;
}

__u32 pid_to_identify;

/* The agent runs this for one process, which has had no sample to tell it these. */
SEC("?iter/task")
int identify_process(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	/* Before Linux 6.1 an iterator goes through all tasks. */
	if (task && thread_id(task) == pid_to_identify)
		identified = (struct process_identity){ task->group_leader->start_time +
			                                        task->self_exec_id,
			                                !!(task->flags & PF_FORKNOEXEC) };
	return 0;
}

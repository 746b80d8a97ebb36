#include "tests/replay/shadow_stack.h"

#include <sys/syscall.h>

enum { WORD = 8, MAX_INSTRUCTION_SIZE = 15 };

typedef struct {
	uint64_t address;
	uint64_t sp;
	enum { CALLER, TRAMPOLINE, INTERRUPTED } kind;
} Caller;

static uint64_t top_word(const Snapshot *now)
{
	uint64_t word = 0;

	snapshot_read(now, now->registers.rsp, &word, sizeof word);
	return word;
}

static void push(ShadowStack *shadow, Caller caller)
{
	g_array_append_val(shadow->callers, caller);
}

static const Caller *innermost(const ShadowStack *shadow)
{
	guint count = shadow->callers->len;

	return count ? &g_array_index(shadow->callers, Caller, count - 1) : NULL;
}

static void pop(ShadowStack *shadow)
{
	g_array_set_size(shadow->callers, shadow->callers->len - 1);
}

static void note(ShadowStack *shadow, const Snapshot *now)
{
	shadow->last = now->registers;
	shadow->is_in_system_call = (long)now->registers.orig_rax >= 0;
}

void shadow_stack_init(ShadowStack *shadow, const Snapshot *now, bool was_called)
{
	*shadow = (ShadowStack){ .callers = g_array_new(FALSE, FALSE, sizeof(Caller)) };
	if (was_called)
		push(shadow, (Caller){ top_word(now), now->registers.rsp + WORD, CALLER });
	note(shadow, now);
	/* exec does not come back to a system call's instruction. */
	shadow->is_in_system_call &= now->registers.orig_rax != SYS_execve;
}

void shadow_stack_clear(ShadowStack *shadow)
{
	g_clear_pointer(&shadow->callers, g_array_unref);
}

/* It pushed the address that follows it, and went elsewhere. */
static bool has_called(const struct user_regs_struct *last, const Snapshot *now)
{
	if (now->registers.rsp != last->rsp - WORD)
		return false;
	uint64_t size = top_word(now) - last->rip;

	return size && size <= MAX_INSTRUCTION_SIZE && now->registers.rip - last->rip >= size;
}

void shadow_stack_step(ShadowStack *shadow, const Snapshot *now)
{
	const Caller *caller = innermost(shadow);

	if (has_called(&shadow->last, now)) {
		push(shadow, (Caller){ top_word(now), shadow->last.rsp, CALLER });
	} else if (caller && now->registers.rip == caller->address &&
	           now->registers.rsp == caller->sp) {
		shadow->signal_depth -= caller->kind == INTERRUPTED;
		pop(shadow);
	}
	note(shadow, now);
}

void shadow_stack_enter_handler(ShadowStack *shadow, const Snapshot *now)
{
	push(shadow, (Caller){ shadow->last.rip, shadow->last.rsp, INTERRUPTED });
	push(shadow, (Caller){ top_word(now), now->registers.rsp + WORD, TRAMPOLINE });
	shadow->signal_depth++;
	note(shadow, now);
	shadow->is_in_system_call = false;
}

void shadow_stack_get(const ShadowStack *shadow, UserStack *stack)
{
	stack->count = 0;
	stack->end = STACK_WHOLE;
	user_stack_add(stack, shadow->last.rip, !shadow->is_in_system_call, shadow->last.rsp);
	for (guint i = shadow->callers->len; i-- > 0;) {
		const Caller *caller = &g_array_index(shadow->callers, Caller, i);

		user_stack_add(stack, caller->address, caller->kind != CALLER, caller->sp);
	}
}

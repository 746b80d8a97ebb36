#include "common/unwind/go.h"

enum { MAX_DEPTH = 1 << 30 };

/* The bases of goroutines, of threads, and of what the scheduler runs on a thread's own stack. */
static const char *const roots[] = {
	"runtime.goexit",
	"runtime.mstart",
	"runtime.rt0_go",
	"runtime.mcall",
	"runtime.morestack",
	"runtime.sigtramp",
	NULL,
};

/* A signal handler makes it look as if these were called, from any instruction: also the first. */
static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic", NULL };

static UnwindRule rule_at_depth(const Arch *arch, const GoFunction *function, int32_t depth)
{
	if (!function->switches_stack && depth >= 0 && depth < MAX_DEPTH)
		return arch->go_rule(depth);
	UnwindRule rule = arch->frame_pointer_rule();

	if (function->switches_stack)
		rule.kind = RULE_STACK_SWITCH;
	return rule;
}

void go_visit_rules(const Arch *arch, const GoTable *table, const GoFunction *function,
                    uint64_t from, uint64_t to, RuleVisitor visit, void *context)
{
	GoWindow window = { .image = table->image };
	g_autofree char *name = go_table_name(table, &window, function->name);
	bool is_injected = name && g_strv_contains(injected, name);
	bool is_root = name && (g_strv_contains(roots, name) ||
	                        g_strv_contains(arch->go_entry_names, name));
	GoValues depths = go_values_of(table, &window, function, function->depths);

	while (!is_root && from < to && go_values_next(&depths)) {
		UnwindRule rule = rule_at_depth(arch, function, depths.value);

		if (is_injected && rule.kind == RULE_CALL)
			rule.kind = RULE_SIGNAL;
		if (depths.end > from) {
			visit(context, from, MIN(depths.end, to), &rule);
			from = depths.end;
		}
	}
	UnwindRule rest = is_root ? arch->first_rule() : arch->frame_pointer_rule();

	if (is_root)
		rest.kind = RULE_ENTRY;
	if (from < to)
		visit(context, from, to, &rest);
}

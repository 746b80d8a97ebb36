#include "common/unwind/go.h"

enum { MAX_DEPTH = 1 << 30 };

/* The bases of goroutines, of threads, and of what the scheduler runs on a thread's own stack. */
static const char *const roots[] = {
	"runtime.goexit", "runtime.mstart",    "runtime.rt0_go",
	"runtime.mcall",  "runtime.morestack", "runtime.sigtramp",
	"_rt0_amd64",     "_rt0_amd64_linux",  NULL,
};

static UnwindRule rule_at_depth(const GoFunction *function, int32_t depth)
{
	UnwindRule rule = unwind_rule_frame_pointer();

	if (function->switches_stack) {
		rule.kind = RULE_STACK_SWITCH;
	} else if (depth >= 0 && depth < MAX_DEPTH) {
		rule = unwind_rule_new(RULE_CALL, depth + 8);
		if (depth)
			rule.registers[REGISTER_BP] = formula_saved_at(BASE_CFA, -16);
	}
	return rule;
}

void go_visit_rules(const GoTable *table, const GoFunction *function, uint64_t from, uint64_t to,
                    RuleVisitor visit, void *context)
{
	g_autofree char *name = go_table_name(table, function);
	bool is_root = g_strv_contains(roots, name);
	g_autoptr(GArray) depths = is_root ? NULL : go_table_depths(table, function);

	for (guint i = 0; depths && i < depths->len && from < to; i++) {
		const GoDepth *row = &g_array_index(depths, GoDepth, i);
		UnwindRule rule = rule_at_depth(function, row->depth);

		if (row->end > from) {
			visit(context, from, MIN(row->end, to), &rule);
			from = row->end;
		}
	}
	UnwindRule rest = is_root ? unwind_rule_new(RULE_ENTRY, 8) : unwind_rule_frame_pointer();
	if (from < to)
		visit(context, from, to, &rest);
}

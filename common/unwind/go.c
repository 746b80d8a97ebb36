#include "common/unwind/go.h"

#include "common/arch/go.h"
#include "common/unwind/code/analysis.h"
#include "common/unwind/go_moves.h"

enum { MAX_DEPTH = 1 << 30, MAX_C_ENTRY_SIZE = 512, LAST_STEP_SIZE = 4 };

typedef enum {
	ROLE_NONE,
	ROLE_ROOT,
	ROLE_INJECTED,
	ROLE_THREAD_CALL, /* it calls a function on its thread's own stack */
	ROLE_GROWTH,      /* it goes there for good, and leaves no trace of its caller */
	ROLE_NEW_THREAD,
	ROLE_C_ENTRY, /* it has a frame like C's */
	ROLE_SIGNAL_RETURN,
} Role;

static const struct {
	const char *name;
	Role role;
} roles[] = {
	/* The bases of goroutines and threads, and the ways into the scheduler and out of it. */
	{ "runtime.goexit", ROLE_ROOT },
	{ "runtime.mstart", ROLE_ROOT },
	{ "runtime.rt0_go", ROLE_ROOT },
	{ "runtime.mcall", ROLE_ROOT },
	{ "gogo", ROLE_ROOT },
	{ "runtime.asyncPreempt", ROLE_INJECTED },
	{ "runtime.sigpanic", ROLE_INJECTED },
	{ "runtime.systemstack", ROLE_THREAD_CALL },
	{ "runtime.asmcgocall", ROLE_THREAD_CALL },
	{ "runtime.morestack", ROLE_GROWTH },
	{ "runtime.clone", ROLE_NEW_THREAD },
	{ "crosscall2", ROLE_C_ENTRY },
};

typedef struct {
	const Arch *arch;
	uint64_t from; /* what is left to cover */
	uint64_t to;
	RuleVisitor visit;
	void *context;
} Visit;

static Role role_of(const GoArch *go, const char *name)
{
	if (!name)
		return ROLE_NONE;
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		if (strcmp(name, roles[i].name) == 0)
			return roles[i].role;
	return g_strv_contains(go->entry_names, name)           ? ROLE_ROOT
	       : g_strv_contains(go->signal_return_names, name) ? ROLE_SIGNAL_RETURN
	                                                        : ROLE_NONE;
}

static void cover(Visit *visit, uint64_t end, UnwindRule rule)
{
	end = MIN(end, visit->to);
	if (visit->from >= end)
		return;
	visit->visit(visit->context, visit->from, end, &rule);
	visit->from = end;
}

static UnwindRule last_rule(const Arch *arch, RuleKind kind)
{
	UnwindRule rule = arch->first_rule();

	rule.kind = kind;
	return rule;
}

static void cover_c_entry(Visit *visit, const GoTable *table, const GoFunction *function)
{
	CodeReader reader = { .arch = visit->arch, .image = table->image };
	CodeRange code = { function->start,
		           MIN(function->end, function->start + MAX_C_ENTRY_SIZE) };
	CodeRange wanted = { visit->from, MIN(visit->to, code.end) };
	UnwindRule first = visit->arch->first_rule();

	if (wanted.start >= wanted.end)
		return;
	code_analyse(&reader, &(CodeQuestion){ code, code, wanted, .first = &first }, visit->visit,
	             visit->context);
	visit->from = wanted.end;
}

/* One row of a function that moves its stack pointer. `is_last` if its frame ends with the row. */
static void cover_moving_row(Visit *visit, Role role, const GoMoves *moves, const GoValues *row,
                             bool is_last)
{
	const GoArch *go = visit->arch->go;
	UnwindRule plain = go->rule(GO_FRAME_PLAIN, row->value);

	/* With a link register, its caller's address is in none after the first call. */
	if (role != ROLE_GROWTH || visit->arch->link == NO_REGISTER)
		cover(visit, MIN(row->end, moves->away), plain);
	if (role == ROLE_GROWTH)
		cover(visit, row->end, last_rule(visit->arch, RULE_OTHER_STACK));
	if (role == ROLE_THREAD_CALL) {
		cover(visit, MIN(row->end, moves->back), go->rule(GO_FRAME_AWAY, row->value));
		cover(visit, MIN(row->end, moves->again), plain);
	}
	cover(visit, row->end - is_last * LAST_STEP_SIZE, go->rule(GO_FRAME_DISPLACED, row->value));
	cover(visit, row->end, plain);
}

static void cover_rows(Visit *visit, const GoTable *table, const GoFunction *function, Role role)
{
	const Arch *arch = visit->arch;
	bool is_moving = function->switches_stack || role == ROLE_NEW_THREAD;
	GoMoves moves = is_moving ? go_moves_find(arch, table, function) : (GoMoves){ 0 };
	GoWindow window = { .image = table->image };
	GoValues row = go_values_of(table, &window, function, function->depths);
	GoFrameKind kind = role == ROLE_INJECTED ? GO_FRAME_INJECTED : GO_FRAME_PLAIN;

	for (bool had_frame = false; visit->from < visit->to && go_values_next(&row);) {
		GoValues next = row;

		had_frame |= row.value;
		if (row.end <= visit->from)
			continue;
		if (row.value < 0 || row.value >= MAX_DEPTH) {
			cover(visit, row.end, last_rule(arch, RULE_UNUSABLE));
		} else if (role == ROLE_NEW_THREAD) {
			cover(visit, MIN(row.end, moves.first_return),
			      arch->go->rule(kind, row.value));
			cover(visit, row.end, last_rule(arch, RULE_ENTRY));
		} else if (is_moving && (row.value || !had_frame)) {
			cover_moving_row(visit, role, &moves, &row,
			                 go_values_next(&next) && next.value < row.value);
		} else {
			cover(visit, row.end, arch->go->rule(kind, row.value));
		}
	}
}

static Role role_at(const GoArch *go, const GoTable *table, uint64_t address)
{
	GoFunction function;
	g_autofree char *name =
		go_table_find(table, address, &function)
			? go_table_name(table, &(GoWindow){ .image = table->image }, function.name)
			: NULL;

	return role_of(go, name);
}

void go_visit_rules(const Arch *arch, const GoTable *table, const GoFunction *function,
                    uint64_t from, uint64_t to, RuleVisitor visitor, void *context)
{
	g_autofree char *name =
		go_table_name(table, &(GoWindow){ .image = table->image }, function->name);
	Role role = role_of(arch->go, name);
	/* A signal handler returns to a first instruction, which is looked up one byte earlier. */
	bool ends_at_signal_return = to == function->end && name &&
	                             *arch->go->signal_return_names &&
	                             g_str_has_prefix(name, "runtime.") &&
	                             role_at(arch->go, table, to) == ROLE_SIGNAL_RETURN;
	Visit visit = { arch, from, to - ends_at_signal_return, visitor, context };

	if (role == ROLE_ROOT)
		cover(&visit, to, last_rule(arch, RULE_ENTRY));
	else if (role == ROLE_C_ENTRY)
		cover_c_entry(&visit, table, function);
	else if (role != ROLE_SIGNAL_RETURN)
		cover_rows(&visit, table, function, role);
	if (role != ROLE_SIGNAL_RETURN)
		cover(&visit, to, arch->frame_pointer_rule());
	visit.to = to;
	if (visit.from < to)
		cover(&visit, to, arch->shape_rule((FrameShape){ .kind = SHAPE_SIGNAL }));
}

UnwindRule go_parked_rule(const Arch *arch, const GoTable *table, const GoFunction *function,
                          const char *name, uint64_t address)
{
	Role role = role_of(arch->go, name);
	GoWindow window = { .image = table->image };
	GoValues row = go_values_of(table, &window, function, function->depths);

	if (role == ROLE_ROOT)
		return last_rule(arch, RULE_ENTRY);
	while (row.end <= address)
		if (!go_values_next(&row))
			return last_rule(arch, RULE_UNUSABLE);
	if (row.value < 0 || row.value >= MAX_DEPTH)
		return last_rule(arch, RULE_UNUSABLE);
	return arch->go->rule(role == ROLE_INJECTED ? GO_FRAME_INJECTED : GO_FRAME_PLAIN,
	                      row.value);
}

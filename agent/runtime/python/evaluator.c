#include "agent/runtime/python/evaluator.h"

#include "common/elf/symbols.h"

/* In bytes of code, and about twice the most that was seen. */
enum { ENTRY_REACH = 320, RETURN_REACH = 128, DETOUR_REACH = 64 };

typedef struct {
	const CodeFile *file;
	PythonEvaluator *evaluator;
	Formula frameless_cfa;
	size_t straight_count; /* of the edges that are no detours */
} Search;

static void add_edge(PythonEvaluator *evaluator, uint64_t start, uint64_t end)
{
	if (evaluator->edge_count < MAX_EVALUATOR_EDGES)
		evaluator->edges[evaluator->edge_count++] = (CodePart){ start, end };
}

/* Where it has no frame and leaves, it returns or makes a call in tail position. */
static void find_return(void *context, uint64_t address, CodeStep step)
{
	Search *search = context;

	if (step.kind != STEP_AWAY && step.kind != STEP_JUMP)
		return;
	Formula cfa = unwind_table_rule(search->file->table, address).cfa;

	if (cfa.base == search->frameless_cfa.base && cfa.offset == search->frameless_cfa.offset)
		add_edge(search->evaluator, address - RETURN_REACH, address + 1);
}

/* Such as the one that an exception takes on its way out. */
static void find_detour(void *context, uint64_t address, CodeStep step)
{
	Search *search = context;
	const CodePart *edges = search->evaluator->edges;

	if (step.kind == STEP_BRANCH && code_parts_hold(edges, search->straight_count, address) &&
	    !code_parts_hold(edges, search->straight_count, step.target))
		add_edge(search->evaluator, step.target, step.target + DETOUR_REACH);
}

void python_evaluator_seek(PythonEvaluator *evaluator, const CodeFile *file)
{
	if (evaluator->was_sought)
		return;
	evaluator->was_sought = true;

	uint64_t entry = symbol_address_by_name(file->image, PYTHON_EVALUATOR_NAME);
	Search search = { file, evaluator, unwind_table_rule(file->table, entry).cfa, 0 };
	const Routine *routine = &evaluator->routine;

	evaluator->routine = routine_read(file, entry);
	add_edge(evaluator, entry, entry + ENTRY_REACH);
	for (size_t i = 0; i < routine->part_count; i++)
		code_part_visit(file, routine->parts[i], find_return, &search);
	search.straight_count = evaluator->edge_count;
	for (size_t i = 0; i < routine->part_count; i++)
		code_part_visit(file, routine->parts[i], find_detour, &search);
}

#include "agent/runtime/python/evaluator.h"

#include "common/elf/symbols.h"

/* In bytes of code, and well above the most that was seen. */
enum { ENTRY_REACH = 320, RETURN_REACH = 128, DETOUR_REACH = 48 };

typedef struct {
	const CodeFile *file;
	PythonEvaluator *evaluator;
	Formula frameless_cfa;
	const CodePart *known; /* the edges that this pass starts from */
	size_t known_count;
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

static bool is_known(const Search *search, uint64_t address)
{
	return code_parts_hold(search->known, search->known_count, address);
}

/* Such as the one that an exception takes on its way out. */
static void find_detour(void *context, uint64_t address, CodeStep step)
{
	Search *search = context;

	if (step.kind == STEP_BRANCH && is_known(search, address) && !is_known(search, step.target))
		add_edge(search->evaluator, step.target, step.target + DETOUR_REACH);
}

/* A compiler copies the unlinking to many places, which then join the way out. */
static void find_approach(void *context, uint64_t address, CodeStep step)
{
	Search *search = context;

	if ((step.kind == STEP_BRANCH || step.kind == STEP_JUMP) && !is_known(search, address) &&
	    is_known(search, step.target))
		add_edge(search->evaluator, address - DETOUR_REACH, address + 1);
}

static void make_pass(Search *search, size_t first_known, StepVisitor visit)
{
	const PythonEvaluator *evaluator = search->evaluator;

	search->known = &evaluator->edges[first_known];
	search->known_count = evaluator->edge_count - first_known;
	for (size_t i = 0; i < evaluator->routine.part_count; i++)
		code_part_visit(search->file, evaluator->routine.parts[i], visit, search);
}

void python_evaluator_seek(PythonEvaluator *evaluator, const CodeFile *file)
{
	if (evaluator->was_sought)
		return;
	evaluator->was_sought = true;

	uint64_t entry = symbol_address_by_name(file->image, PYTHON_EVALUATOR_NAME);
	Search search = { file, evaluator, unwind_table_rule(file->table, entry).cfa, NULL, 0 };

	evaluator->routine = routine_read(file, entry);
	add_edge(evaluator, entry, entry + ENTRY_REACH);
	make_pass(&search, 0, find_detour);
	size_t first_exit = evaluator->edge_count;

	make_pass(&search, first_exit, find_return);
	make_pass(&search, first_exit, find_detour);
	make_pass(&search, first_exit, find_approach);
}

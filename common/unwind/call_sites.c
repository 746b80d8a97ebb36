#include "common/unwind/call_sites.h"

#include "common/unwind/code/analysis.h"
#include "common/unwind/code/traits.h"

static bool is_in_v8(RuleSources *sources, uint64_t address)
{
	Stretch stretch = rule_sources_find(sources, address);

	return stretch.source == FROM_CODE &&
	       bare_code_is_v8(sources->bare_code, stretch_range(&stretch));
}

void call_sites_find(RuleSources *sources, uint64_t address, uint64_t *ends, size_t count)
{
	/* These two runtimes make up return addresses. */
	bool is_any = !sources->arch || sources->go || is_in_v8(sources, address) ||
	              is_in_v8(sources, address + count * 64 - 1);

	for (size_t i = 0; i < count; i++)
		ends[i] = is_any ? UINT64_MAX
		                 : code_reader_call_ends(bare_code_reader(sources->bare_code),
		                                         address + i * 64);
}

/* Past a landing pad, or the place for one. */
static Effect first_effect(CodeReader *reader, uint64_t address)
{
	Effect effect = code_reader_effect(reader, address);

	return effect.flow <= FLOW_PADDING && !effect.move_count
	               ? code_reader_effect(reader, address + effect.size)
	               : effect;
}

unsigned call_sites_traits(RuleSources *sources, uint64_t address, RuleKind kind)
{
	CodeReader *reader = bare_code_reader(sources->bare_code);
	Stretch stretch = rule_sources_find(sources, address);
	Effect first = first_effect(reader, address);
	bool is_described = stretch.source == FROM_CFI;
	bool begins_function = is_described && stretch.start == address;
	unsigned traits = (kind == RULE_CALL ? CODE_HAS_RULE : 0) |
	                  (begins_function ? CODE_BEGINS_FUNCTION : 0);

	if (stretch.source == FROM_GO)
		return 0;
	if (code_never_returns(reader, stretch_range(&stretch), address))
		traits |= CODE_IS_ENDLESS | (is_described ? 0 : CODE_IS_NO_FUNCTION);
	if (first.move_count && first.moves[0].kind <= MOVE_LOAD &&
	    sources->arch->callee_saved >> first.moves[0].base & 1 &&
	    (!is_described || begins_function))
		traits |= CODE_IS_NO_FUNCTION;
	return traits;
}

uint64_t call_sites_target(RuleSources *sources, uint64_t return_address)
{
	const Arch *arch = sources->arch;

	if (!arch || sources->go)
		return 0;
	CodeReader *reader = bare_code_reader(sources->bare_code);

	for (unsigned size = 1; size <= MAX_CALL_SIZE; size++) {
		uint64_t call = return_address - size;
		CodeStep step = arch->decode(code_reader_at(reader, call, MAX_STEP_SIZE), call);

		if (step.kind != STEP_CALL || step.size != size || !step.target)
			continue;
		Cursor callee = code_reader_at(reader, step.target, 2 * MAX_STEP_SIZE);

		return arch->stub_slot(&callee, step.target) ? 0 : step.target;
	}
	return 0;
}

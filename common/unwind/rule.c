#include "common/unwind/rule.h"

UnwindRule unwind_rule_new(RuleKind kind, int32_t cfa_offset)
{
	UnwindRule rule = { .kind = kind, .cfa = { .base = REGISTER_SP, .offset = cfa_offset } };

	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		rule.registers[number] = (Formula){ .base = number };
	rule.registers[REGISTER_SP] = (Formula){ .base = BASE_CFA };
	rule.registers[REGISTER_IP] = formula_saved_at(BASE_CFA, -8);
	return rule;
}

UnwindRule unwind_rule_frame_pointer(void)
{
	UnwindRule rule = unwind_rule_new(RULE_FRAME_POINTER, 16);

	rule.cfa.base = REGISTER_BP;
	rule.registers[REGISTER_BP] = formula_saved_at(BASE_CFA, -16);
	return rule;
}

UnwindRule unwind_rule_signal(void)
{
	static const int32_t offsets[REGISTER_COUNT] = SIGNAL_CONTEXT_OFFSETS;
	UnwindRule rule = { .kind = RULE_SIGNAL };

	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		rule.registers[number] = formula_saved_at(REGISTER_SP, offsets[number]);
	rule.cfa = rule.registers[REGISTER_SP];
	return rule;
}

#include "common/unwind/table.h"

#include "common/unwind/cfi_program.h"
#include "common/unwind/x86_64_bare_code.h"

struct UnwindTable {
	const ElfImage *image;
	CfiSection *eh_frame;
	CfiSection *debug_frame;
	BareCode *bare_code;
	bool looked_for_debug_frame;
};

UnwindTable *unwind_table_new(const ElfImage *image)
{
	UnwindTable *table = g_new0(UnwindTable, 1);

	table->image = image;
	table->eh_frame = cfi_section_new_eh_frame(image);
	table->bare_code = bare_code_new(image);
	return table;
}

void unwind_table_free(UnwindTable *table)
{
	if (!table)
		return;
	cfi_section_free(table->eh_frame);
	cfi_section_free(table->debug_frame);
	bare_code_free(table->bare_code);
	g_free(table);
}

/* As cfi_section_find(), over both sections. */
static bool find_fde(UnwindTable *table, uint64_t address, Fde *fde)
{
	Fde gap = { .end = UINT64_MAX };

	if (table->eh_frame && cfi_section_find(table->eh_frame, address, &gap)) {
		*fde = gap;
		return true;
	}
	if (!table->looked_for_debug_frame) {
		table->looked_for_debug_frame = true;
		table->debug_frame = cfi_section_new_debug_frame(table->image);
	}
	*fde = gap;
	bool found = table->debug_frame && cfi_section_find(table->debug_frame, address, fde);
	if (!found)
		fde->start = MAX(fde->start, gap.start);
	fde->end = MIN(fde->end, gap.end);
	return found;
}

void unwind_table_visit(UnwindTable *table, uint64_t from, uint64_t to, RuleVisitor visit,
                        void *context)
{
	while (from < to) {
		Fde fde;
		bool found = find_fde(table, from, &fde);
		uint64_t end = MIN(fde.end, to);

		if (found)
			cfi_program_run(&fde, from, end, visit, context);
		else
			bare_code_visit(table->bare_code, (CodeGap){ fde.start, fde.end }, from,
			                end, visit, context);
		from = end;
	}
}

static void keep_rule(void *kept, G_GNUC_UNUSED uint64_t from, G_GNUC_UNUSED uint64_t to,
                      const UnwindRule *rule)
{
	*(UnwindRule *)kept = *rule;
}

UnwindRule unwind_table_rule(UnwindTable *table, uint64_t address)
{
	UnwindRule rule = { .kind = RULE_UNUSABLE };

	unwind_table_visit(table, address, address + 1, keep_rule, &rule);
	return rule;
}

bool unwind_table_function(UnwindTable *table, uint64_t address, uint64_t *start, uint64_t *end)
{
	Fde fde;

	if (!find_fde(table, address, &fde))
		return false;
	*start = fde.start;
	*end = fde.end;
	return true;
}

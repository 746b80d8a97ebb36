#include "common/unwind/table.h"

#include "common/elf/go_source.h"
#include "common/unwind/call_sites.h"

enum {
	MAX_KEPT_TRAITS = 4096,
	LEAD_IN_PAGES = 8, /* to find the function that reaches into the first page */
};

struct UnwindTable {
	RuleSources sources;
	CodeRanges roots;
	GHashTable *traits; /* by address */
};

UnwindTable *unwind_table_new(const ElfImage *image)
{
	UnwindTable *table = g_new0(UnwindTable, 1);

	rule_sources_init(&table->sources, image);
	table->traits = g_hash_table_new(NULL, NULL);
	return table;
}

void unwind_table_free(UnwindTable *table)
{
	if (!table)
		return;
	rule_sources_clear(&table->sources);
	g_hash_table_unref(table->traits);
	g_free(table);
}

void unwind_table_set_roots(UnwindTable *table, CodeRanges roots)
{
	table->roots = roots;
}

/* Also brings `end` back to where the answer changes. */
static bool is_set_root(const UnwindTable *table, uint64_t address, uint64_t *end)
{
	bool is_root = false;

	for (size_t i = 0; i < table->roots.count; i++) {
		CodeRange root = table->roots.ranges[i];

		if (address < root.end)
			*end = MIN(*end, address < root.start ? root.start : root.end);
		is_root |= address >= root.start && address < root.end;
	}
	return is_root;
}

void unwind_table_visit(UnwindTable *table, uint64_t from, uint64_t to, RuleVisitor visit,
                        void *context)
{
	while (from < to) {
		Stretch stretch = rule_sources_find(&table->sources, from);
		CodeRange wanted = { from, MIN(stretch.end, to) };

		if (is_set_root(table, from, &wanted.end))
			visit(context, from, wanted.end, &(UnwindRule){ .kind = RULE_ENTRY });
		else
			rule_sources_visit(&table->sources, &stretch, wanted, visit, context);
		from = wanted.end;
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

bool unwind_table_second_rule(UnwindTable *table, uint64_t address, UnwindRule *rule)
{
	Stretch stretch = rule_sources_find(&table->sources, address);

	if (stretch.source != FROM_CFI || stretch.fde.cie->is_signal_frame)
		return false;
	cfi_mender_visit(table->sources.mender, &stretch.fde, true,
	                 (CodeRange){ address, address + 1 }, keep_rule, rule);
	return true;
}

void unwind_table_prefer_second_rules(UnwindTable *table, uint64_t address)
{
	Stretch stretch = rule_sources_find(&table->sources, address);

	if (stretch.source == FROM_CFI)
		cfi_mender_doubt(table->sources.mender, &stretch.fde);
}

void unwind_table_find_call_ends(UnwindTable *table, uint64_t address, uint64_t *ends, size_t count)
{
	call_sites_find(&table->sources, address, ends, count);
}

unsigned unwind_table_traits(UnwindTable *table, uint64_t address)
{
	gpointer traits = NULL;

	if (table->sources.arch &&
	    !g_hash_table_lookup_extended(table->traits, GSIZE_TO_POINTER(address), NULL,
	                                  &traits)) {
		if (g_hash_table_size(table->traits) == MAX_KEPT_TRAITS)
			g_hash_table_remove_all(table->traits);
		traits = GUINT_TO_POINTER(call_sites_traits(
			&table->sources, address, unwind_table_rule(table, address).kind));
		g_hash_table_insert(table->traits, GSIZE_TO_POINTER(address), traits);
	}
	return GPOINTER_TO_UINT(traits);
}

bool unwind_table_is_sparse(const UnwindTable *table, uint64_t code_size)
{
	return rule_sources_are_sparse(&table->sources, code_size);
}

uint64_t unwind_table_find_framed_pages(UnwindTable *table, uint64_t address)
{
	PrologueSearch search = { 0 };
	Stretch stretch = { 0 };
	uint64_t pages = 0;

	for (int64_t page = -LEAD_IN_PAGES; table->sources.arch && page < 64; page++) {
		uint64_t start = address + page * CODE_PAGE_SIZE;
		uint8_t code[CODE_PAGE_SIZE];

		if (elf_image_read_loaded(table->sources.image, start, code, sizeof code) <
		    sizeof code) {
			search = (PrologueSearch){ 0 };
			continue;
		}
		if (!table->sources.arch->prologues_are_framed(cursor_over(code, sizeof code),
		                                               &search) ||
		    page < 0)
			continue;
		if (start >= stretch.end)
			stretch = rule_sources_find(&table->sources, start);
		if (stretch.source == FROM_CODE && start + sizeof code <= stretch.end)
			pages |= 1ULL << page;
	}
	return pages;
}

bool unwind_table_function(UnwindTable *table, uint64_t address, uint64_t *start, uint64_t *end)
{
	Stretch stretch = rule_sources_find(&table->sources, address);

	*start = stretch.start;
	*end = stretch.end;
	return stretch.source != FROM_CODE;
}

char *unwind_table_function_name(const UnwindTable *table, uint64_t address)
{
	GoFunction function;

	if (!table->sources.go || !go_table_find(table->sources.go, address, &function))
		return NULL;
	return go_table_name(table->sources.go, &(GoWindow){ .image = table->sources.image },
	                     function.name);
}

SourceChain *unwind_table_source(UnwindTable *table, uint64_t address)
{
	return table->sources.go ? go_source_find(table->sources.go, address) : NULL;
}

const GoTable *unwind_table_go(const UnwindTable *table)
{
	return table->sources.go;
}

bool unwind_table_callee(UnwindTable *table, uint64_t return_address, CodeRange *callee)
{
	uint64_t target = call_sites_target(&table->sources, return_address);

	return target && unwind_table_function(table, target, &callee->start, &callee->end) &&
	       callee->start == target;
}

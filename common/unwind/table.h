/* The unwind rules of one ELF file, from the best source that covers each address. */
#pragma once

#include "common/arch/arch.h"
#include "common/elf/go_table.h"
#include "common/elf/source_place.h"
#include "common/unwind/code/reader.h"

typedef struct UnwindTable UnwindTable;

typedef struct {
	const CodeRange *ranges;
	size_t count;
} CodeRanges;

/*
 * The image must be open whenever the table is used. Addresses are the file's own. If there is no
 * Arch for the file, every rule is RULE_UNUSABLE.
 */
UnwindTable *unwind_table_new(const ElfImage *image);
void unwind_table_free(UnwindTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UnwindTable, unwind_table_free)

/* Makes these entry points, whatever the file says. They must outlive the table. */
void unwind_table_set_roots(UnwindTable *table, CodeRanges roots);

/* Visits, in order, rules that cover every address from `from` up to `to`. */
void unwind_table_visit(UnwindTable *table, uint64_t from, uint64_t to, RuleVisitor visit,
                        void *context);

UnwindRule unwind_table_rule(UnwindTable *table, uint64_t address);

/* For a second try: the rule by the machine code, where the first was by call-frame information. */
bool unwind_table_second_rule(UnwindTable *table, uint64_t address, UnwindRule *rule);

/* Makes those the rules of the whole function. */
void unwind_table_prefer_second_rules(UnwindTable *table, uint64_t address);

/* Fills `count` words with a bit for each byte that a return address can come after. */
void unwind_table_find_call_ends(UnwindTable *table, uint64_t address, uint64_t *ends,
                                 size_t count);

/* Bits of common/unwind/code/traits.h. */
unsigned unwind_table_traits(UnwindTable *table, uint64_t address);

/* Whether it describes far fewer functions than so much code must have. */
bool unwind_table_is_sparse(const UnwindTable *table, uint64_t code_size);

/* A bit for each of 64 pages: nothing describes it, and its functions keep frame pointers. */
uint64_t unwind_table_find_framed_pages(UnwindTable *table, uint64_t address);

/* The extent of the function around `address`, which is known even where there is no symbol. */
bool unwind_table_function(UnwindTable *table, uint64_t address, uint64_t *start, uint64_t *end);

/* The extent of the function that is called directly from just before there, unless it is a stub.
 */
bool unwind_table_callee(UnwindTable *table, uint64_t return_address, CodeRange *callee);

/* A new string and a new chain, for Go, whose rules come with names and lines. Otherwise NULL. */
char *unwind_table_function_name(const UnwindTable *table, uint64_t address);
SourceChain *unwind_table_source(UnwindTable *table, uint64_t address);

/* NULL if the file is not Go's. */
const GoTable *unwind_table_go(const UnwindTable *table);

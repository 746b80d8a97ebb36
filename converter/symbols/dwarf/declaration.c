#include "converter/symbols/dwarf/declaration.h"

#include "converter/symbols/dwarf/source_files.h"

/* Real chains have up to four links; a longer one is a circle. */
enum { MAX_LINKS = 16 };

static bool follow_link(Die *die, unsigned link, unsigned *links)
{
	int tag = die->tag == DW_TAG_inlined_subroutine ? DW_TAG_subprogram : die->tag;

	return die_follow(die, link, die) &&
	       unit_expect(die->unit, ++*links < MAX_LINKS && die->tag == tag);
}

static void take_what_is_missing(Declaration *declaration, const Die *die)
{
	if (!declaration->name)
		declaration->name = die_string(die, DW_AT_name);
	if (!declaration->linkage_name)
		declaration->linkage_name = die_linkage_name(die);
	if (!declaration->file && die_has(die, DW_AT_decl_file))
		declaration->file = source_file_path(die->unit, die_number(die, DW_AT_decl_file));
	if (!declaration->line)
		declaration->line = die_number(die, DW_AT_decl_line);
	declaration->is_external |= die_flag(die, DW_AT_external);
}

void declaration_read(const Die *die, Declaration *declaration)
{
	Die *at = &declaration->first;
	unsigned links = 0;

	*declaration = (Declaration){ .first = *die };
	do
		take_what_is_missing(declaration, at);
	while (follow_link(at, DW_AT_abstract_origin, &links));
	declaration->definition = *at;
	while (follow_link(at, DW_AT_specification, &links))
		take_what_is_missing(declaration, at);
}

void declaration_find_definition(Die *die)
{
	for (unsigned links = 0; follow_link(die, DW_AT_abstract_origin, &links);)
		continue;
}

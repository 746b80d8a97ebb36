#include "converter/symbols/dwarf/declaration.h"

#include "converter/symbols/dwarf/line_header.h"

/* Real chains have up to four links; a longer one is a circle. */
enum { MAX_LINKS = 16 };

static bool follow_link(Die *die, Attribute link, unsigned *links)
{
	uint16_t tag = die->tag == DW_TAG_inlined_subroutine ? DW_TAG_subprogram : die->tag;

	return die_follow(die, link, die) &&
	       unit_expect(die->unit, ++*links < MAX_LINKS && die->tag == tag);
}

static void take_what_is_missing(Declaration *declaration, const Die *die)
{
	if (!declaration->name)
		declaration->name = die_string(die, AT_NAME);
	if (!declaration->linkage_name)
		declaration->linkage_name = die_string(die, AT_LINKAGE_NAME);
	if (!declaration->file && die_has(die, AT_DECL_FILE))
		declaration->file = line_header_path(die->unit, die_number(die, AT_DECL_FILE));
	if (!declaration->line)
		declaration->line = die_number(die, AT_DECL_LINE);
	declaration->is_external |= die_number(die, AT_EXTERNAL) != 0;
}

void declaration_read(const Die *die, Declaration *declaration)
{
	Die *at = &declaration->first;
	unsigned links = 0;

	*declaration = (Declaration){ .first = *die };
	do
		take_what_is_missing(declaration, at);
	while (follow_link(at, AT_ABSTRACT_ORIGIN, &links));
	declaration->definition = *at;
	while (follow_link(at, AT_SPECIFICATION, &links))
		take_what_is_missing(declaration, at);
}

void declaration_find_definition(Die *die)
{
	for (unsigned links = 0; follow_link(die, AT_ABSTRACT_ORIGIN, &links);)
		continue;
}

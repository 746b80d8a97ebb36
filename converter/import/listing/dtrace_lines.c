#include "converter/import/listing/dtrace_lines.h"

#include "converter/import/listing/line.h"

enum { STRING_INDENT = 2, STRING_END = 52, PID_WIDTH = 9, VALUE_WIDTH = 17 };

/* "  0  64091   :tick-60s", before whatever that probe prints */
static bool is_probe(Text line)
{
	line = text_trimmed(line);
	for (int i = 0; i < 2; i++)
		if (!listing_is_number(text_take_first_word(&line)))
			return false;
	return text_holds(text_take_first_word(&line), ":");
}

LineKind dtrace_line_kind(Text line)
{
	Text rest = text_trimmed(line), first = text_take_first_word(&rest);

	if (listing_is_number(first) && !rest.size)
		return LINE_NUMBER;
	if (text_is(first, "value") && text_holds(rest, "- Distribution -"))
		return LINE_HISTOGRAM;
	if (!text_indent(line) || is_probe(line))
		return LINE_OTHER;
	bool is_string = text_indent(line) <= STRING_INDENT && *line.start != '\t';

	return is_string || listing_is_number(first) ? LINE_FIELDS : LINE_FRAME;
}

FieldsRole dtrace_fields_role(Text line, FieldsContext context, LineShape next)
{
	Text fields = text_trimmed(line), last = text_take_last_word(&fields);
	size_t width = text_end(line) - (fields.size ? text_end(fields) : line.start);
	LineKind below = next.blanks ? LINE_OTHER : next.kind;

	if (!listing_is_number(last) || below == LINE_FRAME || below == LINE_HISTOGRAM)
		return ROLE_FIELDS;
	if (!context.is_first)
		return below == LINE_NUMBER && width == PID_WIDTH ? ROLE_FIELDS : ROLE_VALUE;
	if (below == LINE_FIELDS)
		return ROLE_ROW;
	if (below == LINE_NUMBER || (context.follows_peer && !context.blanks))
		return ROLE_FIELDS;
	if (width < VALUE_WIDTH || (fields.size && line.size == STRING_END + PID_WIDTH))
		return ROLE_FIELDS;
	return context.blanks ? ROLE_ALONE : ROLE_ROW;
}

#include "converter/import/perf/script/line.h"

/* Symbols and paths hold parentheses too, but only the module's come last and after a space. */
static bool take_module(Text *text, Text *module)
{
	size_t depth = 0;

	if (!text->size || text_end(*text)[-1] != ')')
		return false;
	for (size_t at = text->size; at-- > 0;) {
		depth += (text->start[at] == ')') - (text->start[at] == '(');
		if (depth)
			continue;
		if (at && !is_blank(text->start[at - 1]))
			return false;
		*module = text_between(text->start + at + 1, text_end(*text) - 1);
		*text = text_trimmed((Text){ text->start, at });
		return true;
	}
	return false;
}

/* Where a line was cut and other text follows, a sample's header is inside of it. */
static bool holds_header(Text symbol)
{
	if (!memchr(symbol.start, ' ', symbol.size) && !memchr(symbol.start, '\t', symbol.size))
		return false;
	while (symbol.size) {
		Text word = text_take_first_word(&symbol);

		if (script_parse_time(word, &(uint64_t){ 0 }) || text_is(word, "insn:"))
			return true;
	}
	return false;
}

static void drop_offset(Text *text)
{
	Text name, offset;

	if (script_split(*text, '+', &name, &offset) && text_starts_with(offset, "0x") &&
	    script_parse_number((Text){ offset.start + 2, offset.size - 2 }, 16, &(uint64_t){ 0 }))
		*text = name;
}

bool script_parse_frame(Text line, bool expects_module, ScriptFrame *frame)
{
	Text rest = text_trimmed(line), module = { line.start, 0 };

	*frame = (ScriptFrame){ .symbol = module, .module = module };
	if (!script_parse_number(text_take_first_word(&rest), 16, &frame->address) ||
	    holds_header(rest))
		return false;
	Text symbol = rest;
	if (take_module(&symbol, &module)) {
		frame->is_inlined = text_is(module, "inlined");
		frame->has_path = frame->is_inlined || text_starts_with(module, "/") ||
		                  text_starts_with(module, "[");
		frame->has_module = frame->has_path || expects_module;
	}
	if (!frame->has_module)
		symbol = rest;
	else if (!frame->is_inlined && !text_is(module, "[unknown]"))
		frame->module = module;
	drop_offset(&symbol);
	drop_offset(&frame->module); /* -F +dsoff */
	text_drop_suffix(&frame->module, " (deleted)");
	if (!text_is(symbol, "[unknown]"))
		frame->symbol = symbol;
	return true;
}

bool script_parse_source(Text line, ScriptSource *source)
{
	Text text = text_trimmed(line), module, number, detail;

	*source = (ScriptSource){ .is_inlined = text_drop_suffix(&text, " (inlined)") };
	if (text_drop_suffix(&text, "]"))
		return script_split(text, '[', &module, &number) && module.size &&
		       !is_blank(text_end(module)[-1]) &&
		       script_parse_number(number, 16, &(uint64_t){ 0 });
	take_module(&text, &detail); /* (discriminator 2) */
	return script_split(text, ':', &source->file, &number) &&
	       (text_is(number, "?") || script_parse_id(number, &source->line));
}

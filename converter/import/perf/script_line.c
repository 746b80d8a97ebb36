#include "converter/import/perf/script_line.h"

#include "common/base/clock.h"

/* A command has 15 bytes, so the time or the event is among the first words. */
enum { MAX_HEADER_WORDS = 16, MAX_MISC_SIZE = 5 };

bool script_parse_number(Text word, unsigned base, uint64_t *number)
{
	uint64_t value = 0;

	for (size_t i = 0; i < word.size; i++) {
		unsigned digit = g_ascii_xdigit_value(word.start[i]);

		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*number = value;
	return word.size > 0;
}

static bool split(Text text, char separator, Text *before, Text *after)
{
	const char *at = text.size ? memrchr(text.start, separator, text.size) : NULL;

	if (at) {
		*before = text_between(text.start, at);
		*after = text_between(at + 1, text_end(text));
	}
	return at;
}

static bool parse_time(Text word, int64_t *time_ns)
{
	Text whole, fraction;
	uint64_t seconds, ns;

	if (!text_drop_suffix(&word, ":") || !split(word, '.', &whole, &fraction) ||
	    !script_parse_number(whole, 10, &seconds) || !script_parse_number(fraction, 10, &ns) ||
	    fraction.size > 9 || seconds > UINT32_MAX)
		return false;
	for (size_t digits = fraction.size; digits < 9; digits++)
		ns *= 10;
	*time_ns = (int64_t)(seconds * NS_PER_SECOND + ns);
	return true;
}

static bool parse_id(Text word, uint32_t *id)
{
	uint64_t number = UINT32_MAX;
	bool is_id = text_is(word, "-1") ||
	             (script_parse_number(word, 10, &number) && number <= UINT32_MAX);

	if (is_id)
		*id = number;
	return is_id;
}

static bool parse_task(Text word, ScriptHeader *header)
{
	Text pid, tid;

	if (split(word, '/', &pid, &tid))
		return parse_id(pid, &header->pid) && parse_id(tid, &header->tid);
	return parse_id(word, &header->tid);
}

static bool is_cpu(Text word)
{
	uint32_t cpu;

	return text_starts_with(word, "[") && text_drop_suffix(&word, "]") &&
	       parse_id((Text){ word.start + 1, word.size - 1 }, &cpu);
}

static Text last_word(Text text)
{
	return text_take_last_word(&text);
}

static bool ends_in_task_or_cpu(Text text)
{
	return is_cpu(last_word(text)) || parse_task(last_word(text), &(ScriptHeader){ 0 });
}

/* Read from the right, because a command can hold anything. False if there is only that. */
static bool parse_origin(Text text, ScriptHeader *header)
{
	Text before = text, word = text_take_last_word(&before);

	if (word.size && word.size <= MAX_MISC_SIZE && strchr("KUHGgMES", *word.start) &&
	    ends_in_task_or_cpu(before))
		text = before; /* -F +misc */
	bool has_more = ends_in_task_or_cpu(text);
	if (is_cpu(last_word(text)))
		text_take_last_word(&text);
	if (parse_task(last_word(text), header))
		text_take_last_word(&text);
	header->command = text;
	return has_more;
}

static void parse_after_time(Text rest, ScriptHeader *header)
{
	Text after = rest, word = text_take_first_word(&after);
	uint64_t number;

	header->rest = rest;
	if (script_parse_number(word, 10, &number)) {
		Text next = text_take_first_word(&after);

		/* Unless it is the address of a frame. */
		if (next.size && text_end(next)[-1] != ':')
			return;
		header->period = number;
		header->rest = after;
		word = next;
	}
	if (text_drop_suffix(&word, ":")) {
		header->event = word;
		header->rest = after;
	}
}

static bool parse_without_time(Text line, Text event, ScriptHeader *header)
{
	Text origin = text_trimmed(text_between(line.start, event.start));
	Text before = origin, word = text_take_last_word(&before);

	header->rest = text_trimmed(text_between(text_end(event), text_end(line)));
	if (text_starts_with(event, "PERF_RECORD_"))
		header->rest = text_between(event.start, text_end(line));
	else
		header->event = (Text){ event.start, event.size - 1 };
	if (ends_in_task_or_cpu(before) && script_parse_number(word, 10, &header->period))
		origin = before;
	return parse_origin(origin, header);
}

bool script_parse_header(Text line, ScriptHeader *header)
{
	Text rest = line = text_trimmed(line), event = { 0 };

	*header = (ScriptHeader){ 0 };
	for (unsigned i = 0; i < MAX_HEADER_WORDS && rest.size; i++) {
		Text word = text_take_first_word(&rest);

		if (text_end(word)[-1] != ':')
			continue;
		Text origin = text_trimmed(text_between(line.start, word.start));
		if (parse_time(word, &header->time_ns)) {
			parse_origin(origin, header);
			parse_after_time(rest, header);
			return true;
		}
		if (!event.size && ends_in_task_or_cpu(origin))
			event = word;
	}
	if (event.size)
		return parse_without_time(line, event, header);
	parse_origin(line, header);
	return false;
}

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

bool script_parse_frame(Text line, ScriptFrame *frame)
{
	Text rest = text_trimmed(line), name, offset;
	uint64_t ignored;

	*frame = (ScriptFrame){ 0 };
	if (!script_parse_number(text_take_first_word(&rest), 16, &frame->address))
		return false;
	frame->has_module = take_module(&rest, &frame->module);
	frame->is_inlined = text_is(frame->module, "inlined");
	if (frame->is_inlined || text_is(frame->module, "[unknown]"))
		frame->module.size = 0;
	/* -F +dsoff puts an offset after the module too. */
	Text *fields[] = { &rest, &frame->module };
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (split(*fields[i], '+', &name, &offset) && text_starts_with(offset, "0x") &&
		    script_parse_number((Text){ offset.start + 2, offset.size - 2 }, 16, &ignored))
			*fields[i] = name;
	text_drop_suffix(&frame->module, " (deleted)");
	if (!text_is(rest, "[unknown]"))
		frame->symbol = rest;
	return true;
}

bool script_parse_source(Text line, ScriptSource *source)
{
	Text text = text_trimmed(line), number;

	*source = (ScriptSource){ .is_inlined = text_drop_suffix(&text, " (inlined)") };
	if (!text_starts_with(line, "  "))
		return false;
	return text_drop_suffix(&text, "]") ||
	       (split(text, ':', &source->file, &number) && parse_id(number, &source->line));
}

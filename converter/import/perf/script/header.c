/*
 * A command can hold anything, so the line is read outwards from the first field that cannot be
 * part of one: the time, the event, or a column.
 */
#include "converter/import/perf/script/header.h"

#include "converter/import/perf/script/header_fields.h"

enum { MAX_TID = 4 << 20, SECONDS_WIDTH = 5, LATENCY_CPU_WIDTH = 3 };

static bool begins_columns(const Fields *fields, Field field)
{
	/* Unless it is a padded command, such as cc1. */
	return script_is_column(field.word, field.width) &&
	       (fields->count || g_ascii_isdigit(*field.word.start) ||
	        script_is_surely_address(field.word));
}

/* A command such as "tmux: server" has a colon too. */
static bool ends_in_event(const Fields *fields)
{
	Text word = word_at(fields, 0), before = word_at(fields, 1);

	if (word.size < 2 || !text_drop_suffix(&word, ":"))
		return false;
	Field next = peek(fields);

	return !next.word.size || script_is_column(next.word, next.width) || is_task(before) ||
	       is_cpu(before) || is_misc(before) || is_time_of_day(before) ||
	       memchr(word.start, ':', word.size);
}

static bool ends_in_period(const Fields *fields, uint64_t *period)
{
	Text word = word_at(fields, 0), before = word_at(fields, 1);

	if (!script_parse_number(word, 10, period))
		return false;
	if (fields->fields[fields->count - 1].width >= PERIOD_WIDTH)
		return true;
	/* Someone has changed the blanks. */
	return *period > MAX_TID || is_cpu(before) || (is_task(before) && word.start[-1] == '\t');
}

static size_t leading_digits(Text word)
{
	size_t digits = 0;

	while (digits < word.size && g_ascii_isdigit(word.start[digits]))
		digits++;
	return digits;
}

/* As the 2 of "worker 2" is, where a thread's ID would be padded. */
static bool is_of_command(const Fields *fields, Text word)
{
	Text before = text_between(fields->line.start, word.start);

	return fields->has_widths && leading_digits(word) < TID_WIDTH &&
	       text_drop_suffix(&before, " ") && !text_drop_suffix(&before, " ") &&
	       text_trimmed(text_between(before.start, text_end(word))).size < COLUMN_WIDTH;
}

static bool has_padded_seconds(Field time)
{
	return time.width - time.word.size + leading_digits(time.word) >= SECONDS_WIDTH;
}

/* --Latency prints the CPU with no brackets. */
static bool ends_in_bare_cpu(const Fields *fields)
{
	Text word = word_at(fields, 0), before = word_at(fields, 1);

	return is_task(before) && !is_of_command(fields, before) && is_number(word) &&
	       (!is_number(before) ||
	        (word.size < LATENCY_CPU_WIDTH &&
	         fields->fields[fields->count - 1].width == LATENCY_CPU_WIDTH));
}

static bool drop_if(Fields *fields, bool is_there)
{
	fields->count -= is_there;
	return is_there;
}

static void parse_origin(Fields *fields, ScriptHeader *header)
{
	if (fields->count > 1 && is_time_of_day(word_at(fields, 0)))
		fields->count -= 2;
	drop_if(fields, is_misc(word_at(fields, 0)));
	if (drop_if(fields, is_cpu(word_at(fields, 0)) || ends_in_bare_cpu(fields)))
		header->fields |= HEADER_CPU;
	Text task = word_at(fields, 0);

	if (drop_if(fields,
	            !is_of_command(fields, task) && parse_task(task, &header->pid, &header->tid)))
		header->fields |= HEADER_TASK;
	header->command =
		text_trimmed(text_between(fields->line.start, text_end(word_at(fields, 0))));
	header->fields |= header->command.size ? HEADER_COMMAND : 0;
}

static void set_event(ScriptHeader *header, Text word)
{
	header->event = (Text){ word.start, word.size - 1 };
	header->fields |= HEADER_EVENT;
}

static void set_period(ScriptHeader *header, uint64_t period)
{
	header->period = period;
	header->fields |= HEADER_PERIOD;
}

static bool take_side_band(const Fields *fields, Text word, ScriptHeader *header)
{
	if (text_starts_with(word, "PERF_RECORD_"))
		header->side_band = text_between(word.start, text_end(fields->line));
	return header->side_band.size;
}

static void parse_after_time(Fields *fields, ScriptHeader *header)
{
	Field field = peek(fields);
	uint64_t number;

	if (take_side_band(fields, field.word, header))
		return;
	if (field.width < COLUMN_WIDTH && script_parse_number(field.word, 10, &number) &&
	    push(fields, field)) {
		Field next = peek(fields);

		/* Unless it is the address of a frame. */
		if (!drop_if(fields, field.width < PERIOD_WIDTH && next.word.size &&
		                             text_end(next.word)[-1] != ':' &&
		                             !script_is_surely_address(next.word))) {
			set_period(header, number);
			fields->has_widths &= field.width >= PERIOD_WIDTH;
			field = next;
		}
	}
	if (field.word.size > 1 && text_end(field.word)[-1] == ':' && push(fields, field))
		set_event(header, field.word);
	header->rest = after_last(fields);
}

bool script_parse_header(Text line, bool has_widths, ScriptHeader *header)
{
	Fields fields = { line, .has_widths = has_widths };
	size_t up_to_event = 0;
	uint64_t period;

	*header = (ScriptHeader){ .rest = { text_end(line), 0 } };
	for (Field field;
	     field = peek(&fields), !begins_columns(&fields, field) &&
	                                    !take_side_band(&fields, field.word, header) &&
	                                    push(&fields, field);) {
		if (script_parse_time(field.word, &header->time_ns)) {
			Fields after = { line, .has_widths = has_widths };

			push(&after, field);
			header->fields |= HEADER_TIME;
			parse_after_time(&after, header);
			fields.count--;
			fields.has_widths = after.has_widths && has_padded_seconds(field);
			parse_origin(&fields, header);
			return true;
		}
		if (!up_to_event && ends_in_event(&fields))
			up_to_event = fields.count;
	}
	fields.count = up_to_event ?: fields.count;
	header->rest = after_last(&fields);
	if (drop_if(&fields, up_to_event))
		set_event(header, fields.fields[fields.count].word);
	if (drop_if(&fields, ends_in_period(&fields, &period)))
		set_period(header, period);
	parse_origin(&fields, header);
	return header->side_band.size ||
	       (up_to_event && header->fields & (HEADER_TASK | HEADER_CPU | HEADER_PERIOD));
}

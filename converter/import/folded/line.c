/*
 * Folded stacks have no signature, and logs, reports and tables end their lines in numbers too. So
 * the evidence is what stands before the number: frames joined by ';', or a function's name.
 */
#include "converter/import/folded/line.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "common/base/error.h"

enum { MAX_PHRASE_WORDS = 5, PHRASES_PER_STACK = 3, FEW_ZEROS = 2 };

typedef enum { SHAPE_OTHER, SHAPE_PHRASE, SHAPE_NAME, SHAPE_STACK } Shape;

bool folded_take_count(Text *line, Count *count)
{
	Text word = text_take_last_word(line);
	char digits[48] = "", *end;

	if (!word.size || word.size >= sizeof digits)
		return false;
	memcpy(digits, word.start, word.size);
	if (strspn(digits, "0123456789.eE+-") != word.size)
		return false;
	errno = 0;
	*count = (Count){ .whole = g_ascii_strtoll(digits, &end, 10) };
	count->is_too_large = errno == ERANGE;
	if (!*end)
		return true;
	double value = g_ascii_strtod(digits, &end);
	*count = fabs(value) < 0x1p63 ? (Count){ (int64_t)value, value - trunc(value), false }
	                              : (Count){ .is_too_large = true };
	return !*end;
}

bool folded_is_comment(Text line)
{
	return text_is(line, "#") || text_starts_with(line, "# ");
}

static bool is_among(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool holds(Text text, const char *part)
{
	return memmem(text.start, text.size, part, strlen(part));
}

/* As a log's lines have it: "16:04:05". */
static bool holds_time_of_day(Text text)
{
	for (const char *at = text.start; text_end(text) - at >= 8; at++)
		if (at[2] == ':' && at[5] == ':' && g_ascii_isdigit(at[1]) &&
		    g_ascii_isdigit(at[3]) && g_ascii_isdigit(at[4]) && g_ascii_isdigit(at[6]))
			return true;
	return false;
}

/* What a name has outside its brackets. */
typedef struct {
	unsigned spaces;
	bool has_letter;
	bool has_code; /* "f(", "a::b" or "file.rb:12" */
	bool has_punctuation;
} Spelling;

static Spelling spelling_of(Text name)
{
	Spelling spelling = { 0 };
	unsigned depth = 0;
	bool word_has_dot = false;

	for (size_t i = 0; i < name.size; i++) {
		char c = name.start[i], next = i + 1 < name.size ? name.start[i + 1] : '\0';

		spelling.has_letter |= g_ascii_isalpha(c) || c & 0x80;
		depth += is_among(c, "(<[{");
		if (depth) {
			depth -= is_among(c, ")>]}");
			continue;
		}
		word_has_dot = c != ' ' && (word_has_dot || (c == '.' && g_ascii_isalpha(next)));
		spelling.spaces += c == ' ' && !is_among(next, "([");
		spelling.has_code |= (g_ascii_isalnum(c) && next == '(') ||
		                     (c == ':' && next == ':') ||
		                     (c == ':' && word_has_dot && g_ascii_isdigit(next));
		spelling.has_punctuation |=
			is_among(c, "=,\"|") || (is_among(c, ":;") && (!next || next == ' '));
	}
	/* Names have no bracket that stays open, and operators are spelled with anything. */
	spelling.has_punctuation = (spelling.has_punctuation || depth || holds(name, "=\"")) &&
	                           !holds(name, "operator");
	return spelling;
}

static Shape shape_of_frame(Text name)
{
	Spelling spelling = spelling_of(name);

	if (!spelling.has_letter || spelling.has_punctuation || holds(name, "  ") ||
	    holds(name, "\t") || holds_time_of_day(name) || is_blank(*name.start))
		return SHAPE_OTHER;
	if (!spelling.spaces || spelling.has_code)
		return SHAPE_NAME;
	return spelling.spaces < MAX_PHRASE_WORDS ? SHAPE_PHRASE : SHAPE_OTHER;
}

/*
 * A frame can be any text, such as a command line or a query, so one that reads well is enough. But
 * prose and code put a space after ';', and a line with only those must have nothing but names.
 */
static Shape shape_of_frames(Text text)
{
	bool has_tight_separator = false, has_good_frame = false, has_only_names = true;

	for (Text rest = text = text_trimmed(text); rest.size;) {
		const char *end = memchr(rest.start, ';', rest.size) ?: text_end(rest);
		Text name = text_trimmed(text_between(rest.start, end));
		Shape shape = shape_of_frame(name);

		if (rest.start != text.start)
			has_tight_separator |= !is_blank(*rest.start);
		else if (holds_time_of_day(name) && holds(name, " ") && !holds(name, "\""))
			return SHAPE_OTHER;
		has_good_frame |= shape != SHAPE_OTHER;
		has_only_names &= shape == SHAPE_NAME;
		rest = text_between(MIN(end + 1, text_end(rest)), text_end(rest));
	}
	if (has_tight_separator ? has_good_frame : has_only_names)
		return SHAPE_STACK;
	return has_tight_separator ? SHAPE_OTHER
	                           : shape_of_frame(text); /* as in Rust's f<[u8; 32]> */
}

/* Tables pad their last column, and profilers do not. */
static Shape shape_of(Text line, Text stack)
{
	bool is_padded = text_end(stack)[0] != ' ' || is_blank(text_end(stack)[1]);

	stack = text_between(line.start, text_end(stack));
	if (holds(stack, ";"))
		return shape_of_frames(stack);
	return is_padded ? SHAPE_OTHER : shape_of_frame(stack);
}

static void survey_line(Survey *survey, Text line, uint64_t number)
{
	Text stack = line, shorter;
	Count count, before = { 0 };
	Shape shape = SHAPE_OTHER;

	survey->lines++;
	if (folded_take_count(&stack, &count) && stack.size) {
		shorter = stack;
		bool has_two = folded_take_count(&shorter, &before) && shorter.size;

		survey->with_count++;
		survey->with_two_counts += has_two;
		survey->zeros += !count.whole && !count.fraction && !(has_two && before.whole);
		shape = shape_of(line, has_two ? shorter : stack);
	}
	survey->stacks += shape == SHAPE_STACK;
	survey->names += shape == SHAPE_NAME;
	survey->phrases += shape == SHAPE_PHRASE;
	if (shape < SHAPE_NAME && !survey->first_odd_line)
		survey->first_odd_line = number;
}

Survey folded_survey(Text start, bool is_all)
{
	Lines lines = lines_over(start.start, start.size);
	Survey survey = { 0 };

	for (Text line; lines_next(&lines, &line);) {
		if (lines.lacks_newline && !is_all)
			survey.unfinished = line;
		else if (!folded_is_comment(line))
			survey_line(&survey, line, lines.number);
	}
	return survey;
}

#define CURE "; if it does hold stacks of one frame, name it *.folded"

bool folded_check_survey(const Survey *survey, const char *name, GError **error)
{
	/* No content tells "GC worker 3" from "files read 3". */
	bool is_declared =
		g_regex_match_simple("\\.(folded|collapsed)(\\.gz|\\.zst)?$", name, G_REGEX_RAW, 0);
	unsigned phrases = is_declared ? survey->phrases
	                               : MIN(survey->phrases, PHRASES_PER_STACK * survey->stacks);
	unsigned good = survey->stacks + survey->names + phrases;

	/* Lone names say little, so nearly every line has to be one. */
	if (survey->stacks || is_declared ? 2 * good < survey->lines
	                                  : 10 * good < 9 * survey->lines)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s is not a profile in a known format: its lines end in numbers, but "
		            "line %" PRIu64 " is no folded stack such as 'main;work 42'%s",
		            name, survey->first_odd_line,
		            2 * (survey->names + survey->phrases) >= survey->lines ? CURE : "");
	/* A profile lists what happened, and /proc/vmstat also what did not. */
	if (!survey->stacks && !is_declared && survey->zeros > FEW_ZEROS &&
	    10 * survey->zeros > survey->lines)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s is not a profile in a known format: it lists counters, many of "
		            "them 0" CURE,
		            name);
	return true;
}

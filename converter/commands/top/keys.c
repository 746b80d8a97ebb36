#include "converter/commands/top/keys.h"

#include <stdbool.h>
#include <string.h>

#define ESCAPE '\033'

const char KEYS_IN_SHORT[] =
	"q quit  ? help  Enter callers  s sort  Space pause  +/- time  m metric";

const char *const KEYS_HELP[] = {
	"Up, Down, k, j        move; also Page Up, Page Down, Home (g) and End (G)",
	"Enter, Right, c       the callers of this function, and then theirs",
	"Left, Backspace, Esc  back",
	"s                     sort by SELF or by TOTAL",
	"Space, p              pause the table, or go on. The recording does not pause",
	"+, -                  cover a longer or a shorter time",
	"m                     the next metric, such as cpu or wait",
	"?, h                  this help",
	"q, Ctrl-C             quit, and interrupt a command that was started",
	"",
	"SELF is spent in the function itself, and TOTAL in it or in its callees.",
	"A caller's row has the cost of the first function when it is called that way.",
	"A truncated stack lacks its outer callers, so their TOTAL is too low.",
	NULL,
};

/* A letter or a digit stands for the sequence that a terminal sends, such as ESC [ A or ESC [ 5 ~.
 */
static const struct {
	const char *letters;
	const char *sequences;
} MEANINGS[] = {
	[KEY_UP] = { "k", "A" },          [KEY_DOWN] = { "j", "B" },
	[KEY_PAGE_UP] = { "", "5" },      [KEY_PAGE_DOWN] = { "", "6" },
	[KEY_FIRST] = { "g", "H17" },     [KEY_LAST] = { "G", "F48" },
	[KEY_CALLERS] = { "\n\rc", "C" }, [KEY_BACK] = { "\033\b\177", "D" },
	[KEY_SORT] = { "s", "" },         [KEY_METRIC] = { "m", "" },
	[KEY_PAUSE] = { " p", "" },       [KEY_LONGER] = { "+=", "" },
	[KEY_SHORTER] = { "-_", "" },     [KEY_HELP] = { "?h", "" },
	[KEY_QUIT] = { "qQ", "" },
};

/* Gives 0 for one that is cut off, or has a longer number, as a function key's does. */
static char read_sequence(const char **typed)
{
	const char *start = *typed + 2, *last = start + strspn(start, "0123456789;");

	*typed = *last ? last + 1 : last;
	if (*last != '~')
		return *last;
	return last == start + 1 ? *start : '\0';
}

Key key_read(const char **typed)
{
	const char *at = *typed;
	bool is_sequence = at[0] == ESCAPE && (at[1] == '[' || at[1] == 'O');
	char code = is_sequence ? read_sequence(typed) : *(*typed)++;

	for (Key key = KEY_NONE + 1; code && key <= KEY_QUIT; key++)
		if (strchr(is_sequence ? MEANINGS[key].sequences : MEANINGS[key].letters, code))
			return key;
	return KEY_NONE;
}

/* The keys of the live table, and their help. */
#pragma once

typedef enum {
	KEY_NONE,
	KEY_UP,
	KEY_DOWN,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_FIRST,
	KEY_LAST,
	KEY_CALLERS,
	KEY_BACK,
	KEY_SORT,
	KEY_METRIC,
	KEY_PAUSE,
	KEY_LONGER,
	KEY_SHORTER,
	KEY_HELP,
	KEY_QUIT,
} Key;

/* Takes one key from what was typed, which ends in a zero byte. One with no meaning is KEY_NONE. */
Key key_read(const char **typed);

extern const char KEYS_IN_SHORT[];
extern const char *const KEYS_HELP[]; /* lines, up to NULL */

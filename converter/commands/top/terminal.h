/*
 * Has the whole terminal for a while, and gives it back as it was. If this process dies first, a
 * deputy does that. Meanwhile this process's own messages are held back.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Terminal Terminal;

typedef struct {
	int rows;
	int columns;
} TerminalSize;

/* Whether standard output is a terminal that can show a screen, and this is no background job. */
bool terminal_is_usable(void);

/* Call it while there are no other threads. It changes nothing yet. */
Terminal *terminal_new(GError **error);
void terminal_free(Terminal *terminal);

/* Each may be called again. */
void terminal_take(Terminal *terminal);
void terminal_give_back(Terminal *terminal);
bool terminal_is_taken(const Terminal *terminal);

int terminal_keyboard(const Terminal *terminal);

/* A descriptor from which to read the messages that were held back. */
int terminal_own_messages(Terminal *terminal);

TerminalSize terminal_size(void);

/* 0 unless standard output is a terminal. */
int terminal_output_columns(void);

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_REVERSED, STYLE_WARNING } Style;

/* Adds a whole line of the screen to `picture`. `row` counts from 0, and `line` fills it. */
void terminal_add_line(GString *picture, int row, Style style, const char *line);
void terminal_show(const GString *picture);

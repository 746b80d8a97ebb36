/* Shows one reading after another: on the whole terminal, or else as plain text. */
#pragma once

#include "converter/commands/top/messages.h"
#include "converter/commands/top/terminal.h"
#include "converter/commands/top/view.h"

typedef struct {
	View view;
	Terminal *terminal; /* NULL for plain text */
	Messages messages;
	char *title;
	TableOptions printed; /* for plain text */
	int failure;          /* the errno of a write */
} Display;

void display_clear(Display *display);

/* Does nothing unless the terminal is taken. */
void display_draw(Display *display);

/* Takes over the reading. */
void display_show(Display *display, Reading *reading);

/* Gives the terminal back for good, and writes the messages that were held. */
void display_close(Display *display);

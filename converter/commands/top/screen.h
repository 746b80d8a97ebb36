/* Draws the live table over the whole terminal. */
#pragma once

#include "converter/commands/top/view.h"

/* `title` and `message` are printable. It scrolls the view to its cursor. */
void screen_draw(View *view, const char *title, const char *message);

/* How many rows of the table it has room for. */
guint screen_page(void);

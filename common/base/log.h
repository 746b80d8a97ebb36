/* Words for the user: one line on stderr, after the program's name, with no control characters. */
#pragma once

#include <glib.h>

void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define log_warning(format, ...) log_line("warning: " format, ##__VA_ARGS__)

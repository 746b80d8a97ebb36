/* The names that `record` chooses by itself. Each is free, and a trace's goes with its report's. */
#pragma once

#include <stdbool.h>

/* A dangling link counts too. */
bool name_is_taken(const char *path);

/*
 * app.svg gives app.stk or, if that is taken, app-2.stk and so on. With a format's `pattern`, such
 * as "*.html", the report's name is free as well. No other `record` chooses the same while `claim`
 * is open.
 */
char *name_trace_after(const char *output, const char *pattern, int *claim);

/* app.stk and "*.html" give app.html or, if that is taken, app-2.html and so on. */
char *name_report_after(const char *trace, const char *pattern);

/* A user's regular expression, which fails when it takes too long rather than hang. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Pattern Pattern;

typedef enum { PATTERN_FAILED = -1, PATTERN_DIFFERS, PATTERN_MATCHES } PatternResult;

/* Perl's syntax. Errors begin with `origin`, such as "--focus". */
Pattern *pattern_new(const char *origin, const char *source, GError **error);
void pattern_free(Pattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pattern, pattern_free)

/* `text` is valid UTF-8. */
PatternResult pattern_match(Pattern *pattern, const char *text, GError **error);

/* A copy of what a group took in the last match, which was in `text`. Group 0 is all of it. */
char *pattern_group(const Pattern *pattern, const char *text, unsigned group);

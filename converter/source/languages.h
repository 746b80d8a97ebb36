/* What the name of a file, or of a function, says about its source. */
#pragma once

#include <stdbool.h>

/* Whether it ends as the files of a programming language do. */
bool language_is_known(const char *path);

/* Whether, in such a file, the line that a function is said to start at has its name. */
bool language_starts_at_name(const char *path);

/* A new text: the word that its author gave the function, without its scope. NULL if none did. */
char *language_word_of(const char *function);

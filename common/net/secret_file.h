/* A text file that holds one secret on one line. No message shows any of its contents. */
#pragma once

#include <glib.h>

/* The line, without the space around it. Blank lines and lines that begin with # do not count. */
char *secret_file_read(const char *path, GError **error);

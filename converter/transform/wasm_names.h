/* The name section of a WebAssembly module. */
#pragma once

#include <glib.h>

/* A new table of names by function index. A file that has none is an error. */
GHashTable *wasm_names_read(const char *path, GError **error);

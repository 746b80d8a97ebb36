/* The JSON body of a push to Pyroscope. */
#pragma once

#include <glib.h>

char *push_request_make(const char *name, GHashTable *labels, GBytes *pprof);

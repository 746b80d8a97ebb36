/* Downloads debug files from debuginfod servers, and gives up on servers that do not answer. */
#pragma once

#include <stdint.h>

typedef struct DebugServer DebugServer;

/*
 * NULL if neither `urls` nor DEBUGINFOD_URLS names a server. It sets environment variables, which
 * are libdebuginfod's only options, so call it before starting threads.
 */
DebugServer *debug_server_new(const char *urls);
void debug_server_free(DebugServer *server);

/* The path of the file in libdebuginfod's cache, or NULL. May be called on any thread. */
char *debug_server_fetch(DebugServer *server, const char *build_id);

/* Likewise the program itself, and one of its source files by its absolute path. */
char *debug_server_fetch_program(DebugServer *server, const char *build_id);
char *debug_server_fetch_source(DebugServer *server, const char *build_id, const char *path);

/* From that monotonic time on, only the cache answers. May be called on any thread. */
void debug_server_close_at(DebugServer *server, int64_t deadline_ns);

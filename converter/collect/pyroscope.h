/* Pyroscope's push interface, over HTTP. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define PYROSCOPE_CREDENTIALS_VARIABLE "STACKTAP_PYROSCOPE_CREDENTIALS"

typedef struct {
	char *url;
	char *tenant;           /* or NULL */
	char *credentials_file; /* or NULL, for the variable */
} PyroscopeConfig;

typedef struct Pyroscope Pyroscope;

/* `config` must outlive it. */
Pyroscope *pyroscope_new(const PyroscopeConfig *config, GError **error);
void pyroscope_free(Pyroscope *server);

/* Sends a gzipped pprof file, with retries. A failure is logged and counted. */
void pyroscope_push(Pyroscope *server, const char *name, GHashTable *labels, GBytes *pprof);
uint64_t pyroscope_failures(const Pyroscope *server);

/* From that monotonic time on, every push fails at once. Any thread may call these two. */
void pyroscope_close_at(Pyroscope *server, int64_t deadline_ns);
bool pyroscope_is_closed(const Pyroscope *server);

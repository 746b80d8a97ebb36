/* The client behind `stacktap pull`. */
#pragma once

#include <stdint.h>

#include "common/net/tls.h"

typedef struct {
	Address address;
	const TlsKey *key;   /* or NULL */
	const char *output;  /* "-" is standard output */
	int64_t duration_ns; /* 0 for no limit */
} PullerConfig;

/* Runs until the agent's run or the duration ends, or a signal asks it to stop. */
bool puller_run(const PullerConfig *config, GError **error);

/* The server behind `stacktap collect`. */
#pragma once

#include "common/net/tls.h"
#include "converter/collect/archive.h"
#include "converter/collect/pusher.h"

typedef struct {
	Address address;
	const TlsKey *key; /* or NULL */
	ArchiveConfig archive;
	const PusherConfig *push; /* or NULL */
} CollectorConfig;

/* Runs until a signal asks it to stop. */
bool collector_run(const CollectorConfig *config, GError **error);

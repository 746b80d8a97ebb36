/* The files of a process, and which of them its calls of malloc() reach. */
#pragma once

#include "agent/process/process_table.h"

typedef struct {
	HostModule *module; /* whose heap names have been read */
	uint64_t bias;
} LinkedFile;

typedef struct {
	GArray *files; /* of LinkedFile, without the dynamic loader if it is a file apart */
	const LinkedFile *serving; /* whose exported malloc() the others call, or NULL */
} Linkage;

void linkage_read(Linkage *linkage, const Process *process);
void linkage_clear(Linkage *linkage);

bool linkage_imports(const Linkage *linkage, const char *name);

/* Opens the module again, if it was closed while idle. */
void linkage_wake(const Process *process, const HostModule *module);

/*
 * The kernel reads a runtime's frames only in a process that the agent has told it of, which is
 * otherwise after a sample. A crash may be the first that is seen of one.
 */
#pragma once

#include "agent/capture/mapping_tables.h"

/* Tells it of each process that has a runtime. */
void readiness_renew(Sampler *sampler, ProcessTable *processes, MappingTables *tables);

/*
 * Tells the kernel where a process's code is. A process gets its table when a walk first needs it.
 */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/process_table.h"

typedef struct MappingTables MappingTables;

/* Gives the runtime whose step is to run in the process, and fills in its layout; or gives 0. */
typedef uint32_t (*RuntimeFinder)(void *context, const Process *process,
                                  struct runtime_layout *layout);

/* `find_runtime` may be NULL. */
MappingTables *mapping_tables_new(const KernelTables *kernel, RuntimeFinder find_runtime,
                                  void *context);
void mapping_tables_free(MappingTables *tables);

/* Does nothing if the kernel's table is up to date. */
void mapping_tables_publish(MappingTables *tables, const Process *process, int64_t now_ns);
void mapping_tables_withdraw(MappingTables *tables, pid_t pid);

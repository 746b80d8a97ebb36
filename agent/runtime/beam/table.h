/* Finds the slots in use in an emulator's table of processes, which is large and mostly empty. */
#pragma once

#include "agent/runtime/beam/emulator.h"

typedef struct BeamTable BeamTable;

BeamTable *beam_table_new(const BeamTableLayout *layout);
void beam_table_free(BeamTable *table);

/*
 * Calls `found` for each slot that may have come into use, unless it has done so since that slot
 * was last forgotten. The first call finds all that are in use.
 */
void beam_table_update(BeamTable *table, ProcessMemory *memory,
                       void (*found)(void *context, uint32_t slot), void *context);

void beam_table_forget(BeamTable *table, uint32_t slot);

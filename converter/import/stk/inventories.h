/*
 * Only the last complete inventory of each heap counts, whichever input and run it is in. So
 * entries are kept aside, and join the profile when all inputs have been read.
 */
#pragma once

#include "common/trace/segment.h"
#include "converter/import/stk/reading.h"

typedef struct StkInventory StkInventory;

/*
 * NULL if it is complete already, or a later one of its heap is. It lasts until the next call. Each
 * slice has its own part of an inventory, and the parts add up.
 */
StkInventory *stk_inventories_find(Profile *profile, const TraceSegment *segment, uint64_t run_id,
                                   const TraceInventory *record, bool is_repeated);

/* `entry` is NULL for one that is not selected. */
void stk_inventory_add(StkInventory *inventory, const StkReading *entry);

/* The same for that many entries, of which none is selected. */
void stk_inventory_skip(StkInventory *inventory, uint64_t count);

/* Once it has all its entries, which may be none, it replaces those before it. */
void stk_inventory_check(StkInventory *inventory);

void stk_inventories_settle(Profile *profile);

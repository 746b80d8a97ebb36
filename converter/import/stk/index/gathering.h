/* Fills the tables of an index's part from a trace's records. */
#pragma once

#include "common/trace/block.h"
#include "common/trace/record_visitor.h"
#include "converter/import/stk/index/index.h"

typedef struct IndexGathering IndexGathering;

/* It adds to what the part has already. */
IndexGathering *index_gathering_new(IndexPart *part);

/* Leaves the part complete. */
void index_gathering_free(IndexGathering *gathering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexGathering, index_gathering_free)

/* For the records of this block, which is of the part's last segment. */
RecordVisitor index_gathering_visitor(IndexGathering *gathering, const BlockHeader *block);

/* Whether the part has grown past what an index may hold. */
bool index_gathering_is_full(const IndexGathering *gathering);

/* Decodes the records that are tables of columns. */
#pragma once

#include "common/trace/record_visitor.h"

/* `kind` is from RECORD_FUNCTIONS to RECORD_SAMPLES. False if the record is malformed. */
bool trace_table_read(TraceSegment *segment, RecordKind kind, Cursor record,
                      const RecordVisitor *visitor);

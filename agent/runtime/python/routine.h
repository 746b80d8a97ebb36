/* The extent of a native function and what it calls, from a file that may have no symbols. */
#pragma once

#include "common/unwind/table.h"

/* Far above what CPython's functions have, since the file is not trusted. */
enum { MAX_ROUTINE_PARTS = 8, MAX_ROUTINE_CALLEES = 32 };

/* Addresses are the file's own. */
typedef struct {
	uint64_t start;
	uint64_t end;
} CodePart;

typedef struct {
	const ElfImage *image;
	UnwindTable *table;
} CodeFile;

typedef struct {
	CodePart parts[MAX_ROUTINE_PARTS]; /* the first is the entry's; a compiler moves cold code
	                                      away */
	size_t part_count;
	CodePart callees[MAX_ROUTINE_CALLEES];
	size_t callee_count;
} Routine;

Routine routine_read(const CodeFile *file, uint64_t entry);

/* Visits each instruction, up to the first that cannot be decoded. */
typedef void (*StepVisitor)(void *context, uint64_t address, CodeStep step);
void code_part_visit(const CodeFile *file, CodePart part, StepVisitor visit, void *context);

static inline uint64_t code_part_size(CodePart part)
{
	return part.end - part.start;
}

bool code_parts_hold(const CodePart *parts, size_t count, uint64_t address);

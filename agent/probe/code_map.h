/* A file's instructions and the extents of its functions, for those who look for places in it. */
#pragma once

#include "common/arch/probing.h"
#include "common/elf/symbols.h"
#include "common/unwind/sources.h"

typedef struct {
	const Arch *arch; /* NULL if the processor is unknown, and then there is nothing to ask */
	const ElfImage *image;
	CodeReader reader;
	RuleSources sources;
	SymbolTable *symbols; /* loaded only for code that nothing else describes */
} CodeMap;

void code_map_init(CodeMap *map, const ElfImage *image);
void code_map_clear(CodeMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodeMap, code_map_clear)

typedef struct {
	uint64_t address;
	Effect effect;
	ProbeFacts facts;
} Inspected;

Inspected code_map_inspect(CodeMap *map, uint64_t address);

/* Of the function, or the part of one, that holds the address. Empty if nothing tells. */
CodeRange code_map_extent(CodeMap *map, uint64_t address);

bool code_map_offset(const CodeMap *map, uint64_t address, uint64_t *offset);

static inline bool has_direct_jump(const Effect *effect)
{
	return effect->flow == FLOW_BRANCH || effect->flow == FLOW_JUMP;
}

/* The move by which it copies one whole register to another, or NULL. */
const Move *find_copy(const Effect *effect);

/* How far the stack and frame pointers are below the stack pointer's value at the entry. */
typedef struct {
	int32_t sp;
	int32_t fp;
} Heights;

enum { HEIGHT_UNKNOWN = INT32_MIN };

#define HEIGHTS_AT_ENTRY ((Heights){ 0, HEIGHT_UNKNOWN })

/* Unknown if the height is, or if the sum is beyond any stack. */
int32_t height_plus(int32_t height, int64_t more);
Heights heights_after(Heights heights, const Arch *arch, const Effect *effect);

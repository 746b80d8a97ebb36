#include "agent/probe/code_map.h"

void code_map_init(CodeMap *map, const ElfImage *image)
{
	const Arch *arch = arch_by_elf_machine(image->machine);

	*map = (CodeMap){ .arch = image->is_64_bit ? arch : NULL,
		          .image = image,
		          .reader = { .arch = arch, .image = image } };
	rule_sources_init(&map->sources, image);
}

void code_map_clear(CodeMap *map)
{
	rule_sources_clear(&map->sources);
	g_clear_pointer(&map->symbols, symbol_table_free);
}

Inspected code_map_inspect(CodeMap *map, uint64_t address)
{
	Cursor code = code_reader_at(&map->reader, address, MAX_STEP_SIZE);

	return (Inspected){ address, map->arch->effect(code), map->arch->probing->inspect(code) };
}

CodeRange code_map_extent(CodeMap *map, uint64_t address)
{
	Stretch stretch = rule_sources_find(&map->sources, address);

	if (stretch.source != FROM_CODE)
		return stretch_range(&stretch);
	map->symbols = map->symbols ?: symbol_table_load(map->image);
	const ElfSymbol *symbol = symbol_table_find(map->symbols, address);

	return symbol ? (CodeRange){ symbol->address, symbol->address + symbol->size }
	              : (CodeRange){ 0 };
}

bool code_map_offset(const CodeMap *map, uint64_t address, uint64_t *offset)
{
	return load_segments_offset_of(map->image->load_segments, map->image->load_segment_count,
	                               address, offset);
}

const Move *find_copy(const Effect *effect)
{
	const Move *move = effect->moves;

	return effect->move_count == 1 && move->kind == MOVE_SET && !move->offset ? move : NULL;
}

int32_t height_plus(int32_t height, int64_t more)
{
	return ABS(height + more) < MAX_STACK_SIZE && height != HEIGHT_UNKNOWN
	               ? (int32_t)(height + more)
	               : HEIGHT_UNKNOWN;
}

Heights heights_after(Heights heights, const Arch *arch, const Effect *effect)
{
	for (const Move *move = effect->moves; move < effect->moves + effect->move_count; move++) {
		int32_t base = move->kind != MOVE_SET   ? HEIGHT_UNKNOWN
		               : move->base == arch->sp ? heights.sp
		               : move->base == arch->fp ? heights.fp
		                                        : HEIGHT_UNKNOWN;

		if (move->kind != MOVE_STORE && move->reg == arch->sp)
			heights.sp = height_plus(base, -(int64_t)move->offset);
		if (move->kind != MOVE_STORE && move->reg == arch->fp)
			heights.fp = height_plus(base, -(int64_t)move->offset);
	}
	return heights;
}

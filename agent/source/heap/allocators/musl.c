/*
 * In musl from 1.2.1, the bytes before an object lead to its group of slots, whose record has a bit
 * for each free one. They also give the very size that was asked for. Nothing is cached.
 */
#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"

enum { UNIT = 16, HEADER_SIZE = 4, MAP_UNIT = 4096, LONG_RESERVE = 5 };

/* These two are as they lie in memory. */
typedef struct {
	uint32_t far_offset;
	uint8_t is_far;
	uint8_t slot : 5;
	uint8_t reserve : 3; /* the bytes that are left over, if they are few */
	uint16_t offset;     /* from the group's first slot, in units */
} Header;

typedef struct {
	uint64_t links[2];
	uint64_t group;
	uint32_t available;
	uint32_t freed;
	uint64_t last_slot : 5;
	uint64_t may_be_freed : 1;
	uint64_t size_class : 6;
	uint64_t map_units : 52;
} Record;

/* calloc() and the other aligned forms call these. */
static const FunctionName functions[] = {
	{ "free", HEAP_FREE, USE_BASIC },
	{ "malloc", HEAP_MALLOC, USE_BASIC },
	{ "realloc", HEAP_REALLOC, USE_BASIC },
	{ "aligned_alloc", HEAP_MEMALIGN, USE_BASIC },
	{ 0 },
};

static char *recognize(const HostModule *module)
{
	bool is_musl =
		heap_names_find(module, "__dls3") || heap_names_find(module, "__malloc_context");

	return is_musl ? g_strdup("") : NULL;
}

static uint64_t slot_size(const Record *record)
{
	static const uint16_t units[] = {
		1,    2,    3,    4,    5,    6,    7,    8,    9,    10,   12,   15,
		18,   20,   25,   31,   36,   42,   50,   63,   72,   84,   102,  127,
		146,  170,  204,  255,  292,  340,  409,  511,  584,  682,  818,  1023,
		1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191,
	};

	if (!record->last_slot && record->map_units)
		return (uint64_t)record->map_units * MAP_UNIT - UNIT;
	return record->size_class < G_N_ELEMENTS(units) ? (uint64_t)units[record->size_class] * UNIT
	                                                : 0;
}

/* A shared library does not name its books, but reallocarray() came one release after them. */
static bool has_groups(const HostModule *module)
{
	return heap_names_find(module, "__malloc_context") ||
	       heap_names_find(module, "reallocarray");
}

static ObjectState look_at(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
                           uint64_t size)
{
	Header header;
	Record record;

	if (!has_groups(found->module))
		return OBJECT_UNKNOWN;
	process_memory_read(memory, address - sizeof header, &header, sizeof header);
	uint64_t slots =
		address - (uint64_t)UNIT * (header.is_far ? header.far_offset : header.offset);

	process_memory_read(memory, process_memory_word(memory, slots - UNIT), &record,
	                    sizeof record);
	if (record.group != slots - UNIT || header.slot > record.last_slot ||
	    (record.available | record.freed) >> header.slot & 1)
		return OBJECT_FREE;
	uint64_t end = slots + slot_size(&record) * (header.slot + 1) - HEADER_SIZE;
	uint64_t reserve =
		header.reserve < LONG_RESERVE
			? header.reserve
			: process_memory_number(memory, end - sizeof(uint32_t), sizeof(uint32_t));

	return address + size + reserve == end ? OBJECT_IN_USE : OBJECT_FREE;
}

const Allocator musl_allocator = {
	.name = "musl",
	.recognize = recognize,
	.functions = (const FunctionName *const[]){ functions, NULL },
	.look = look_at,
};

/*
 * A stripped emulator has no symbols for its tables, and none describes its structures. So tables
 * are found by their shape among its variables, and offsets in its first process and in the code
 * that it has generated.
 *
 * The invariant: nothing is taken for its shape alone. Each candidate must lead to something that
 * only the real table leads to, such as the atom `false` or the process `init`.
 */
#include "agent/runtime/beam/emulator.h"

#include <elf.h>

#include "agent/runtime/beam/modules.h"
#include "common/arch/arch.h"
#include "common/arch/beam.h"

enum {
	WORD = sizeof(uint64_t),
	CACHE_LINE = 64,
	MAX_VARIABLES_SIZE = 8 << 20,
	MAX_CANDIDATES = 8192, /* that are worth a read, of all kinds */
	MAX_SHARED_CODE_SIZE = 64 << 10,
	MAX_SCHEDULER_SIZE = 128 << 10,
	MAX_REGISTERS_DEPTH = 1 << 20,
	PROCESS_WORDS = 64,
	THREAD_WORDS = 40,
	FIRST_PID = 3,
	MIN_TABLE_SIZE = 1024,
};

typedef struct {
	BeamEmulator *emulator;
	ProcessMemory *memory;
	const AddressSpace *space;
	uint64_t first_process;
	int candidates;
} Search;

static bool may_try(Search *search)
{
	return search->candidates++ < MAX_CANDIDATES;
}

static bool is_pointer(uint64_t word)
{
	return word % WORD == 0 && word >> 16 && !(word >> 56);
}

static const Mapping *find_generated_code(const Search *search, uint64_t address)
{
	const Mapping *mapping = address_space_find(search->space, address);

	return mapping && mapping->module->kind == MODULE_JIT ? mapping : NULL;
}

/* An index: its size, limit and count of entries, and then its segments. */
static void try_atom_table(Search *search, Cursor at)
{
	uint32_t size = (cursor_u32(&at), cursor_u32(&at)), limit = cursor_u32(&at);
	uint32_t count = cursor_u32(&at);
	uint64_t segments = cursor_u64(&at);

	if (!search->emulator->terms.atom_segments && count && count <= size && count <= limit &&
	    size % MIN_TABLE_SIZE == 0 && is_pointer(segments) && may_try(search))
		beam_terms_try_atoms(&search->emulator->terms, search->memory, segments);
}

/* Its slots, its free numbers, its size and the mask for that, which grew in OTP 26. */
static void try_process_table(Search *search, Cursor at, uint64_t address)
{
	uint64_t slots = cursor_u64(&at), free_numbers = cursor_u64(&at);
	uint32_t size = cursor_u32(&at), narrow_mask = cursor_u32(&at);
	bool is_wide = !narrow_mask && cursor_u64(&at) == size - 1;

	if (size < MIN_TABLE_SIZE || size > BEAM_MAX_TABLE_SIZE || size & (size - 1) ||
	    (!is_wide && narrow_mask != size - 1) || !is_pointer(slots) ||
	    !is_pointer(free_numbers) || !may_try(search))
		return;
	uint64_t first = process_memory_word(search->memory, slots);

	if (process_memory_word(search->memory, first) != FIRST_PID)
		return;
	search->first_process = first;
	search->emulator->table =
		(BeamTableLayout){ slots, free_numbers, address - CACHE_LINE + WORD, size,
		                   is_wide ? WORD : sizeof(uint32_t) };
	search->emulator->terms.pid_slot_bits = is_wide ? g_bit_storage(size - 1) : 0;
}

static bool is_range_list(const struct beam_range_list *list)
{
	return is_pointer(list->ranges) && list->count <= list->capacity &&
	       list->last_found - list->ranges < list->count * sizeof(struct beam_range);
}

/* The last two are unused until modules are loaded. One that is being replaced is out of shape. */
static void try_range_lists(Search *search, Cursor at, uint64_t address)
{
	struct beam_layout *layout = &search->emulator->layout;
	const struct beam_range_list *before = cursor_bytes(&at, sizeof *before), unused = { 0 };
	const struct beam_range_list *lists = cursor_bytes(&at, BEAM_RANGE_LISTS * sizeof *lists);
	struct beam_range first;

	if (!lists || !is_range_list(lists) ||
	    (is_pointer(before->ranges) && before->count &&
	     before->count < 1 << BEAM_MAX_SEARCH_STEPS && is_pointer(before->last_found)))
		return;
	for (int i = 1; i < BEAM_RANGE_LISTS; i++)
		if (!is_range_list(&lists[i]) && memcmp(&lists[i], &unused, sizeof unused) != 0)
			return;
	if (!may_try(search) ||
	    !process_memory_read(search->memory, lists->ranges, &first, sizeof first) ||
	    !find_generated_code(search, first.start))
		return;
	layout->module_functions = beam_module_find_table(search->memory, first);
	layout->range_lists = layout->module_functions ? address + sizeof *before : 0;
}

/* A thread's descriptor begins with its own address, or soon has a list that is empty. */
static bool is_thread(Search *search, uint64_t address)
{
	uint64_t words[THREAD_WORDS];

	if (!is_pointer(address) ||
	    !process_memory_read(search->memory, address, words, sizeof words))
		return false;
	for (size_t i = 0; i < THREAD_WORDS; i++)
		if (words[i] == address + i * WORD)
			return true;
	return false;
}

static bool read_scheduler(Search *search, uint64_t address, struct beam_scheduler *scheduler)
{
	return process_memory_read(search->memory, address, scheduler, sizeof *scheduler) &&
	       scheduler->kind < BEAM_SCHEDULER_KINDS &&
	       beam_scheduler_is(scheduler, scheduler->kind, 1) &&
	       is_thread(search, scheduler->thread);
}

static void try_schedulers(Search *search, Cursor at)
{
	uint64_t array = cursor_u64(&at);
	struct beam_scheduler first;

	if (!is_pointer(array) || array % CACHE_LINE || !may_try(search) ||
	    !read_scheduler(search, array, &first))
		return;
	/* Before OTP 25, the registers are not near the top of the thread's stack. */
	if (first.kind != BEAM_NORMAL || first.thread - first.registers < MAX_REGISTERS_DEPTH)
		search->emulator->layout.schedulers[first.kind] = array;
}

static void search_variables(Search *search, const Mapping *code)
{
	const ElfImage *image = code->module->image;
	uint64_t start = UINT64_MAX, end = 0, bias;

	for (size_t i = 0; i < image->section_count; i++) {
		const ElfSection *section = &image->sections[i];

		if (g_str_equal(section->name, ".data"))
			start = section->address & -WORD;
		if (section->flags & SHF_WRITE && !(section->flags & SHF_TLS))
			end = MAX(end, section->address + section->size);
	}
	if (start > end || end - start > MAX_VARIABLES_SIZE || !mapping_load_bias(code, &bias))
		return;
	g_autofree void *bytes = process_memory_copy(search->memory, bias + start, end - start);

	for (Cursor at = cursor_over(bytes, bytes ? end - start : 0); cursor_remaining(&at) >= WORD;
	     cursor_u64(&at)) {
		try_atom_table(search, at);
		try_process_table(search, at, bias + start + at.position);
		try_schedulers(search, at);
		if (!search->emulator->layout.range_lists)
			try_range_lists(search, at, bias + start + at.position);
	}
}

/* The distance to a second scheduler of the kind, or 0 if there is none. */
static uint32_t find_scheduler_size(Search *search, enum beam_scheduler_kind kind)
{
	uint64_t array = search->emulator->layout.schedulers[kind];
	uint8_t page[STACK_PAGE_SIZE + sizeof(struct beam_scheduler)];

	for (uint32_t done = 0;
	     done < MAX_SCHEDULER_SIZE &&
	     process_memory_read(search->memory, array + done, page, sizeof page);
	     done += STACK_PAGE_SIZE) {
		for (uint32_t at = 0; at < STACK_PAGE_SIZE; at += CACHE_LINE) {
			struct beam_scheduler next;

			memcpy(&next, page + at, sizeof next);
			if (beam_scheduler_is(&next, kind, 2) && is_thread(search, next.thread))
				return done + at;
		}
	}
	return 0;
}

static bool is_registered_as_init(Search *search, uint64_t registration)
{
	if (!is_pointer(registration) ||
	    process_memory_word(search->memory, registration + BEAM_REGISTERED_PROCESS) !=
	            search->first_process)
		return false;
	g_autofree char *name = beam_terms_atom(
		&search->emulator->terms, search->memory,
		process_memory_word(search->memory, registration + BEAM_REGISTERED_NAME));

	return g_strcmp0(name, "init") == 0;
}

/* A heap's bounds are two words in a row, and its last word is a return address. */
static void search_first_process(Search *search, const uint64_t *words)
{
	struct beam_layout *layout = &search->emulator->layout;

	for (size_t i = 1; i + 1 < PROCESS_WORDS && !layout->stack_base; i++) {
		if (!layout->process.registration && is_registered_as_init(search, words[i]))
			layout->process.registration = i * WORD;
		if (!is_pointer(words[i]) || words[i + 1] <= words[i] ||
		    words[i + 3] != (words[i + 1] - words[i]) / WORD)
			continue;
		uint64_t base = process_memory_word(search->memory, words[i + 1] - WORD);

		layout->process.heap = i * WORD;
		layout->stack_base = find_generated_code(search, base) ? base : 0;
	}
}

/*
 * It is generated first, and ends with the place that every process returns to. Its mapping may
 * have been joined to a later one.
 */
static bool read_shared_code(Search *search)
{
	struct beam_layout *layout = &search->emulator->layout;
	const Mapping *mapping = find_generated_code(search, layout->stack_base);
	uint64_t start =
		MAX(mapping->start, (layout->stack_base - MAX_SHARED_CODE_SIZE) & -STACK_PAGE_SIZE);
	uint64_t size = layout->stack_base - start;
	g_autofree void *bytes = process_memory_copy(search->memory, start, size);
	BeamSharedCode found = { 0 };

	if (!bytes || !arch_host()->beam->read_shared_code(cursor_over(bytes, size), &found))
		return false;
	uint32_t skipped =
		MIN(MIN(found.bif_return, found.nif_return), found.loop_start) & -STACK_PAGE_SIZE;

	layout->shared_code = start + skipped;
	layout->shared_size = size - skipped;
	layout->places = (struct beam_shared_places){
		found.loop_start - skipped, found.loop_saved - skipped, found.loop_end - skipped,
		found.bif_return - skipped, found.nif_return - skipped,
	};
	layout->receive_start = found.receive_start - skipped;
	layout->receive_size = found.receive_end - found.receive_start;
	layout->process.stack_top = found.stack_top;
	layout->process.current = found.current;
	layout->process.resume = found.resume;
	layout->process.state = found.state;
	return true;
}

bool beam_emulator_find(BeamEmulator *emulator, ProcessMemory *memory, const Process *process,
                        const Mapping *code)
{
	Search search = { .emulator = emulator, .memory = memory, .space = &process->space };
	struct beam_layout *layout = &emulator->layout;
	uint64_t words[PROCESS_WORDS + 2];

	*emulator = (BeamEmulator){ 0 };
	search_variables(&search, code);
	if (!emulator->terms.atom_segments || !layout->range_lists ||
	    !process_memory_read(memory, search.first_process, words, sizeof words))
		return false;
	for (int kind = 0; kind < BEAM_SCHEDULER_KINDS; kind++) {
		if (!layout->schedulers[kind])
			return false;
		layout->scheduler_size =
			layout->scheduler_size ?: find_scheduler_size(&search, kind);
	}
	search_first_process(&search, words);
	return layout->stack_base && layout->process.registration && read_shared_code(&search);
}

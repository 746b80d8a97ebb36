/*
 * A purged module's place goes to the next within a fraction of a millisecond, and nothing in the
 * emulator counts the loads. But no module is purged from under a process. So an address names a
 * function only if it was seen there while the process rested, or both before and after the copy.
 *
 * A process that is not running could be collected at any time, so all its slots are set.
 */
#include "agent/runtime/beam/returns.h"

#include "agent/runtime/beam/gather.h"
#include "agent/runtime/beam/modules.h"

enum {
	WORD = sizeof(uint64_t),
	MAX_ADDRESSES = 8192,
	MAX_IDLE_CHECKS = 64, /* an address that goes unused for longer is not worth them */
};

typedef struct {
	uint64_t address;
	BeamPlace place; /* its `mfa` is 0 if the address is in no function */
	uint64_t lookup; /* its number */
	uint64_t last_check;
	uint64_t last_copy; /* that has had it, or 0 */
	uint64_t last_scan; /* that has shown it */
} Return;

struct BeamReturns {
	GHashTable *by_address;
	GPtrArray *chosen; /* those in functions that are to be looked at again */
	GByteArray *buffer;
	uint64_t stamp;
	uint64_t lookups;
	uint64_t checks;
	uint64_t copies;
	uint64_t scans;
	bool has_news; /* the last copy has an address that was looked up after it */
};

BeamReturns *beam_returns_new(void)
{
	BeamReturns returns = { .by_address = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                .chosen = g_ptr_array_new(),
		                .buffer = g_byte_array_new() };

	return g_memdup2(&returns, sizeof returns);
}

void beam_returns_free(BeamReturns *returns)
{
	if (!returns)
		return;
	g_hash_table_unref(returns->by_address);
	g_ptr_array_unref(returns->chosen);
	g_byte_array_unref(returns->buffer);
	g_free(returns);
}

static uint64_t read_stamp(BeamReader *reader)
{
	struct beam_range_list lists[BEAM_RANGE_LISTS];

	process_memory_read(&reader->memory, reader->emulator->layout.range_lists, lists,
	                    sizeof lists);
	return beam_code_stamp(lists);
}

static bool is_unchanged(const BeamPlace *place, Cursor entry, Cursor head)
{
	const struct beam_range *code = cursor_bytes(&entry, sizeof *code);
	const struct beam_function_head *function = cursor_bytes(&head, sizeof *function);

	return code && function && code->start == place->code.start &&
	       code->end == place->code.end && beam_pack_mfa(&function->mfa) == place->mfa;
}

/* False if any had to go. */
static bool keep_unchanged(BeamReturns *returns, BeamReader *reader)
{
	Return **chosen = (Return **)returns->chosen->pdata;
	size_t count = returns->chosen->len, kept = 0;
	g_autofree BeamPart *parts = g_new(BeamPart, 2 * count);

	for (size_t i = 0; i < count; i++) {
		const BeamPlace *place = &chosen[i]->place;

		parts[2 * i] = beam_part(place->entry, sizeof place->code);
		parts[2 * i + 1] = beam_part(place->code.start, sizeof(struct beam_function_head));
	}
	beam_gather(&reader->memory, parts, 2 * count, returns->buffer);
	for (size_t i = 0; i < count; i++)
		if (is_unchanged(&chosen[i]->place, parts[2 * i].bytes, parts[2 * i + 1].bytes))
			kept++;
		else
			g_hash_table_remove(returns->by_address, (void *)chosen[i]->address);
	return kept == count;
}

void beam_returns_check(BeamReturns *returns, BeamReader *reader)
{
	GHashTableIter iterator;
	Return *known;

	reader->code_stamp = read_stamp(reader);
	returns->checks++;
	g_ptr_array_set_size(returns->chosen, 0);
	g_hash_table_iter_init(&iterator, returns->by_address);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&known)) {
		/* One that no later copy has had may have been looked up between two modules. */
		bool is_doubtful = !known->last_copy || reader->code_stamp != returns->stamp;

		if (returns->checks - known->last_check > MAX_IDLE_CHECKS ||
		    (!known->place.mfa && is_doubtful))
			g_hash_table_iter_remove(&iterator);
		else if (known->place.mfa)
			g_ptr_array_add(returns->chosen, known);
	}
	returns->stamp = reader->code_stamp;
	keep_unchanged(returns, reader);
}

uint64_t beam_returns_lookups(const BeamReturns *returns)
{
	return returns->lookups;
}

/* NULL for the emulator's shared code. */
static Return *find(BeamReturns *returns, BeamReader *reader, uint64_t address)
{
	const struct beam_layout *layout = &reader->emulator->layout;

	if (address - layout->shared_code <= layout->shared_size)
		return NULL;
	Return *known = g_hash_table_lookup(returns->by_address, (void *)address);

	if (!known) {
		Return found = { .address = address, .lookup = ++returns->lookups };

		if (!beam_place_find(&found.place, &reader->memory, layout, address))
			found.place.mfa = 0;
		known = g_memdup2(&found, sizeof found);
		g_hash_table_insert(returns->by_address, (void *)address, known);
	}
	known->last_check = returns->checks;
	return known;
}

/* Tracing leaves the addresses of functions' heads on the stack. */
static bool is_in_code(const Return *known)
{
	return known && known->place.mfa &&
	       known->address - known->place.code.start >= sizeof(struct beam_function_head);
}

static struct beam_frame frame_of(const BeamPlace *place, uint64_t address)
{
	return (struct beam_frame){ place->mfa, beam_pack_place(place->code.start,
		                                                address - place->code.start) };
}

struct beam_frame beam_returns_find(BeamReturns *returns, BeamReader *reader, uint64_t address)
{
	const Return *known = find(returns, reader, address);

	return is_in_code(known) ? frame_of(&known->place, address) : (struct beam_frame){ 0 };
}

typedef struct {
	GArray *frames;
	uint64_t last;
	struct beam_frame passed; /* the outermost of the repeats, which its caller has called */
} Scan;

static void add_passed(Scan *scan)
{
	if (scan->passed.mfa)
		g_array_append_val(scan->frames, scan->passed);
	scan->passed.mfa = 0;
}

static void add_return(Scan *scan, Return *known, uint64_t number)
{
	struct beam_frame frame = frame_of(&known->place, known->address - 1);

	scan->last = known->address;
	if (known->last_scan == number) {
		scan->passed = frame;
		return;
	}
	add_passed(scan);
	g_array_append_val(scan->frames, frame);
	if (scan->frames->len > BEAM_EXACT_FRAMES)
		known->last_scan = number;
}

/* Chooses it, unless it was looked up only after the copy. */
static Return *meet(BeamReturns *returns, BeamReader *reader, const BeamStackCopy *copy,
                    uint64_t address)
{
	Return *known = find(returns, reader, address);

	if (known && known->lookup > copy->lookups) {
		returns->has_news = true;
	} else if (known && known->last_copy != returns->copies) {
		known->last_copy = returns->copies;
		if (known->place.mfa)
			g_ptr_array_add(returns->chosen, known);
	}
	return known;
}

static bool reaches_base(BeamReturns *returns, BeamReader *reader, const BeamStackCopy *copy,
                         GArray *frames)
{
	Scan scan = { .frames = frames };
	Cursor words = copy->inner, outer = copy->outer;

	returns->scans++;
	for (;;) {
		size_t left = cursor_remaining(&words);

		if (frames->len >= BEAM_FRAMES_BEFORE_GAP ? left + outer.size > BEAM_BYTES_AFTER_GAP
		                                          : !left && outer.size) {
			if (outer.size)
				words = outer;
			else
				cursor_seek(&words, words.size - BEAM_BYTES_AFTER_GAP);
			outer.size = 0;
			scan = (Scan){ .frames = frames };
			g_array_append_val(frames, scan.passed);
			returns->scans++;
		}
		uint64_t word = cursor_u64(&words);

		if (words.failed || word == reader->emulator->layout.stack_base) {
			add_passed(&scan);
			return !words.failed;
		}
		/* Terms have a tag, and frame pointers lead into the stack. */
		if (word % 4 || word < STACK_PAGE_SIZE || word == scan.last ||
		    word - copy->place.start <= copy->place.end - copy->place.start)
			continue;
		Return *known = meet(returns, reader, copy, word);

		if (is_in_code(known))
			add_return(&scan, known, returns->scans);
	}
}

bool beam_returns_scan(BeamReturns *returns, BeamReader *reader, const BeamStackCopy *copy,
                       GArray *frames)
{
	if (g_hash_table_size(returns->by_address) >= MAX_ADDRESSES)
		g_hash_table_remove_all(returns->by_address);
	g_ptr_array_set_size(returns->chosen, 0);
	returns->copies++;
	returns->has_news = false;
	meet(returns, reader, copy, copy->resume);
	return reaches_base(returns, reader, copy, frames) && !returns->has_news &&
	       (copy->is_checked || keep_unchanged(returns, reader));
}

/* A process that is not running could be collected at any time, so all its slots are set. */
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
	BeamPlace place; /* its `mfa` is 0 if the address is in no function's code */
	uint64_t last_check;
	uint64_t last_scan; /* that has shown it */
} Return;

struct BeamReturns {
	GHashTable *by_address;
	uint64_t stamp;
	uint64_t checks;
	uint64_t scans;
};

BeamReturns *beam_returns_new(void)
{
	BeamReturns returns = { .by_address = g_hash_table_new_full(NULL, NULL, NULL, g_free) };

	return g_memdup2(&returns, sizeof returns);
}

void beam_returns_free(BeamReturns *returns)
{
	if (!returns)
		return;
	g_hash_table_unref(returns->by_address);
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

/* The stamp alone will not do: after a few loads it can be as it was. */
void beam_returns_check(BeamReturns *returns, BeamReader *reader)
{
	size_t most = g_hash_table_size(returns->by_address), count = 0;
	g_autofree Return **checked = g_new(Return *, most);
	g_autofree BeamPart *parts = g_new(BeamPart, 2 * most);
	g_autoptr(GByteArray) buffer = g_byte_array_new();
	GHashTableIter iterator;
	Return *known;

	reader->code_stamp = read_stamp(reader);
	returns->checks++;
	g_hash_table_iter_init(&iterator, returns->by_address);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&known)) {
		if (returns->checks - known->last_check > MAX_IDLE_CHECKS ||
		    (!known->place.mfa && reader->code_stamp != returns->stamp)) {
			g_hash_table_iter_remove(&iterator);
		} else if (known->place.mfa) {
			parts[2 * count] = beam_part(known->place.entry, sizeof known->place.code);
			parts[2 * count + 1] = beam_part(known->place.code.start,
			                                 sizeof(struct beam_function_head));
			checked[count++] = known;
		}
	}
	returns->stamp = reader->code_stamp;
	beam_gather(&reader->memory, parts, 2 * count, buffer);
	for (size_t i = 0; i < count; i++)
		if (!is_unchanged(&checked[i]->place, parts[2 * i].bytes, parts[2 * i + 1].bytes))
			g_hash_table_remove(returns->by_address, (void *)checked[i]->address);
}

bool beam_returns_hold(BeamReturns *returns, BeamReader *reader, Cursor range_lists)
{
	const struct beam_range_list *lists =
		cursor_bytes(&range_lists, BEAM_RANGE_LISTS * sizeof *lists);

	if (lists && beam_code_stamp(lists) == returns->stamp)
		return true;
	beam_returns_check(returns, reader);
	return false;
}

/* NULL if code has been loaded meanwhile, and so the address may have meant another function. */
static Return *find(BeamReturns *returns, BeamReader *reader, uint64_t address)
{
	const struct beam_layout *layout = &reader->emulator->layout;
	Return *known = g_hash_table_lookup(returns->by_address, (void *)address);

	if (!known) {
		Return found = { .address = address };

		/* Tracing leaves the addresses of functions' heads on the stack. */
		if (address - layout->shared_code <= layout->shared_size ||
		    !beam_place_find(&found.place, &reader->memory, layout, address) ||
		    address - found.place.code.start < sizeof(struct beam_function_head))
			found.place.mfa = 0;
		if (read_stamp(reader) != returns->stamp)
			return NULL;
		if (g_hash_table_size(returns->by_address) == MAX_ADDRESSES)
			g_hash_table_remove_all(returns->by_address);
		known = g_memdup2(&found, sizeof found);
		g_hash_table_insert(returns->by_address, (void *)address, known);
	}
	known->last_check = returns->checks;
	return known;
}

static struct beam_frame frame_of(const BeamPlace *place, uint64_t address)
{
	return (struct beam_frame){ place->mfa, beam_pack_place(place->code.start,
		                                                address - place->code.start) };
}

struct beam_frame beam_returns_find(BeamReturns *returns, BeamReader *reader, uint64_t address)
{
	const Return *known = find(returns, reader, address);

	return known && known->place.mfa ? frame_of(&known->place, address)
	                                 : (struct beam_frame){ 0 };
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

bool beam_returns_scan(BeamReturns *returns, BeamReader *reader, const BeamStackCopy *copy,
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
		Return *known = find(returns, reader, word);

		if (!known)
			return false;
		if (known->place.mfa)
			add_return(&scan, known, returns->scans);
	}
}

#include "agent/runtime/beam/terms.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "common/runtime/beam/names.h"

enum {
	WORD = sizeof(uint64_t),
	ATOMS_IN_SEGMENT = 1024,
	ATOM_LENGTH = 24,
	ATOM_TEXT = 32,
	BINARY_BYTES = 16,
	MAX_ATOM_SIZE = 4 * 255,

	LIST_TAG = 1,
	PID_TAG = 3,
	SMALL_TAG = 15,
	IMMEDIATE_BITS = 4,
	MAX_STRING_LENGTH = 1024,
};

static char *read_atom(const BeamTerms *terms, ProcessMemory *memory, uint64_t number)
{
	uint64_t segment = process_memory_word(memory, terms->atom_segments +
	                                                       number / ATOMS_IN_SEGMENT * WORD);
	uint64_t atom = process_memory_word(memory, segment + number % ATOMS_IN_SEGMENT * WORD);
	uint64_t fields[(ATOM_TEXT - ATOM_LENGTH) / WORD + 1];

	if (!process_memory_read(memory, atom + ATOM_LENGTH, fields, sizeof fields))
		return NULL;
	uint16_t size = fields[0];
	uint64_t text = terms->atoms_are_binaries ? (fields[1] & -WORD) + BINARY_BYTES : fields[1];
	g_autofree char *bytes =
		size <= MAX_ATOM_SIZE ? process_memory_copy(memory, text, size) : NULL;

	return bytes ? g_utf8_make_valid(bytes, size) : NULL;
}

void beam_terms_try_atoms(BeamTerms *terms, ProcessMemory *memory, uint64_t segments)
{
	for (int are_binaries = 0; are_binaries <= 1; are_binaries++) {
		BeamTerms tried = { segments, are_binaries, terms->pid_slot_bits };
		g_autofree char *first = read_atom(&tried, memory, 0);
		g_autofree char *second = read_atom(&tried, memory, 1);

		if (g_strcmp0(first, "false") == 0 && g_strcmp0(second, "true") == 0)
			*terms = tried;
	}
}

char *beam_terms_atom(const BeamTerms *terms, ProcessMemory *memory, uint64_t term)
{
	return beam_is_atom(term) ? read_atom(terms, memory, term >> BEAM_ATOM_SHIFT) : NULL;
}

char *beam_terms_function(const BeamTerms *terms, ProcessMemory *memory, uint64_t mfa)
{
	uint64_t atoms = mfa >> BEAM_ARITY_BITS;
	g_autofree char *module = read_atom(terms, memory, atoms >> BEAM_ATOM_BITS);
	g_autofree char *function = read_atom(terms, memory, atoms % (1 << BEAM_ATOM_BITS));

	return module && function ? beam_name_new(module, function, (uint8_t)mfa) : NULL;
}

/* The cells of a literal lie together, so they are read a page at a time. */
char *beam_terms_string(ProcessMemory *memory, uint64_t term)
{
	uint64_t page[STACK_PAGE_SIZE / WORD + 1], page_address = 0;
	g_autoptr(GString) text = g_string_new(NULL);

	for (int length = 0; term % 4 == LIST_TAG && length < MAX_STRING_LENGTH; length++) {
		uint64_t cell = term & -WORD, at = cell % STACK_PAGE_SIZE / WORD;
		bool is_split = at == STACK_PAGE_SIZE / WORD - 1;

		if ((cell - at * WORD != page_address || is_split) &&
		    !process_memory_read(memory, cell - at * WORD, page,
		                         STACK_PAGE_SIZE + is_split * WORD))
			return NULL;
		page_address = cell - at * WORD;
		uint64_t character = page[at] >> IMMEDIATE_BITS;

		if (page[at] % (1 << IMMEDIATE_BITS) != SMALL_TAG || !character ||
		    character > G_MAXUINT32 || !g_unichar_validate(character))
			return NULL;
		g_string_append_unichar(text, character);
		term = page[at + 1];
	}
	return g_string_free(g_steal_pointer(&text), FALSE);
}

char *beam_terms_pid(const BeamTerms *terms, uint64_t term)
{
	enum { NARROW_BITS = 28, NARROW_NUMBER_BITS = 15, SLOTS_IN_LINE_BITS = 3 };
	uint64_t data = term >> IMMEDIATE_BITS;
	unsigned bits = terms->pid_slot_bits;

	if (term % (1 << IMMEDIATE_BITS) != PID_TAG)
		return NULL;
	if (!bits) {
		data %= 1 << NARROW_BITS;
		return g_strdup_printf("<0.%" PRIu64 ".%" PRIu64 ">",
		                       data % (1 << NARROW_NUMBER_BITS),
		                       data >> NARROW_NUMBER_BITS);
	}
	/* Processes that follow each other have their slots in different cache lines. */
	uint64_t slot = data % (1ULL << bits);

	data = (data - slot) | slot >> SLOTS_IN_LINE_BITS |
	       slot % (1 << SLOTS_IN_LINE_BITS) << (bits - SLOTS_IN_LINE_BITS);
	return g_strdup_printf("<0.%u.%u>", (uint32_t)data, (uint32_t)(data >> 32));
}

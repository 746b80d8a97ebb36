#include "agent/runtime/python/discovery_strings.h"

#include <string.h>

enum {
	MAX_TEXT_OFFSET = 120,
	MAX_KIND_SHIFT = 24,
	MIN_TEXT_LENGTH = 4,
	STRING_ENTRIES = 8,
	STRING_TAIL = 16, /* what a string that is not ASCII has more */
};

/* Sets the layout so that it reads this string, if that has ASCII text at that offset. */
static bool take_text_at(const Witness *witness, uint64_t string, uint8_t offset)
{
	g_autofree char *text =
		process_memory_text(witness->reader.memory, string + offset, MAX_NEAR_OFFSET / 2);
	struct python_layout *layout = witness->layout;

	if (!text || strlen(text) < MIN_TEXT_LENGTH || !g_str_is_ascii(text))
		return false;
	layout->ascii_text = offset;
	layout->other_text = offset + STRING_TAIL;
	for (layout->string_kind_shift = 0; layout->string_kind_shift <= MAX_KIND_SHIFT;
	     layout->string_kind_shift++)
		if (python_string_equals(&witness->reader, string, text))
			return true;
	return false;
}

/* The size of a whole string comes shortly before, and confirms where other text is. */
bool python_discover_strings(Witness *witness, uint64_t string)
{
	for (size_t i = witness->bytecode_entry + STRING_ENTRIES; i < PYTHON_TABLE_ENTRIES; i++) {
		uint64_t offset = witness->entries[i];

		witness->text_entry = i;
		if (offset <= MAX_TEXT_OFFSET &&
		    witness_find(witness, i - STRING_ENTRIES, i,
		                 offset + STRING_TAIL + sizeof(uint64_t)) &&
		    take_text_at(witness, string, offset))
			return true;
	}
	return false;
}

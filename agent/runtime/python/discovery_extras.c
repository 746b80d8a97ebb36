#include "agent/runtime/python/discovery_extras.h"

#include "agent/runtime/python/dicts.h"

/* The flag is a small number, and soon after it come the lists gc.garbage and gc.callbacks. */
static bool is_collecting_flag(const PythonReader *reader, uint64_t address)
{
	uint64_t words[5];

	if (!process_memory_read(reader->memory, address, words, sizeof words) ||
	    (uint32_t)words[0] > 1)
		return false;
	for (size_t i = 1; i + 1 < G_N_ELEMENTS(words); i++)
		if (words[i] && words[i + 1] && python_is_a(reader, words[i], "list"))
			return python_is_a(reader, words[i + 1], "list");
	return false;
}

/* `collector` counts from the interpreter. Its own entries are its size, and then the flag. */
static uint32_t find_collecting(const Witness *witness, uint64_t interpreter, uint64_t collector)
{
	const uint64_t *entries = witness->entries;

	for (size_t i = witness->text_entry + 2;
	     i < MIN(witness->text_entry + 16, PYTHON_TABLE_ENTRIES); i++)
		if (entries[i] < entries[i - 1] && entries[i - 1] < MAX_LARGE_OFFSET &&
		    is_collecting_flag(&witness->reader, interpreter + collector + entries[i]))
			return collector + entries[i];
	return 0;
}

void python_discover_extras(const Witness *witness, uint64_t interpreter)
{
	const PythonReader *reader = &witness->reader;
	struct python_layout *layout = witness->layout;

	for (size_t i = witness->threads_entry + 1; i < witness->interpreter_entry; i++) {
		uint64_t offset = witness->entries[i],
			 pointer = python_read_word(reader, interpreter + offset);

		if (offset >= MAX_LARGE_OFFSET)
			continue;
		/* The main interpreter has its GIL inside, and the next entry says where. */
		if (!layout->interpreter_gil && pointer == interpreter + witness->entries[i + 1])
			layout->interpreter_gil = offset;
		if (layout->interpreter_modules)
			continue;
		if (python_is_a(reader, pointer, "dict") &&
		    python_dict_find_text(reader, pointer, "sys"))
			layout->interpreter_modules = offset;
		else
			layout->interpreter_collecting =
				find_collecting(witness, interpreter, offset)
					?: layout->interpreter_collecting;
	}
}

#include "agent/runtime/python/threading.h"

#include "agent/runtime/python/dicts.h"

enum { MAX_INTERPRETERS = 256, IS_STRING_TYPE = 1 << 28 };

/* The list has the newest first, so the main interpreter comes last. */
static size_t list_interpreters(const PythonReader *reader, uint64_t found[MAX_INTERPRETERS])
{
	uint64_t next = python_read_word(reader, reader->layout->interpreters);
	size_t count = 0;

	for (; next && count < MAX_INTERPRETERS; count++) {
		found[count] = next;
		next = python_read_word(reader, next + reader->layout->interpreter_next);
	}
	return count;
}

/* The search costs a read for each module, so it is repeated only after an import. */
static uint64_t find_threads(struct ThreadingModule *known, const PythonReader *reader,
                             uint64_t interpreter)
{
	if (known->interpreter != interpreter ||
	    (known->threads && !python_is_a(reader, known->threads, "dict")))
		*known = (struct ThreadingModule){ .interpreter = interpreter };
	if (known->threads)
		return known->threads;

	uint64_t modules =
		python_read_word(reader, interpreter + reader->layout->interpreter_modules);
	uint64_t count = python_dict_length(reader, modules);

	if (count == known->module_count)
		return 0;
	uint64_t module = python_dict_find_text(reader, modules, "threading");

	if (module)
		known->threads = python_dict_find_text(reader, python_read_body(reader, module, 0),
		                                       "_active");
	else
		known->module_count = count;
	return known->threads;
}

static char *read_name(const PythonReader *reader, uint64_t thread)
{
	/* It stands for a thread that Python did not start, and may have outlived that. */
	if (python_is_a(reader, thread, "_DummyThread"))
		return NULL;
	uint64_t name = python_attribute_find(reader, thread, "_name");

	if (!name || !(python_read_body(reader, python_type_of(reader, name), PYTHON_TYPE_FLAGS) &
	               IS_STRING_TYPE))
		return NULL;
	return python_string_read(reader, name);
}

char *python_threading_read_name(PythonThreading *threading, const PythonReader *reader,
                                 uint64_t ident)
{
	uint64_t interpreters[MAX_INTERPRETERS];
	size_t count =
		reader->layout->interpreter_modules ? list_interpreters(reader, interpreters) : 0;

	for (size_t i = 0; i < MIN(count, MAX_THREADING_INTERPRETERS); i++) {
		uint64_t threads =
			find_threads(&threading->modules[i], reader, interpreters[count - 1 - i]);
		uint64_t thread = threads ? python_dict_find_number(reader, threads, ident) : 0;

		if (thread) {
			threading->thread_count = python_dict_length(reader, threads);
			return read_name(reader, thread);
		}
	}
	return NULL;
}

/*
 * Reads a Python process that stands still, and then does so again and again with seeded damage.
 * usage: damage_python PID IDENT CODE_ADDRESS
 * Prints the name of that thread and of that code. Damaged memory must not crash or hold up a
 * reader. If the interpreter has a table, discovery must find what is known of that version, and
 * from a damaged table it must find the same or fail.
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/runtime/python/code.h"
#include "agent/runtime/python/discovery.h"
#include "agent/runtime/python/interpreter.h"
#include "agent/runtime/python/threading.h"
#include "common/base/error.h"
#include "tests/replay/replay.h"

enum { READER_ROUNDS = 2000, DISCOVERY_ROUNDS = 200, MAX_READS = 300000, USED_ENTRIES = 100 };

/* The reads below have no context to get it from. */
static struct {
	GRand *random;
	int one_in; /* 0 for no damage */
	size_t reads;
} damage;

static void damage_word(uint8_t *bytes, size_t size)
{
	uint64_t values[] = { 0, UINT64_MAX, g_rand_int(damage.random) % 300, 0, 0 };
	size_t at = g_rand_int(damage.random) % size / sizeof *values * sizeof *values;
	size_t other = g_rand_int(damage.random) % size / sizeof *values * sizeof *values;

	memcpy(&values[3], bytes + other, MIN(sizeof *values, size - other));
	memcpy(&values[4], bytes + at, MIN(sizeof *values, size - at));
	values[4] ^= 1ULL << g_rand_int(damage.random) % 64;
	memcpy(bytes + at, &values[g_rand_int(damage.random) % G_N_ELEMENTS(values)],
	       MIN(sizeof *values, size - at));
}

/* In place of the C library's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t process_vm_readv(pid_t pid, const struct iovec *here, unsigned long here_count,
                         const struct iovec *there, unsigned long there_count, unsigned long flags)
{
	ssize_t size =
		syscall(SYS_process_vm_readv, pid, here, here_count, there, there_count, flags);

	g_assert(++damage.reads < MAX_READS);
	if (size > 0 && damage.one_in && g_rand_int(damage.random) % damage.one_in == 0)
		damage_word(here->iov_base, size);
	return size;
}

static void read_names(const PythonReader *reader, uint64_t ident, uint64_t address)
{
	g_autofree char *thread =
		python_threading_read_name(&(PythonThreading){ 0 }, reader, ident);
	g_auto(PythonCode) code = { 0 };
	uint32_t tag;
	bool has_code = python_code_read_tag(reader, address, &tag) &&
	                python_code_read(&code, reader, address, tag);

	g_assert(!thread || g_utf8_validate(thread, -1, NULL));
	g_assert(!has_code || g_utf8_validate(code.name, -1, NULL));
	if (!damage.one_in)
		printf("thread: %s\ncode: %s\n", thread ?: "", has_code ? code.name : "");
	damage.reads = 0;
}

static bool discover(const PythonInterpreter *interpreter, const PythonTable *table,
                     ProcessMemory *memory, struct python_layout *found)
{
	const PythonBuild *build = interpreter->build;

	damage.reads = 0;
	return python_layout_discover(table, memory, build->runtime + interpreter->bias,
	                              build->code_type + interpreter->bias, found);
}

/* Without what can only cost a mark, a line, a thread's name, or the frames of some threads. */
static struct python_layout essentials_of(struct python_layout layout)
{
	layout.interpreters = layout.interpreter_threads = 0;
	layout.interpreter_next = layout.interpreter_modules = 0;
	layout.interpreter_collecting = layout.interpreter_gil = 0;
	layout.code_copies = layout.frame_copy = layout.frame_size = layout.thread_base_frame = 0;
	return layout;
}

static void assert_same(struct python_layout found, struct python_layout known)
{
	known.code_version = 0;
	for (size_t at = 0; at <= offsetof(struct python_layout, code_size); at++)
		if (((uint8_t *)&found)[at] != ((uint8_t *)&known)[at])
			g_error("byte %zu of the layout is %u, not %u", at, ((uint8_t *)&found)[at],
			        ((uint8_t *)&known)[at]);
}

static void check_discovery(const PythonInterpreter *interpreter, ProcessMemory *memory)
{
	const PythonBuild *build = interpreter->build;
	struct python_layout found;

	damage.one_in = 0;
	g_rand_set_seed(damage.random, 1);
	g_assert(discover(interpreter, &build->table, memory, &found));
	assert_same(found, build->layout);
	for (int round = 0; round < DISCOVERY_ROUNDS; round++) {
		PythonTable table = build->table;

		for (int i = 0; i <= round % 4; i++)
			damage_word((uint8_t *)&table.entries[3], USED_ENTRIES * sizeof(uint64_t));
		if (discover(interpreter, &table, memory, &found))
			assert_same(essentials_of(found), essentials_of(build->layout));
	}
	for (damage.one_in = 2; damage.one_in < DISCOVERY_ROUNDS; damage.one_in += 2)
		discover(interpreter, &build->table, memory, &found);
}

int main(int argc, char **argv)
{
	Replay replay;

	if (argc != 4)
		return EXIT_USAGE;
	replay_init(&replay, (pid_t)g_ascii_strtoull(argv[1], NULL, 10));
	PythonInterpreter interpreter = python_interpreter_find(&replay.process.space);
	ProcessMemory memory = process_memory_of(replay.process.pid);

	g_assert(interpreter.layout.interpreters);
	damage.random = g_rand_new_with_seed(1);
	for (int round = 0; round < READER_ROUNDS; round++) {
		damage.one_in = round ? 1 + round % 200 : 0;
		read_names(&(PythonReader){ &memory, &interpreter.layout },
		           g_ascii_strtoull(argv[2], NULL, 10),
		           g_ascii_strtoull(argv[3], NULL, 10));
	}
	if (python_table_is_present(&interpreter.build->table))
		check_discovery(&interpreter, &memory);
	g_rand_free(damage.random);
	replay_clear(&replay);
	return EXIT_DONE;
}

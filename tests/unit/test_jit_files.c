#include "tests/unit/unit.h"

#include <unistd.h>

#include "common/base/fd.h"
#include "common/jit/jitdump.h"
#include "common/jit/perf_map.h"

static const char *name_at(const JitNames *names, uint64_t address, int64_t time_ns)
{
	const JitCode *code = jit_names_find(names, address, time_ns);

	return code ? code->name : "none";
}

static void append(int fd, const void *bytes, size_t size)
{
	assert_true(fd_write_at(fd, bytes, size, lseek(fd, 0, SEEK_END)));
}

TEST(names_agree_with_a_plain_search)
{
	enum { COUNT = 1000 };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(JitNames) names = jit_names_new(SIZE_MAX);
	JitCode codes[COUNT];

	for (uint32_t i = 0; i < COUNT; i++) {
		codes[i] = (JitCode){ .time_ns = i / 3, .name = "f", .line = i + 1 };
		codes[i].start = g_rand_int_range(random, 0, 50000);
		codes[i].size = g_rand_int_range(random, 1, 2 << i % 11);
		jit_names_add(names, &codes[i]);
	}
	for (int round = 0; round < 5000; round++) {
		uint64_t address = g_rand_int_range(random, 0, 52000);
		int64_t time_ns = g_rand_int_range(random, 0, COUNT / 3);
		const JitCode *found = jit_names_find(names, address, time_ns);
		uint32_t line = 0;

		for (int i = 0; i < COUNT && codes[i].time_ns <= time_ns; i++)
			if (address - codes[i].start < codes[i].size)
				line = codes[i].line;
		assert_int_equal(found ? found->line : 0, line);
	}
}

TEST(replaced_code_is_forgotten_first)
{
	g_autoptr(JitNames) names = jit_names_new(10000);

	jit_names_add(names, &(JitCode){ .start = 0x100, .size = 16, .name = "builtin" });
	for (int i = 1; i <= 1000; i++)
		jit_names_add(names, &(JitCode){ 0x200, 16, i, .name = i % 2 ? "odd" : "even" });
	assert_in_range(jit_names_bytes(names), 1, 10000);
	assert_in_range(jit_names_forgotten(names), 900, 999);
	assert_string_equal(name_at(names, 0x100, 1000), "builtin");
	assert_string_equal(name_at(names, 0x200, 999), "odd");
	assert_string_equal(name_at(names, 0x200, 5), "none");
}

TEST(a_perf_map_is_read_as_it_grows)
{
	static const char first[] = "1000 10 old one\r\nnot a line\n0x1000 0x8 ne";
	g_autoptr(JitNames) names = jit_names_new(SIZE_MAX);
	g_autofree char *long_name = g_strnfill(200000, 'w');
	auto_fd int fd = fd_from_memory(first, strlen(first));
	PerfMapReader reader = { 0 };

	assert_false(perf_map_read(&reader, fd, names, 1, UINT64_MAX));
	append(fd, long_name, strlen(long_name));
	append(fd, "\n2000 1 last", 12);
	reader.is_finished = true;
	assert_true(perf_map_read(&reader, fd, names, 2, 1));
	assert_false(perf_map_read(&reader, fd, names, 2, UINT64_MAX));
	assert_string_equal(name_at(names, 0x1000, 1), "old one");
	assert_int_equal(strlen(name_at(names, 0x1000, 2)), JIT_MAX_NAME_SIZE);
	assert_string_equal(name_at(names, 0x1008, 2), "old one");
	assert_string_equal(name_at(names, 0x2000, 2), "last");
}

TEST(a_jitdump_is_read_byte_by_byte)
{
	/* clang-format off */
	const uint64_t words[] = {
		0x14a695444, 40, 0, 0, 0,
		2 | 56ULL << 32, 10, 0x1000, 1, 0x1000, 7, 's',
		0 | 64ULL << 32, 10, 0, 0, 0x1000, 4, 0, 'f',
		1 | 64ULL << 32, 20, 0, 0, 0x1000, 0x2000, 4, 0,
		0 | 64ULL << 32, 30, 0, 0, 0x1000, 4, 1, 'g',
		0 | 8ULL << 32, 40,
	};
	/* clang-format on */
	g_autoptr(JitNames) names = jit_names_new(SIZE_MAX);
	auto_fd int fd = fd_from_memory("", 0);
	JitdumpReader reader = { 0 };

	for (size_t i = 0; i < sizeof words; i++) {
		assert_false(reader.is_damaged);
		append(fd, (const char *)words + i, 1);
		jitdump_read(&reader, fd, names, UINT64_MAX);
	}
	assert_true(reader.is_damaged);
	assert_string_equal(name_at(names, 0x1003, 9), "none");
	assert_string_equal(name_at(names, 0x1003, 29), "f");
	assert_string_equal(name_at(names, 0x1003, 30), "g");
	assert_string_equal(jit_names_find(names, 0x2000, 20)->file, "s");
	assert_int_equal(jit_names_find(names, 0x2000, 20)->line, 7);
	assert_int_equal(jit_names_find(names, 0x1000, 30)->line, 0);
}

RUN_TESTS(cmocka_unit_test(names_agree_with_a_plain_search),
          cmocka_unit_test(replaced_code_is_forgotten_first),
          cmocka_unit_test(a_perf_map_is_read_as_it_grows),
          cmocka_unit_test(a_jitdump_is_read_byte_by_byte))

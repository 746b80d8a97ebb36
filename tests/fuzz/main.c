/*
 * Runs the target that STACKTAP_FUZZ_TARGET names: under libFuzzer if built with STACKTAP_FUZZ, and
 * otherwise once on each file that is given.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/base/fd.h"
#include "tests/fuzz/targets.h"

typedef struct {
	const char *name;
	void (*run)(const FuzzInput *input);
	const Importer *importer; /* instead */
} Target;

static const Target targets[] = {
	{ "trace", .importer = &stk_importer },
	{ "trace_records", .run = fuzz_trace_records },
	{ "ring", .run = fuzz_ring },
	{ "index", .run = fuzz_index },
	{ "perf_data", .importer = &perf_data_importer },
	{ "perf_script", .importer = &perf_script_importer },
	{ "folded", .importer = &folded_importer },
	{ "pprof", .importer = &pprof_importer },
	{ "firefox", .importer = &firefox_importer },
	{ "appdash", .importer = &appdash_importer },
	{ "otlp", .importer = &otlp_importer },
	{ "jaeger", .importer = &jaeger_importer },
	{ "chrome", .importer = &chrome_importer },
	{ "erlang", .importer = &erlang_importer },
	{ "elf", .run = fuzz_elf },
	{ "archive", .run = fuzz_archive },
	{ "dwarf", .run = fuzz_dwarf },
	{ "name_lists", .run = fuzz_name_lists },
	{ "beam_memory", .run = fuzz_beam_memory },
	{ "python_code", .run = fuzz_python_code },
	{ "edit_files", .run = fuzz_edit_files },
	{ "words", .run = fuzz_words },
	{ "wire", .run = fuzz_wire },
};

/* A fuzzer cannot guess checksums, so in this program the right one is always 0. */
unsigned long __wrap_crc32(G_GNUC_UNUSED unsigned long start, G_GNUC_UNUSED const void *bytes,
                           G_GNUC_UNUSED unsigned size)
{
	return 0;
}

static const Target *chosen_target(void)
{
	const char *name = g_getenv("STACKTAP_FUZZ_TARGET");

	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
		if (g_strcmp0(targets[i].name, name) == 0)
			return &targets[i];
	g_error("STACKTAP_FUZZ_TARGET names no target");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const Target *target = chosen_target();
	auto_fd int fd = fd_from_memory(bytes, size);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	FuzzInput input = { bytes, size, path };

	/* GLib only prints a call that breaks its rules. */
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	if (target->importer)
		fuzz_importer(&input, target->importer);
	else
		target->run(&input);
	return 0;
}

#ifndef STACKTAP_FUZZ
int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 1 && i < G_N_ELEMENTS(targets); i++)
		puts(targets[i].name);
	for (int i = 1; i < argc; i++) {
		g_autofree char *bytes = NULL;
		size_t size;

		if (!g_file_get_contents(argv[i], &bytes, &size, NULL))
			return EXIT_FAILURE;
		g_autofree void *exact = g_memdup2(bytes, size); /* with no zero after it */
		LLVMFuzzerTestOneInput(exact, size);
	}
	return EXIT_SUCCESS;
}
#endif

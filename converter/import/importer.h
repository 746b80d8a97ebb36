/* What an input format provides. A new one is a folder here and a row in formats.c. */
#pragma once

#include <stdio.h>

#include "converter/import/shared/input.h"
#include "converter/profile/profile.h"

typedef struct {
	const char *name;  /* for messages, such as "stacktap trace" */
	bool is_recording; /* no conversion could make such a file again */

	/* `start` is the first SNIFF_SIZE bytes, decompressed, or all of a shorter input. */
	bool (*recognizes)(const uint8_t *start, size_t size);

	/* Instead, for JSON: keys that only this format has, as "a.b" or "a[].b", and a NULL. */
	const char *const *json_paths;

	/*
	 * Adds the input, from its first byte, to a profile that may hold others already. Damage
	 * that leaves something readable is a gap in profile->quality, not an error.
	 */
	bool (*read)(const ByteSource *source, Profile *profile, GError **error);

	/* For a format that has to seek, or takes options; its `read` is NULL. */
	bool (*recognizes_file)(int fd);
	bool (*read_file)(Input *input, Profile *profile, GError **error);

	/* Optional: adds what had to wait until all inputs of the profile were read. */
	void (*finish)(Profile *profile);

	/* Optional: prints every record. One goes with `read`, the other with `read_file`. */
	bool (*dump)(const ByteSource *source, FILE *out, GError **error);
	bool (*dump_file)(Input *input, FILE *out, GError **error);
} Importer;

extern const Importer firefox_importer, cpuprofile_importer, speedscope_importer;
extern const Importer folded_importer, perf_data_importer, perf_script_importer;
extern const Importer ring_importer, stk_importer;
extern const Importer appdash_importer, otlp_importer, jaeger_importer, chrome_importer;
extern const Importer erlang_importer, pprof_importer;
extern const Importer bpftrace_importer, bpftrace_json_importer, dtrace_importer;
extern const Importer bcc_importer, memleak_importer;

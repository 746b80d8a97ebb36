/* What an input format provides. A new one is a file here and a row in formats.c. */
#pragma once

#include "common/base/byte_source.h"
#include "converter/profile/profile.h"

enum { SNIFF_SIZE = 4096 };

struct Input;
struct Places;

/* What the command line asks of importers. */
typedef struct {
	int64_t granularity_ns; /* spans are sampled at this interval; 0 keeps their exact times */
	const struct Places *places; /* for a format that needs the programs as it is read */
} ImportOptions;

typedef struct {
	const char *name; /* for messages, such as "stacktap trace" */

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
	bool (*read_file)(struct Input *input, Profile *profile, GError **error);
} Importer;

extern const Importer firefox_importer;
extern const Importer folded_importer, perf_data_importer, perf_script_importer;
extern const Importer ring_importer, stk_importer;
extern const Importer appdash_importer, otlp_importer, jaeger_importer, chrome_importer;
extern const Importer erlang_importer, pprof_importer;

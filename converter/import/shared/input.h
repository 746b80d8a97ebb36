/*
 * A file, a pipe or standard input, whose first bytes can be seen before it is read. What is
 * compressed with gzip or zstd is seen and read as its content.
 */
#pragma once

#include <signal.h>

#include "common/base/byte_source.h"
#include "converter/import/shared/decompressor.h"

enum { SNIFF_SIZE = 4096 };

struct Places;

/* What the command line asks of importers. */
typedef struct {
	int64_t granularity_ns; /* spans are sampled at this interval; 0 keeps their exact times */
	const struct Places *places; /* for a format that needs the programs as it is read */
} ImportOptions;

typedef struct Input Input;

struct Input {
	const char *path;
	const char *name;                                   /* for messages */
	void (*on_read)(void *context, const Input *input); /* may be NULL */
	void *on_read_context;
	ImportOptions options;

	/* While it is open: */
	ByteSource source; /* gives `start` too */
	uint8_t start[SNIFF_SIZE];
	size_t start_size;
	uint64_t position;
	uint64_t size; /* 0 unless `fd` is a regular file with just the bytes of `source` */

	int fd;
	char *kept_damage;          /* what was met while copying */
	int kept_fd;                /* read in place of the path, as input_keep()'s copy is */
	Decompressor *decompressor; /* may be NULL */
	GByteArray *seen;           /* from the first byte, as far as anyone has looked ahead */
	size_t preview_position;
	bool is_pipe;
	struct sigaction interrupt_action; /* to restore, for a pipe */
};

/* "-" is standard input. `path` must outlive the input. Nothing is opened yet. */
Input *input_new(const char *path);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* Whether it is read by its path, and not from a descriptor. */
bool input_is_named(const Input *input);

/* Lets the input be opened more than once. What is not a named file is copied to TMPDIR. */
bool input_keep(Input *input, GError **error);

/*
 * While a pipe is open, the first Ctrl-C is left to the program that feeds it, so that what was
 * recorded until then is still converted.
 */
bool input_open(Input *input, GError **error);

/* Copies an open input that has not been read yet to TMPDIR, and makes `fd` that copy. */
bool input_spool(Input *input, GError **error);

/* All of an open input that has not been read yet. It is mapped, so it takes no heap. */
GBytes *input_load(Input *input, GError **error);

/* Reads ahead from the first byte, up to a limit, and leaves all of it for `source`. */
ByteSource input_preview(Input *input);

/* Where and why decompression ended early, or NULL. `source` just ends there. */
const char *input_damage(const Input *input);

void input_close(Input *input);

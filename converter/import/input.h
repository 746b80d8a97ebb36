/* A file, a pipe or standard input, whose first bytes can be seen before it is read. */
#pragma once

#include <signal.h>

#include "converter/import/importer.h"

typedef struct Input Input;

struct Input {
	const char *path;
	const char *name;                                   /* for messages */
	void (*on_read)(void *context, const Input *input); /* may be NULL */
	void *on_read_context;

	/* While it is open: */
	ByteSource source; /* gives `start` too */
	uint8_t start[SNIFF_SIZE];
	size_t start_size;
	uint64_t position;
	uint64_t size; /* 0 if unknown */

	int fd;
	int kept_fd; /* the copy that input_keep() made */
	bool is_pipe;
	struct sigaction interrupt_action; /* to restore, for a pipe */
};

/* "-" is standard input. `path` must outlive the input. Nothing is opened yet. */
Input *input_new(const char *path);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* Lets the input be opened more than once. What is not a named file is copied to TMPDIR. */
bool input_keep(Input *input, GError **error);

/*
 * While a pipe is open, the first Ctrl-C is left to the program that feeds it, so that what was
 * recorded until then is still converted.
 */
bool input_open(Input *input, GError **error);

/* Copies an open input that has not been read yet to TMPDIR, and makes `fd` that copy. */
bool input_spool(Input *input, GError **error);

void input_close(Input *input);

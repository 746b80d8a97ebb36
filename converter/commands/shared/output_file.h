/* A file that appears whole or not at all. A pipe, a device or "-" is written as it goes. */
#pragma once

#include <stdio.h>

#include "common/base/destination.h"

typedef struct {
	char *name;        /* for messages */
	Destination place; /* held from the start, so that no later change of the path counts */
	bool is_standard_output;
	bool is_stream; /* not a file that can be replaced */
	bool is_terminal;
	bool spares_existing; /* set it to fail, and not replace a file that has the name by then */
	bool is_private;      /* for its owner alone, as every trace is. Set it before opening */
	FILE *stream;         /* between output_file_open() and output_file_close() */

	int fd;
	int write_error;      /* the errno of the first write that failed */
	char *temporary_name; /* in the place's folder */
} OutputFile;

/*
 * Checks that `path` can be written, and is neither one of `inputs` nor a trace. It creates
 * nothing yet.
 */
OutputFile *output_file_new(const char *path, char *const *inputs, GError **error);

/* Discards what was not committed. */
void output_file_free(OutputFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)

bool output_file_is_same(const OutputFile *one, const OutputFile *other);

/* A second time it does nothing. */
bool output_file_open(OutputFile *file, GError **error);

/* Fails if any write to the stream did. */
bool output_file_close(OutputFile *file, GError **error);

/* Puts a closed file in its place. */
bool output_file_commit(OutputFile *file, GError **error);

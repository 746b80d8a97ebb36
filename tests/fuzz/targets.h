/* The fuzz targets: each gives any bytes to one parser, and uses what it made of them. */
#pragma once

#include "converter/import/importer.h"

typedef struct {
	const uint8_t *bytes;
	size_t size;
	const char *path; /* of a file with the same bytes */
} FuzzInput;

/* profiles.c */
void fuzz_importer(const FuzzInput *fuzz, const Importer *importer);
void fuzz_trace_records(const FuzzInput *input);
void fuzz_ring(const FuzzInput *input);
void fuzz_index(const FuzzInput *input);

/* programs.c */
void fuzz_elf(const FuzzInput *input);
void fuzz_archive(const FuzzInput *input);
void fuzz_dwarf(const FuzzInput *input);
void fuzz_name_lists(const FuzzInput *input);
void fuzz_python_code(const FuzzInput *input);

/* beam.c */
void fuzz_beam_memory(const FuzzInput *input);

/* options.c */
void fuzz_edit_files(const FuzzInput *input);
void fuzz_words(const FuzzInput *input);

/* wire.c */
void fuzz_wire(const FuzzInput *input);

/* A source file's lines, which count from 1. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	char *path;
	int64_t changed_ns; /* Unix time */
	GBytes *bytes;      /* as stored */
	GArray *starts;     /* of uint32_t: where each line starts, and where the last ends */
} SourceText;

/* Only a regular file of text, of at most 64 MiB. `path` names the open file in messages. */
SourceText *source_text_read(int fd, const char *path, GError **error);
void source_text_free(SourceText *text);

static inline uint32_t source_text_line_count(const SourceText *text)
{
	return text->starts->len - 1;
}

/* A new printable text without tabs, of about 400 characters at most. NULL if there is no such. */
char *source_text_line(const SourceText *text, uint32_t number);

/* Whether it has that MD5, in hex, as it is or once its line ends are those of Unix. */
bool source_text_has_checksum(const SourceText *text, const char *md5);

/* The first line, from that one on, that has the whole word; or 0. */
uint32_t source_text_find_word(const SourceText *text, const char *word, uint32_t from);

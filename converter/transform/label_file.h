/* The TOML file of --insert-label-frames. */
#pragma once

#include <glib.h>
#include <stdbool.h>

G_BEGIN_DECLS

/* An entry of [[labels]] or, with templates for its name and prefixes, of [[auto_labels]]. */
typedef struct {
	bool is_template;
	unsigned line;
	char *name;
	GPtrArray *prefixes;
} LabelRule;

/* A new array of LabelRule: the templates, then the others. `path` is for errors. */
GArray *label_file_parse(const char *path, const char *text, size_t size, GError **error);

G_END_DECLS

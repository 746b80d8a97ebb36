/* -o and -f: the files that a verb exports a profile to. */
#pragma once

#include "converter/commands/command.h"
#include "converter/export/exporter.h"

typedef struct {
	char **paths;
	char *format;
	GArray *planned;
} Outputs;

/* Start from all zeros. */
void outputs_clear(Outputs *outputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, outputs_clear)

void outputs_add_options(Outputs *outputs, Invocation *call);

/* Chooses the formats and checks the names, before any long work. `inputs` may be NULL. */
bool outputs_plan(Outputs *outputs, char *const *inputs, GError **error);

/* The name of the first output that is an ordinary file, or NULL. */
const char *outputs_first_file(const Outputs *outputs);

/* Whether an output is to be at this absolute path or, for NULL, on standard output. */
bool outputs_include(const Outputs *outputs, const char *destination);

bool outputs_need_timeline(const Outputs *outputs);

/* Fails unless every output's format can show a differential profile. */
bool outputs_check_difference(const Outputs *outputs, GError **error);

/* No file is put in place until all are written. */
bool outputs_write(Outputs *outputs, const Profile *profile, const ExportOptions *options,
                   GError **error);

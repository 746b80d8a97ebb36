/* -o and -f: the files that a verb exports a profile to. */
#pragma once

#include "common/base/deputy.h"
#include "converter/commands/shared/output_file.h"
#include "converter/commands/shared/verb.h"
#include "converter/export/exporter.h"

typedef struct {
	char **paths;
	char *format;
	bool spares_existing; /* no file is replaced, since the user did not choose the paths */
	bool may_be_traces;   /* set by the verb */
	GArray *planned;
	Deputy *committer; /* or NULL */
} Outputs;

/* Start from all zeros. */
void outputs_clear(Outputs *outputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, outputs_clear)

void outputs_add_options(Outputs *outputs, Invocation *call);

/* Chooses the formats and checks the names, in place of any earlier plan. `inputs` may be NULL. */
bool outputs_plan(Outputs *outputs, char *const *inputs, GError **error);

/* The name of the first output that is an ordinary file, or NULL. */
const char *outputs_first_file(const Outputs *outputs);

/* Whether an output is to be where this file is. */
bool outputs_include(const Outputs *outputs, const OutputFile *file);
bool outputs_use_standard_output(const Outputs *outputs);

guint outputs_count_traces(const Outputs *outputs);
bool outputs_need_timeline(const Outputs *outputs);
bool outputs_need_all_labels(const Outputs *outputs);

/* Fails unless every output's format can show a differential profile. */
bool outputs_check_difference(const Outputs *outputs, GError **error);

/* Opens them all, and leaves a deputy to put them in place, so that writing needs no rights. */
bool outputs_open(Outputs *outputs, GError **error);

/* No file is put in place until all are written. */
bool outputs_write(Outputs *outputs, const Profile *profile, const ExportOptions *options,
                   GError **error);

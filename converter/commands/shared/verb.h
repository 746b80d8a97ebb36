/*
 * What a verb provides, and how it reads its words. A new one is a file or a folder in commands/,
 * and a row in main.c.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Invocation Invocation;

typedef struct {
	const char *name;
	const char *summary;  /* one line */
	const char *synopsis; /* what follows the verb */
	const char *details;  /* the end of its help, with examples */

	/* Adds its options, calls invocation_parse(), and does the work. */
	bool (*run)(Invocation *call, GError **error);
} Verb;

extern const Verb annotate_verb, stacks_verb;
extern const Verb diff_verb, stalls_verb;
extern const Verb collect_verb, keygen_verb, pull_verb;
extern const Verb convert_verb, dump_verb, info_verb, record_verb, snapshot_verb, top_verb;

/* Exactly one of `flag`, `value` and `values` is set. The caller frees what it receives there. */
typedef struct {
	const char *section; /* of the help; NULL for the verb's own options */
	char letter;
	const char *name;
	const char *argument;
	const char *help; /* NULL leaves it out of the help */
	gboolean *flag;
	char **value;
	char ***values; /* for an option that may be repeated */
} Option;

struct Invocation {
	const Verb *verb;
	char **words; /* after the verb */
	GArray *options;

	char **operands;     /* the words that are not options, those after "--" too */
	char **after_dashes; /* only those after "--"; NULL if there is no "--" */
	bool showed_help;
	int status; /* to exit with, unless the verb fails */
};

void invocation_init(Invocation *call, const Verb *verb, char **words);
void invocation_clear(Invocation *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

void invocation_add(Invocation *call, const Option *options, size_t count);

/* False if the verb should stop: with a usage error, or with none after --help. */
bool invocation_parse(Invocation *call, GError **error);

/* The same, for a verb whose operands are from one to `most` inputs. */
bool invocation_parse_inputs(Invocation *call, guint most, GError **error);

/* Fails if anything that a verb printed with stdio could not be written. */
bool flush_standard_output(GError **error);

/* Sets a usage error that points to the verb's help, and gives false. */
bool invocation_refuse(const Invocation *call, const char *reason, GError **error);

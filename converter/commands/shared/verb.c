#include "converter/commands/shared/verb.h"

#include <stdio.h>

#include "common/base/error.h"

enum { HELP_COLUMN = 26 };

void invocation_init(Invocation *call, const Verb *verb, char **words)
{
	*call = (Invocation){
		.verb = verb,
		.words = words,
		.options = g_array_new(FALSE, FALSE, sizeof(Option)),
	};
}

void invocation_clear(Invocation *call)
{
	g_array_unref(call->options);
	g_strfreev(call->operands);
}

void invocation_add(Invocation *call, const Option *options, size_t count)
{
	g_array_append_vals(call->options, options, count);
}

bool invocation_refuse(const Invocation *call, const char *reason, GError **error)
{
	return fail(error, ERROR_USAGE, "%s; see 'stacktap %s --help'", reason, call->verb->name);
}

bool flush_standard_output(GError **error)
{
	return (fflush(stdout) == 0 && !ferror(stdout)) ||
	       fail_errno(error, "cannot write standard output");
}

static const Option *option_at(const Invocation *call, guint index)
{
	return &g_array_index(call->options, Option, index);
}

static void print_option(const Option *option)
{
	g_autoptr(GString) usage = g_string_new("  ");

	if (!option->help)
		return;
	if (option->letter)
		g_string_append_printf(usage, "-%c, ", option->letter);
	g_string_append_printf(usage, "--%s", option->name);
	if (option->argument)
		g_string_append_printf(usage, " %s", option->argument);
	if (usage->len + 2 > HELP_COLUMN) {
		puts(usage->str);
		g_string_truncate(usage, 0);
	}
	printf("%-*s%s\n", HELP_COLUMN, usage->str, option->help);
}

/* Sections come in the order of their first options. */
static void print_help(const Invocation *call)
{
	const Verb *verb = call->verb;
	g_autofree bool *printed = g_new0(bool, call->options->len);

	printf("Usage: stacktap %s %s\n\n%s.\n", verb->name, verb->synopsis, verb->summary);
	for (guint first = 0; first < call->options->len; first++) {
		const char *section = option_at(call, first)->section;

		if (printed[first])
			continue;
		printf("\n%s:\n", section ?: "Options");
		for (guint i = first; i < call->options->len; i++) {
			if (g_strcmp0(option_at(call, i)->section, section) == 0) {
				print_option(option_at(call, i));
				printed[i] = true;
			}
		}
	}
	printf("\n%s", verb->details);
}

/* Every text is a "file name" to GLib, which then leaves its bytes alone in any locale. */
static GOptionEntry entry_for(const Option *option)
{
	GOptionEntry entry = { .long_name = option->name, .short_name = option->letter };

	if (option->flag) {
		entry.arg = G_OPTION_ARG_NONE;
		entry.arg_data = option->flag;
	} else if (option->value) {
		entry.arg = G_OPTION_ARG_FILENAME;
		entry.arg_data = option->value;
	} else {
		entry.arg = G_OPTION_ARG_FILENAME_ARRAY;
		entry.arg_data = option->values;
	}
	return entry;
}

static void add_entry(GOptionContext *context, const Option *option)
{
	GOptionEntry entries[2] = { entry_for(option) };

	g_option_context_add_main_entries(context, entries, NULL);
}

bool invocation_parse(Invocation *call, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	g_autoptr(GError) cause = NULL;
	g_auto(GStrv) plain = NULL;
	gboolean wants_help = FALSE;

	g_option_context_set_help_enabled(context, FALSE);
	add_entry(context, &(Option){ .letter = 'h', .name = "help", .flag = &wants_help });
	add_entry(context, &(Option){ .name = G_OPTION_REMAINING, .values = &plain });
	for (guint i = 0; i < call->options->len; i++)
		add_entry(context, option_at(call, i));

	g_ptr_array_add(words, "stacktap");
	for (char **word = call->words; *word && !call->after_dashes; word++) {
		if (g_str_equal(*word, "--"))
			call->after_dashes = word + 1;
		else
			g_ptr_array_add(words, *word);
	}
	int argc = (int)words->len;
	g_ptr_array_add(words, NULL);
	char **argv = (char **)words->pdata;
	if (!g_option_context_parse(context, &argc, &argv, &cause)) {
		cause->message[0] = g_ascii_tolower(cause->message[0]);
		return invocation_refuse(call, cause->message, error);
	}
	if (wants_help) {
		print_help(call);
		call->showed_help = true;
		return false;
	}

	g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
	if (plain)
		g_strv_builder_addv(operands, (const char **)plain);
	if (call->after_dashes)
		g_strv_builder_addv(operands, (const char **)call->after_dashes);
	call->operands = g_strv_builder_end(operands);
	return true;
}

bool invocation_parse_inputs(Invocation *call, guint most, GError **error)
{
	if (!invocation_parse(call, error))
		return false;
	if (!call->operands[0])
		return invocation_refuse(call, "name an input, or - for standard input", error);
	if (g_strv_length(call->operands) > most)
		return invocation_refuse(call, "too many inputs", error);
	return true;
}

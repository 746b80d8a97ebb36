/* stacktap: finds the verb, runs it, and turns its result into an exit status. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "converter/commands/mapped_files.h"
#include "converter/commands/shared/verb.h"

static const Verb *const verbs[] = {
	&record_verb, &convert_verb, &top_verb,      &annotate_verb, &stacks_verb,
	&stalls_verb, &diff_verb,    &info_verb,     &dump_verb,     &collect_verb,
	&pull_verb,   &keygen_verb,  &snapshot_verb,
};

static void print_help(void)
{
	printf("Usage: stacktap VERB [options]\n\n"
	       "Records profiles, names their frames and converts them.\n\nVerbs:\n");
	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		printf("  %-10s%s\n", verbs[i]->name, verbs[i]->summary);
	printf("\nExamples:\n"
	       "  sudo stacktap record -p 1234 -d 30s -o app.svg\n"
	       "  stacktap convert app.stk -o app.pb.gz -o callgrind.out.app\n"
	       "  stacktap top app.stk\n\n"
	       "'stacktap VERB --help' lists a verb's options; --version shows the version.\n");
}

static char *list_verbs(void)
{
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "", verbs[i]->name);
	return g_string_free(list, FALSE);
}

static bool run_verb(const char *verb, char **words, int *status, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
		if (!g_str_equal(verb, verbs[i]->name))
			continue;
		g_auto(Invocation) call;
		invocation_init(&call, verbs[i], words);
		bool done = verbs[i]->run(&call, error) || call.showed_help;
		*status = call.status;
		return done;
	}
	if (verb[0] == '-')
		return fail(error, ERROR_USAGE,
		            "unknown option %s before the verb; see 'stacktap --help'", verb);
	g_autofree char *names = list_verbs();
	return fail(error, ERROR_USAGE, "'%s' is not a verb; choose from %s", verb, names);
}

static bool run(char **words, int *status, GError **error)
{
	if (!words[0]) {
		g_autofree char *names = list_verbs();

		return fail(error, ERROR_USAGE, "name a verb (%s), or see 'stacktap --help'",
		            names);
	}
	if (g_str_equal(words[0], "help") && words[1])
		return run_verb(words[1], (char *[]){ "--help", NULL }, status, error);
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, words[0]))
		print_help();
	else if (g_str_equal(words[0], "--version"))
		puts("stacktap " STACKTAP_VERSION);
	else
		return run_verb(words[0], words + 1, status, error);
	return true;
}

static void carry_on(G_GNUC_UNUSED int number)
{
}

/* This may allocate: the fault is in a reader of the file, never inside the allocator. */
static void explain_bus_error(int number, siginfo_t *fault, G_GNUC_UNUSED void *context)
{
	g_autofree char *path =
		fault->si_code == BUS_ADRERR ? mapped_file_path_at(fault->si_addr) : NULL;

	if (path) {
		log_line("%s shrank or became unreadable while it was being read; try again", path);
		_exit(EXIT_FAILED);
	}
	signal(number, SIG_DFL);
	raise(number);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	int status = EXIT_DONE;
	struct sigaction explain = { .sa_sigaction = explain_bus_error, .sa_flags = SA_SIGINFO };

	/* A file size limit is then a write error. Unlike SIG_IGN, children do not inherit this. */
	signal(SIGXFSZ, carry_on);
	sigaction(SIGBUS, &explain, NULL);
	if (run(argv + 1, &status, &error))
		flush_standard_output(&error);
	return error ? (int)error_report(error) : status;
}

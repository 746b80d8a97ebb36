#include <nss.h>
#include <stdio.h>

#include "agent/run.h"
#include "common/base/error.h"

/* The host's name service modules are made for its own C library, and would crash a static one. */
static void choose_name_services(void)
{
#ifdef STACKTAP_STATIC
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
	__nss_configure_lookup("hosts", "files dns");
#endif
}

int main(int argc, char **argv)
{
	g_auto(AgentOptions) options = { 0 };
	g_autoptr(GError) error = NULL;
	int status = EXIT_DONE;

	choose_name_services();
	if (!agent_options_parse(&options, argc, argv, &error))
		return error_report(error);
	if (options.answer)
		fputs(options.answer, stdout);
	else if (!agent_run(&options, SOURCES, &status, &error))
		return error_report(error);
	return status;
}

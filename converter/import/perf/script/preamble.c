#include "converter/import/perf/script/preamble.h"

#include "converter/import/perf/script/header.h"
#include "converter/import/perf/shared/event_names.h"
#include "converter/import/perf/shared/tally.h"

#define EVENT_LINE "# event : name = "
#define HOST_LINE "# hostname : "

void script_preamble_init(ScriptPreamble *preamble, Profile *profile)
{
	*preamble = (ScriptPreamble){ .events = g_ptr_array_new_with_free_func(g_free),
		                      .profile = profile };
}

void script_preamble_clear(ScriptPreamble *preamble)
{
	g_ptr_array_unref(preamble->events);
}

/* NAME, , id = { 1, 2 }, type = 1, ... */
static void add_event(ScriptPreamble *preamble, const char *description)
{
	const char *end = strstr(description, ", ") ?: strchr(description, '\0');
	g_autofree char *name = text_copy(text_between(description, end));

	if (g_str_has_prefix(name, "dummy") || preamble->events->len == PERF_MAX_EVENTS)
		return;
	preamble->extent.starts_at_exec |=
		strstr(end, " enable_on_exec = 1") && !event_name_is_off_cpu(name);
	if (!g_ptr_array_find_with_equal_func(preamble->events, name, g_str_equal, NULL))
		g_ptr_array_add(preamble->events, g_steal_pointer(&name));
}

bool script_preamble_add(ScriptPreamble *preamble, Text line)
{
	if (!text_is(line, "#") && !text_starts_with(line, "# ")) {
		if (preamble->is_in_command_line &&
		    script_parse_header(line, false, &(ScriptHeader){ 0 }))
			preamble->is_in_command_line = false;
		return preamble->is_in_command_line;
	}
	g_autofree char *comment = text_copy(line);

	preamble->is_in_command_line = g_str_has_prefix(comment, "# cmdline : ");
	if (preamble->is_in_command_line)
		perf_extent_add_arguments(&preamble->extent, comment);
	if (g_str_has_prefix(comment, HOST_LINE)) {
		preamble->host = profile_add_string(preamble->profile, comment + strlen(HOST_LINE));
		quality_add_fact(&preamble->profile->quality, "host", comment + strlen(HOST_LINE));
	}
	if (g_str_has_prefix(comment, EVENT_LINE))
		add_event(preamble, comment + strlen(EVENT_LINE));
	return true;
}

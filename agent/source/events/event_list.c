#include "agent/source/events/event_list.h"

#include <fnmatch.h>
#include <string.h>

#include "agent/source/events/generic_events.h"
#include "agent/source/events/pmus.h"
#include "agent/source/events/tracepoints.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/near_names.h"
#include "common/trace/format.h"

enum { MAX_PERIOD = 1000000000, LETTERS_AN_EDIT = 3 };

/* In "UNIT/NAME/", the slashes are part of the name. NULL if there is no period. */
static const char *find_period(const char *text)
{
	const char *first = strchr(text, '/'), *last = strrchr(text, '/');

	if (!first)
		return NULL;
	return last != strchr(first + 1, '/') || g_ascii_isdigit(last[1]) ? last + 1 : NULL;
}

/* Sets the name and the period. */
static bool read_period(const char *text, Event *event, GError **error)
{
	const char *period = find_period(text);
	bool shares_slash = period && strchr(strchr(text, '/') + 1, '/') == period - 1;
	g_autofree char *name =
		g_strndup(text, period ? (size_t)(period - text) - !shares_slash : strlen(text));

	event->name = g_intern_string(name);
	if (strlen(name) > TRACE_MAX_METRIC_TEXT_SIZE)
		return fail(error, ERROR_USAGE, "--event: a name may have at most %d bytes",
		            TRACE_MAX_METRIC_TEXT_SIZE);
	return !period ||
	       g_ascii_string_to_unsigned(period, 10, 1, MAX_PERIOD, &event->period, NULL) ||
	       fail(error, ERROR_USAGE,
	            "--event %s: the period must be a whole number from 1 to %d, as in "
	            "page-faults/100",
	            text, MAX_PERIOD);
}

/* Gives a new text: the name without its ":u" or ":k". After a slash, the colon is left out. */
static char *read_modifiers(Event *event)
{
	const char *mark = strrchr(event->name, '/') ?: strrchr(event->name, ':');
	const char *letters = mark ? mark + 1 : "";

	if (!*letters || letters[strspn(letters, "uk")])
		return g_strdup(event->name);
	event->skips_user = !strchr(letters, 'u');
	event->skips_kernel = !strchr(letters, 'k');
	return g_strndup(event->name, mark - event->name + (*mark == '/'));
}

static bool are_same(const Event *a, const Event *b)
{
	return a->codes[0].type == b->codes[0].type &&
	       memcmp(a->codes[0].config, b->codes[0].config, sizeof a->codes[0].config) == 0 &&
	       a->skips_user == b->skips_user && a->skips_kernel == b->skips_kernel;
}

static bool add_event(EventList *list, const Event *event, GError **error)
{
	for (size_t i = 0; i < list->count; i++)
		if (are_same(&list->events[i], event))
			return fail(error, ERROR_USAGE, "--event %s: already given, as %s",
			            event->name, list->events[i].name);
	if (list->count == MAX_EVENTS)
		return fail(error, ERROR_USAGE, "--event: at most %d events can be sampled at once",
		            MAX_EVENTS);
	list->events[list->count++] = *event;
	return true;
}

static bool fail_as_unknown(const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	auto_fd int tracepoints = tracepoints_open(NULL);
	g_auto(NearNames) near;

	generic_events_list(names);
	pmus_list(PMUS_FOLDER, names);
	if (tracepoints >= 0)
		tracepoints_list(tracepoints, names);
	near_names_init(&near, name);
	for (guint i = 0; i < names->len; i++)
		near_names_consider(&near, names->pdata[i]);
	g_autofree char *list = near_names_list(&near, strlen(name) / LETTERS_AN_EDIT, "");

	return fail(error, ERROR_USAGE, "--event %s: no such event; %s", name,
	            list ?: "'perf list' shows this machine's");
}

static bool add_tracepoint(EventList *list, int folder, Event event, GError **error)
{
	if (!tracepoints_find(folder, event.name, &event))
		return fail_as_unknown(event.name, error);
	if (tracepoint_is_unsafe(event.name))
		return fail(error, ERROR_USAGE,
		            "--event %s: it fires inside the kernel's locks, where a sample could "
		            "freeze the host",
		            event.name);
	return add_event(list, &event, error);
}

static bool add_matches(EventList *list, int folder, Event event, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	const char *glob = event.name;

	tracepoints_list(folder, names);
	for (guint i = names->len; i-- > 0;)
		if (fnmatch(glob, names->pdata[i], 0) != 0)
			g_ptr_array_remove_index(names, i);
	if (names->len > MAX_EVENTS)
		return fail(
			error, ERROR_USAGE,
			"--event %s: it matches %u events, and at most %d can be sampled at once%s",
			glob, names->len, MAX_EVENTS,
			g_str_has_prefix(glob, "syscalls:")
				? "; raw_syscalls:sys_enter is every system call"
				: "");
	for (guint i = 0; i < names->len; i++) {
		event.name = g_intern_string(names->pdata[i]);
		if (!add_tracepoint(list, folder, event, error))
			return false;
	}
	return names->len || fail_as_unknown(glob, error);
}

static bool add_tracepoints(EventList *list, const Event *event, GError **error)
{
	auto_fd int folder = tracepoints_open(error);

	if (folder < 0) {
		g_prefix_error(error, "--event %s: ", event->name);
		return false;
	}
	return strpbrk(event->name, "*?[") ? add_matches(list, folder, *event, error)
	                                   : add_tracepoint(list, folder, *event, error);
}

/* Those that perf has. */
static bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, "ukhpPGHSDIW")];
}

static bool add_text(EventList *list, const char *text, GError **error)
{
	Event event = { 0 };

	if (!read_period(text, &event, error))
		return false;
	g_autofree char *name = read_modifiers(&event);
	const char *colon = strrchr(name, ':');

	if (generic_events_find(name, &event) || pmus_find(PMUS_FOLDER, name, &event))
		return add_event(list, &event, error);
	if (!colon)
		return fail_as_unknown(name, error);
	if (!g_str_equal(name, event.name) || are_modifiers(colon + 1))
		return fail(
			error, ERROR_USAGE,
			"--event %s: the only modifiers are :u and :k, and a tracepoint takes none",
			text);
	return add_tracepoints(list, &event, error);
}

bool event_list_parse(char *const *texts, EventList *list, GError **error)
{
	list->count = 0;
	for (; *texts; texts++)
		if (!add_text(list, *texts, error))
			return false;
	return true;
}

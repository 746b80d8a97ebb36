#include "agent/source/events/pmus.h"

#include <string.h>

enum { CONFIG_BITS = 64 };

/* A new text, or NULL. `name` may be NULL. */
static char *read_file(const char *folder, const char *unit, const char *part, const char *name)
{
	g_autofree char *path = g_build_filename(folder, unit, part, name, NULL);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static bool read_type(const char *folder, const char *unit, uint32_t *type)
{
	g_autofree char *text = read_file(folder, unit, "type", NULL);

	*type = text ? g_ascii_strtoull(text, NULL, 10) : 0;
	return text;
}

static uint64_t *find_config(EventCode *code, const char *name)
{
	static const char *const NAMES[] = { "config", "config1", "config2" };

	for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
		if (g_str_equal(name, NAMES[i]))
			return &code->config[i];
	return NULL;
}

/* Spreads the value over the bits of a format such as "config:0-7,32-35". */
static bool place_value(EventCode *code, const char *format, uint64_t value)
{
	g_auto(GStrv) parts = g_strsplit(format, ":", 2);
	uint64_t *config = parts[0] && parts[1] ? find_config(code, parts[0]) : NULL;

	if (!config)
		return false;
	for (char *at = parts[1]; g_ascii_isdigit(*at); at += *at == ',') {
		uint64_t first = g_ascii_strtoull(at, &at, 10);
		uint64_t last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;

		for (uint64_t bit = first; bit <= last && bit < CONFIG_BITS; bit++, value >>= 1)
			*config = (*config & ~(1ULL << bit)) | (value & 1) << bit;
	}
	return !value;
}

/* "umask=0x41", or "edge" for 1. */
static bool apply_term(const char *folder, const char *unit, const char *term, EventCode *code)
{
	g_auto(GStrv) sides = g_strsplit(term, "=", 2);

	if (!sides[0])
		return false;
	g_autofree char *format = read_file(folder, unit, "format", sides[0]);
	uint64_t *whole = find_config(code, sides[0]);
	char *end = "";
	uint64_t value = sides[1] ? g_ascii_strtoull(sides[1], &end, 0) : 1;

	if (*end || end == sides[1])
		return false;
	if (whole)
		*whole = value;
	return whole || (format && place_value(code, format, value));
}

/* The first of the terms may be the name of an event. */
static void add_code(const char *folder, const char *unit, const char *terms, Event *event)
{
	g_autofree char *first = g_strndup(terms, strcspn(terms, ","));
	g_autofree char *named = read_file(folder, unit, "events", first);
	g_autofree char *all = g_strconcat(named ?: first, terms + strlen(first), NULL);
	g_auto(GStrv) each = g_strsplit(all, ",", 0);
	EventCode code = { 0 };

	for (char **term = each; *term; term++)
		if (!apply_term(folder, unit, *term, &code))
			return;
	/* Types below that of raw codes are the kernel's own, and have no counters. */
	if (*each && read_type(folder, unit, &code.type) && code.type >= PERF_TYPE_RAW)
		event_add_code(event, code);
}

bool pmus_find(const char *folder, const char *name, Event *event)
{
	g_auto(GStrv) parts = g_strsplit(name, "/", 3);
	g_autoptr(GDir) units = g_dir_open(folder, 0, NULL);

	for (const char *unit; units && *parts && (unit = g_dir_read_name(units));) {
		g_autofree char *named = parts[1] ? NULL : read_file(folder, unit, "events", name);

		if (named || (parts[1] && g_str_equal(unit, parts[0])))
			add_code(folder, unit, parts[1] ?: name, event);
	}
	event->kind = COUNTER_EVENT;
	return event->code_count;
}

void pmus_list(const char *folder, GPtrArray *names)
{
	g_autoptr(GDir) units = g_dir_open(folder, 0, NULL);

	for (const char *unit; units && (unit = g_dir_read_name(units));) {
		g_autofree char *path = g_build_filename(folder, unit, "events", NULL);
		g_autoptr(GDir) events = g_dir_open(path, 0, NULL);

		/* NAME.unit and NAME.scale only describe an event. */
		for (const char *name; events && (name = g_dir_read_name(events));)
			if (!strchr(name, '.'))
				g_ptr_array_add(names, g_strdup_printf("%s/%s/", unit, name));
	}
}

GArray *pmus_list_core_types(const char *folder)
{
	GArray *types = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GDir) units = g_dir_open(folder, 0, NULL);

	for (const char *unit; units && (unit = g_dir_read_name(units));) {
		g_autofree char *cpus = read_file(folder, unit, "cpus", NULL);
		uint32_t type;

		if (cpus && read_type(folder, unit, &type))
			g_array_append_val(types, type);
	}
	return types;
}

#include "tests/unit/unit.h"

#include <glib/gstdio.h>

#include "agent/source/events/pmus.h"

/* As on a processor with two kinds of cores. */
static const char *const FILES[][2] = {
	{ "cpu_core/type", "4\n" },
	{ "cpu_core/cpus", "0-7\n" },
	{ "cpu_core/format/event", "config:0-7,32-35\n" },
	{ "cpu_core/format/umask", "config:8-15\n" },
	{ "cpu_core/format/edge", "config:18\n" },
	{ "cpu_core/format/ldlat", "config1:0-15\n" },
	{ "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n" },
	{ "cpu_core/events/slots", "event=0x00,umask=0x4\n" },
	{ "cpu_core/events/slots.scale", "2\n" },
	{ "cpu_atom/type", "10\n" },
	{ "cpu_atom/cpus", "8-15\n" },
	{ "cpu_atom/format/event", "config:0-7\n" },
	{ "cpu_atom/events/mem-loads", "event=0xd0\n" },
	{ "software/type", "1\n" },
};

static char *folder;

static int make_folder(G_GNUC_UNUSED void **state)
{
	folder = g_dir_make_tmp(NULL, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
		g_autofree char *path = g_build_filename(folder, FILES[i][0], NULL);
		g_autofree char *parent = g_path_get_dirname(path);

		g_mkdir_with_parents(parent, 0700);
		g_file_set_contents_full(path, FILES[i][1], -1, G_FILE_SET_CONTENTS_NONE, 0600,
		                         NULL);
	}
	return 0;
}

static int remove_folder(G_GNUC_UNUSED void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
		g_autofree char *path = g_build_filename(folder, FILES[i][0], NULL);

		while (strlen(path) >= strlen(folder) && g_remove(path) == 0)
			*strrchr(path, '/') = 0;
	}
	g_free(folder);
	return 0;
}

static Event find(const char *name)
{
	Event event = { 0 };

	pmus_find(folder, name, &event);
	return event;
}

TEST(a_name_has_a_code_for_each_kind_of_core_that_has_it)
{
	Event event = find("mem-loads");
	size_t core = event.codes[0].type == 4 ? 0 : 1;

	assert_int_equal(event.code_count, 2);
	assert_int_equal(event.codes[core].config[0], 0x01cd);
	assert_int_equal(event.codes[core].config[1], 3);
	assert_int_equal(event.codes[1 - core].type, 10);
	assert_int_equal(event.codes[1 - core].config[0], 0xd0);
	assert_int_equal(find("slots").code_count, 1);
	assert_int_equal(find("cpu_atom/mem-loads/").code_count, 1);
}

TEST(terms_are_spread_over_their_bits)
{
	assert_int_equal(find("cpu_core/event=0x1c2,umask=7,edge/").codes[0].config[0],
	                 0x1000407c2);
	assert_int_equal(find("cpu_core/mem-loads,ldlat=30/").codes[0].config[1], 30);
	assert_int_equal(find("cpu_atom/config=0x1234/").codes[0].config[0], 0x1234);
}

TEST(what_does_not_fit_is_no_event)
{
	const char *names[] = { "cpu_atom/event=0x100/", "cpu_atom/umask=1/", "cpu_atom/event=/",
		                "cpu_atom/event=x/",     "cpu_atom//",        "cpu_atom/slots/",
		                "software/config=2/",    "slots.scale",       "" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_int_equal(find(names[i]).code_count, 0);
}

TEST(lists_events_and_kinds_of_cores)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) types = pmus_list_core_types(folder);

	pmus_list(folder, names);
	assert_int_equal(names->len, 3);
	assert_true(g_ptr_array_find_with_equal_func(names, "cpu_core/slots/", g_str_equal, NULL));
	assert_int_equal(types->len, 2);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

RUN_TESTS(IN_FOLDER(a_name_has_a_code_for_each_kind_of_core_that_has_it),
          IN_FOLDER(terms_are_spread_over_their_bits), IN_FOLDER(what_does_not_fit_is_no_event),
          IN_FOLDER(lists_events_and_kinds_of_cores))

#include <fnmatch.h>
#include <stdbool.h>

#include "agent/target/name_pattern.h"
#include "tests/unit/unit.h"

static bool matches(const struct name_pattern *pattern, const char *name)
{
	unsigned state = 1;

	for (; *name; name++)
		state = (state & pattern->steps[(uint8_t)*name]) << 1 | (state & pattern->stars);
	return state & pattern->end;
}

static char *join_some(GRand *random, const char *const *pieces, int count, int most)
{
	GString *text = g_string_new("");

	for (int left = g_rand_int_range(random, 1, most + 1); left; left--)
		g_string_append(text, pieces[g_rand_int_range(random, 0, count)]);
	return g_string_free(text, FALSE);
}

TEST(it_agrees_with_fnmatch_or_leaves_the_glob_to_the_agent)
{
	static const char *const parts[] = { "a",    "b",    "*",   "*", "?", "[ab]",
		                             "[!a]", "[]a]", "\\*", "[", "]", "[[:alpha:]]" };
	static const char *const letters[] = { "a", "a", "b", "*", "]", "[" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int matched = 0;

	for (int round = 0; round < 3000; round++) {
		g_autofree char *glob = join_some(random, parts, G_N_ELEMENTS(parts), 5);
		struct name_pattern pattern = name_pattern_from(glob);

		for (int i = 0; pattern.end && i < 20; i++) {
			g_autofree char *name =
				join_some(random, letters, G_N_ELEMENTS(letters), 6);

			assert_int_equal(matches(&pattern, name), fnmatch(glob, name, 0) == 0);
			matched += matches(&pattern, name);
		}
	}
	assert_true(matched > 1000);
}

TEST(it_takes_as_many_letters_as_the_kernel_keeps)
{
	struct name_pattern longest = name_pattern_from("gunicorn: worke*");

	assert_true(matches(&longest, "gunicorn: worke"));
	assert_int_equal(name_pattern_from("gunicorn: worker").end, 0);
}

RUN_TESTS(cmocka_unit_test(it_agrees_with_fnmatch_or_leaves_the_glob_to_the_agent),
          cmocka_unit_test(it_takes_as_many_letters_as_the_kernel_keeps))

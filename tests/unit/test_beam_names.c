#include "tests/unit/unit.h"

#include "agent/runtime/beam/terms.h"
#include "common/runtime/beam/names.h"

static void expect(char *text, const char *expected)
{
	g_autofree char *owned = text;

	assert_string_equal(owned ?: "(none)", expected ?: "(none)");
}

/* What the emulator's %T and Elixir's Exception.format_mfa/3 print. */
TEST(a_function_has_one_name_from_its_atoms_and_from_a_perf_map)
{
	static const struct {
		const char *module, *function, *printed, *shown;
	} cases[] = {
		{ "lists", "map", "lists:map/2", NULL },
		{ "lists", "-map/2-fun-0-", "lists:'-map/2-fun-0-'/2", NULL },
		{ "a@b", "It's\n", "'a@b':'It\\'s\\n'/2", NULL },
		{ "été", "π", "été:'π'/2", NULL },
		{ "", "", "'':''/2", NULL },
		{ "Elixir.lower", "f", "'Elixir.lower':f/2", NULL },
		{ "Elixir.Enum", "map", "'Elixir.Enum':map/2", "Enum.map/2" },
		{ "Elixir.My.App", "get!", "'Elixir.My.App':'get!'/2", "My.App.get!/2" },
		{ "Elixir.Kernel", "++", "'Elixir.Kernel':'++'/2", "Kernel.++/2" },
		{ "Elixir.A", "-f/1-fun-0-", "'Elixir.A':'-f/1-fun-0-'/2",
		  "anonymous fn/2 in A.f/1" },
		{ "Elixir.A", "-f/1-lists^map/1-0-", "'Elixir.A':'-f/1-lists^map/1-0-'/2",
		  "A.\"-f/1-lists^map/1-0-\"/2" },
		{ "Elixir.A", "it's", "'Elixir.A':'it\\'s'/2", "A.\"it's\"/2" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const char *shown = cases[i].shown ?: cases[i].printed;

		expect(beam_name_new(cases[i].module, cases[i].function, 2), shown);
		expect(beam_name_respell(cases[i].printed), shown);
		expect(beam_name_module(shown), cases[i].module);
	}
}

TEST(other_names_have_no_module)
{
	static const char *const names[] = { "main", "a::b/2", "std::vector", "A.b", "/1",
		                             "'a/1", "" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		expect(beam_name_module(names[i]), NULL);
}

TEST(a_pid_has_a_serial_number_once_its_numbers_are_used_up)
{
	BeamTerms narrow = { 0 }, wide = { .pid_slot_bits = 20 };

	expect(beam_terms_pid(&narrow, (UINT64_C(7) << 32) + ((2 << 15 | 85) << 4 | 3)),
	       "<0.85.2>");
	expect(beam_terms_pid(&wide, (UINT64_C(2) << 32 | 85 << 3) << 4 | 3), "<0.85.2>");
	expect(beam_terms_pid(&wide, 1 << 4 | 3), "<0.131072.0>");
	expect(beam_terms_pid(&wide, BEAM_ATOM_TAG), NULL);
}

RUN_TESTS(cmocka_unit_test(a_function_has_one_name_from_its_atoms_and_from_a_perf_map),
          cmocka_unit_test(other_names_have_no_module),
          cmocka_unit_test(a_pid_has_a_serial_number_once_its_numbers_are_used_up))

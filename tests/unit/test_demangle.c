#include "tests/unit/unit.h"

#include "converter/symbols/demangle/demangle.h"

static void expect(char *(*change)(const char *), const char *symbol, const char *expected)
{
	g_autofree char *name = change(symbol);

	assert_string_equal(name, expected);
}

TEST(cxx_keeps_what_tells_functions_apart)
{
	expect(demangle, "_Z10overloadedi", "overloaded(int)");
	expect(demangle, "_Z10overloadedd", "overloaded(double)");
	expect(demangle, "_Z7steppedILi5EEvm", "stepped<5>(unsigned long)");
	expect(demangle, "_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()() const");
	expect(demangle, "_ZZ4mainENKUlvE0_clEv", "main::{lambda()#2}::operator()() const");
	expect(demangle, "_ZN12_GLOBAL__N_16hiddenEPKc",
	       "(anonymous namespace)::hidden(char const*)");
}

TEST(rust_loses_its_hash)
{
	expect(demangle, "_ZN5names3mix17h0123456789abcdefE", "names::mix");
	expect(demangle, "_ZN5names4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
	       "names::main::{{closure}}");
	expect(demangle, "_RNvCs1234_5names3mix", "names::mix");
	expect(demangle, "_RINvCs1234_5names5widentEB2_", "names::widen::<u16>");
}

TEST(clone_suffixes_stay_readable)
{
	expect(demangle, "_Z3foov.cold", "foo().cold");
	expect(demangle, "_Z3foov.isra.0.cold", "foo().isra.0.cold");
	expect(demangle, "_ZN5names3mix17h0123456789abcdefE.llvm.123", "names::mix.llvm.123");
	expect(demangle, "foo.part.0", "foo.part.0");
}

TEST(only_known_suffixes_are_cut)
{
	expect(symbol_without_clone_suffix, "foo.constprop.0.isra.0", "foo");
	expect(symbol_without_clone_suffix, "foo.lto_priv.12", "foo");
	expect(symbol_without_clone_suffix, "main.main.func1.2", "main.main.func1.2");
	expect(symbol_without_clone_suffix, ".cold", ".cold");
}

TEST(other_names_are_left_alone)
{
	static const char *const names[] = { "",   "i",  "main",    "_start",
		                             "_Z", "_R", "_ZN3foo", "main.(*counter).spin" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		expect(demangle, names[i], names[i]);
}

TEST(names_past_the_limits_stay_mangled)
{
	g_autoptr(GString) doubling = g_string_new("_Z1f1A1BIS_S_E");
	g_autofree char *pointers = g_strnfill(100000, 'P');
	g_autofree char *deep = g_strconcat("_Z1f", pointers, "i", NULL);

	/* Each parameter is a template of the one before, twice. */
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUV"; *last; last++) {
		g_string_append_printf(doubling, "S0_IS%c_S%c_E", *last, *last);
		if (*last == '1')
			expect(demangle, doubling->str, "f(A, B<A, A>, B<B<A, A>, B<A, A> >)");
	}
	expect(demangle, doubling->str, doubling->str);
	expect(demangle, deep, deep);
}

RUN_TESTS(cmocka_unit_test(cxx_keeps_what_tells_functions_apart),
          cmocka_unit_test(rust_loses_its_hash), cmocka_unit_test(clone_suffixes_stay_readable),
          cmocka_unit_test(only_known_suffixes_are_cut),
          cmocka_unit_test(other_names_are_left_alone),
          cmocka_unit_test(names_past_the_limits_stay_mangled))

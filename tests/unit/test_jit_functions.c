#include "tests/unit/unit.h"

#include "agent/runtime/perf_map/jit_frames.h"
#include "common/jit/function.h"

TEST(names_are_shown_without_tiers_and_with_their_source)
{
	static const struct {
		const char *written, *name, *file, *module;
		uint32_t line;
	} cases[] = {
		{ "$lists:map/2", "lists:map/2", "", "lists", 0 },
		{ "lists:map/2-CodeInfoPrologue", "lists:map/2", "", "lists", 0 },
		{ "$'Elixir.A':b/0", "A.b/0", "", "Elixir.A", 0 },
		{ "$global:sync/0", "global:sync/0", "", "global", 0 },
		{ "$global::catch_end", "global::catch_end", "", NULL, 0 },
		{ "lists::codeHeader", "lists::codeHeader", "", "lists", 0 },
		{ "$a:'b c'/1", "a:'b c'/1", "", "a", 0 },
		{ "py::f:/a/1", "py::f:/a/1", "", NULL, 0 },
		{ "stub:a b/1", "stub:a b/1", "", NULL, 0 },
		{ "$main", "$main", "", NULL, 0 },
		{ "$'", "$'", "", NULL, 0 },
		{ "JS:*parse /a b/c.js:12:3", "parse", "/a b/c.js", NULL, 12 },
		{ "LazyCompile:~get x node:fs:7", "get x", "node:fs", NULL, 7 },
		{ "JS:^ file:///c.js:2:9", "(anonymous c.js:2)", "file:///c.js", NULL, 2 },
		{ "JS:wasm-function[3]-3-liftoff", "wasm-function[3]", "", NULL, 0 },
		{ "JS:a::b-c-3-turbofan", "a::b-c", "", NULL, 0 },
		{ "JS:", "JS:", "", NULL, 0 },
		{ "JS:o+spin /a.js:1:14", "spin", "/a.js", NULL, 1 },
		{ "JS:*'open /a.js:2:3", "open", "/a.js", NULL, 2 },
		{ "JS:~open :3:1", "open", "", NULL, 3 },
		{ "Eval:~ :1:1", "(anonymous <eval>:1)", "", NULL, 1 },
		{ "RegExp:a b:1", "RegExp:a b:1", "", NULL, 0 },
		{ "Function::call a", "Function::call a", "", NULL, 0 },
		{ "int A.b(int, int)", "A.b", "", NULL, 0 },
		{ "p.B[] p.A$I.<init>(p.C[])", "p.A$I.<init>", "", NULL, 0 },
		{ "void A$$Lambda$14/0x0000000800c01000.run()", "A$$Lambda.run", "", NULL, 0 },
		{ "void A$$Lambda.0x00007f0c000a08.run()", "A$$Lambda.run", "", NULL, 0 },
		{ "Lp/A;::run", "p.A.run", "", NULL, 0 },
		{ "Lp/A$$Lambda$3/1406718218;get(Lp/B;)[I", "p.A$$Lambda.get", "", NULL, 0 },
		{ "A::run", "A::run", "", NULL, 0 },
		{ "void a::b<c>(int)", "void a::b<c>(int)", "", NULL, 0 },
		{ "int32 [app] A.B::C(int32)", "int32 [app] A.B::C(int32)", "", NULL, 0 },
		{ "StubRoutines (2)", "StubRoutines (2)", "", NULL, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		JitFunction function;

		jit_function_init(&function, &(JitCode){ .name = cases[i].written, .file = "" });
		assert_string_equal(function.name, cases[i].name);
		assert_string_equal(function.file, cases[i].file);
		assert_int_equal(function.line, cases[i].line);
		assert_int_equal(g_strcmp0(function.module, cases[i].module), 0);
		jit_function_clear(&function);
	}
}

static FrameKey key_of(JitFrames *frames, const char *name)
{
	return jit_frames_key(frames, &(JitCode){ .name = name, .file = "" });
}

static const char *name_of(JitFrames *frames, FrameKey key)
{
	FrameDescription description = { 0 };

	assert_true(jit_frames_describe_frame(frames, &key, &description));
	return description.function.name;
}

TEST(a_key_never_comes_to_mean_another_function)
{
	ModuleTable *modules = module_table_new();
	JitFrames *frames = jit_frames_new(modules);
	FrameKey cold = key_of(frames, "a:cold/0"), hot = key_of(frames, "a:hot/0");

	for (int i = 0; i < 10000; i++) {
		g_autofree char *name = g_strdup_printf("m%d:f%01000d/0", i, i);

		assert_string_equal(name_of(frames, key_of(frames, name)), name);
		assert_int_equal(key_of(frames, "a:hot/0").address, hot.address);
	}
	assert_string_equal(name_of(frames, hot), "a:hot/0");
	assert_string_equal(name_of(frames, cold), "[jit]");
	assert_int_not_equal(key_of(frames, "a:cold/0").address, cold.address);
	jit_frames_free(frames);
	module_table_free(modules);
}

RUN_TESTS(cmocka_unit_test(names_are_shown_without_tiers_and_with_their_source),
          cmocka_unit_test(a_key_never_comes_to_mean_another_function))

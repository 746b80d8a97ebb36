#include "converter/runtime/runtime.h"

const KnownRuntime known_luajit = {
	.name = "LuaJIT",
	.what = "LuaJIT, whose frames stacktap cannot read",
	.cure = "for Lua's functions, use LuaJIT's own profiler, as with luajit -jp",
	.interprets = true,
	.compiles = true,
	.files = { "luajit", "luajit-[0-9]*", "libluajit*" },
	.functions = { "lj_BC_*", "lj_vm_*" },
};

const KnownRuntime known_lua = {
	.name = "Lua",
	.what = "Lua, whose frames stacktap cannot read",
	.cure = "for Lua's functions, use a profiler that runs inside Lua",
	.interprets = true,
	.files = { "lua", "lua5*", "liblua[-.5]*" },
	.functions = { "luaV_execute" },
	.source_suffixes = { "lua" },
};

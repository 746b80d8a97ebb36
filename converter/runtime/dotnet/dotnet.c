#include "converter/runtime/runtime.h"

const KnownRuntime known_dotnet = {
	.name = ".NET",
	.what = ".NET code that has no names",
	.cure = "start it with DOTNET_PerfMapEnabled=1",
	.compiles = true,
	.files = { "dotnet", "libcoreclr.so" },
	.functions = { "coreclr_execute_assembly" },
	.source_suffixes = { "cs", "fs", "vb" },
};

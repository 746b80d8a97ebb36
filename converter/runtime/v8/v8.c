#include "converter/runtime/runtime.h"

const KnownRuntime known_v8 = {
	.name = "Node",
	.what = "JavaScript or WebAssembly that has no names",
	.cure = "record Node 18 to 26 with the agent, as root; WebAssembly, and perf, need "
		"node --perf-basic-prof",
	.compiles = true,
	.files = { "node", "nodejs", "libnode.so*" },
	.source_suffixes = { "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx" },
};

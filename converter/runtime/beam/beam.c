#include "converter/runtime/runtime.h"

const KnownRuntime known_beam = {
	.name = "Erlang",
	.what = "Erlang whose functions were not recorded",
	.cure = "record Erlang/OTP 25 to 29 with the agent, as root; "
		"a new process has them after its first samples, and perf needs +JPperf map",
	.compiles = true,
	.files = { "beam.smp", "beam.*.smp" },
	.source_suffixes = { "erl", "hrl", "yrl", "xrl", "ex", "exs", "eex", "heex", "gleam" },
};

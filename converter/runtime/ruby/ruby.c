#include "converter/runtime/runtime.h"

const KnownRuntime known_ruby = {
	.name = "Ruby",
	.what = "Ruby, whose frames stacktap cannot read",
	.cure = "for Ruby's methods, use a Ruby profiler such as rbspy",
	.interprets = true,
	.compiles = true,
	.files = { "ruby", "ruby[0-9]*", "libruby[-.]*" },
	.functions = { "rb_vm_exec", "vm_exec_core" },
	.source_suffixes = { "rb" },
};

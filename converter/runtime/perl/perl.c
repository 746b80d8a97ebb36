#include "converter/runtime/runtime.h"

const KnownRuntime known_perl = {
	.name = "Perl",
	.what = "Perl, whose frames stacktap cannot read",
	.cure = "for Perl's subroutines, use a Perl profiler such as Devel::NYTProf",
	.interprets = true,
	.files = { "perl", "perl5*", "libperl.*" },
	.functions = { "Perl_runops_*" },
	.source_suffixes = { "pl", "pm" },
};

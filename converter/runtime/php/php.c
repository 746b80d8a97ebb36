#include "converter/runtime/runtime.h"

const KnownRuntime known_php = {
	.name = "PHP",
	.what = "PHP, whose frames stacktap cannot read",
	.cure = "for PHP's functions, use a PHP profiler such as Excimer",
	.interprets = true,
	.compiles = true,
	.files = { "php", "php[0-9]*", "php-fpm*", "php-cgi*", "libphp[-.0-9]*" },
	.functions = { "zend_execute", "execute_ex" },
	.source_suffixes = { "php" },
};

#include "converter/symbols/demangle/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

enum {
	/* libiberty takes about 100 bytes of stack for each byte of a C++ symbol. */
	MAX_SYMBOL_LENGTH = 4096,
	/* Back-references let a short symbol stand for gigabytes of text. */
	MAX_NAME_LENGTH = 16384,
};

typedef struct {
	char text[MAX_NAME_LENGTH + 1];
	size_t length;
	jmp_buf when_full;
} Output;

typedef int (*Demangler)(const char *symbol, int options, demangle_callbackref emit, void *output);

static bool is_clone_word(const char *word, size_t length)
{
	static const char *const words[] = { "cold",     "part",       "isra", "constprop",
		                             "lto_priv", "localalias", "llvm", "__uniq",
		                             "__part",   "specialized" };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (strlen(words[i]) == length && memcmp(words[i], word, length) == 0)
			return true;
	return false;
}

/* A suffix is a run of known words and numbers, each after a dot, that begins with a word. */
static size_t length_before_suffix(const char *symbol)
{
	size_t length = strlen(symbol), end = length;
	const char *dot;

	while ((dot = memrchr(symbol, '.', end)) && dot > symbol) {
		size_t size = symbol + end - (dot + 1);

		end = dot - symbol;
		if (is_clone_word(dot + 1, size))
			length = end;
		else if (size == 0 || strspn(dot + 1, "0123456789ABCDEF") != size)
			break;
	}
	return length;
}

char *symbol_without_clone_suffix(const char *symbol)
{
	return g_strndup(symbol, length_before_suffix(symbol));
}

/* libiberty has no way to stop. Its C++ printer allocates nothing, so it can be left by a jump. */
static void append(const char *text, size_t length, void *context)
{
	Output *output = context;

	if (length > MAX_NAME_LENGTH - output->length)
		longjmp(output->when_full, 1);
	memcpy(output->text + output->length, text, length);
	output->length += length;
	output->text[output->length] = '\0';
}

static bool run_demangler(Demangler demangler, const char *symbol, int options, Output *output)
{
	output->length = 0;
	if (setjmp(output->when_full))
		return false;
	return demangler(symbol, options, append, output) && output->length > 0;
}

char *demangle(const char *symbol)
{
	size_t length = MIN(length_before_suffix(symbol), strcspn(symbol, "@"));
	Output output;

	if (symbol[0] != '_' || length > MAX_SYMBOL_LENGTH)
		return g_strdup(symbol);
	g_autofree char *stem = g_strndup(symbol, length);
	/* Rust goes first, since its legacy symbols are valid C++ ones too. */
	if (run_demangler(rust_demangle_callback, stem, 0, &output) ||
	    run_demangler(cplus_demangle_v3_callback, stem, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP,
	                  &output))
		return g_strconcat(output.text, symbol + length, NULL);
	return g_strdup(symbol);
}

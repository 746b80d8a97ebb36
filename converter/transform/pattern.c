/* GRegex cannot be interrupted, so this uses the library below it. */
#include "converter/transform/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "common/base/error.h"

/* A step is an item of the pattern that is tried, or a byte that the match moves over. */
enum { FREE_STEPS = 30 * 1000 * 1000, STEPS_PER_BYTE = 500, MAX_HEAP_KIB = 64 << 10 };

struct Pattern {
	char *origin;
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *context;
	int64_t steps_left; /* for all texts together, so that many slow matches also end */
	size_t position;
};

/* A negative result ends the match. */
static int count_step(pcre2_callout_block *block, void *context)
{
	Pattern *pattern = context;

	pattern->steps_left -=
		1 + ABS((int64_t)block->current_position - (int64_t)pattern->position);
	pattern->position = block->current_position;
	return pattern->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

Pattern *pattern_new(const char *origin, const char *source, GError **error)
{
	int problem;
	size_t offset;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
	                                 PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT,
	                                 &problem, &offset, NULL);

	if (!code) {
		PCRE2_UCHAR message[256];

		pcre2_get_error_message(problem, message, sizeof message);
		g_set_error(error, STACKTAP_ERROR, ERROR_USAGE,
		            "%s: '%.200s' is not a regular expression: %s at byte %zu; put \\ "
		            "before ( [ + or * to mean the character",
		            origin, source, message, offset);
		return NULL;
	}
	Pattern *pattern = g_new(Pattern, 1);
	*pattern = (Pattern){
		.origin = g_strdup(origin),
		.code = code,
		.match = pcre2_match_data_create_from_pattern(code, NULL),
		.context = pcre2_match_context_create(NULL),
		.steps_left = FREE_STEPS,
	};
	pcre2_set_callout(pattern->context, count_step, pattern);
	pcre2_set_heap_limit(pattern->context, MAX_HEAP_KIB);
	return pattern;
}

void pattern_free(Pattern *pattern)
{
	if (!pattern)
		return;
	g_free(pattern->origin);
	pcre2_code_free(pattern->code);
	pcre2_match_data_free(pattern->match);
	pcre2_match_context_free(pattern->context);
	g_free(pattern);
}

PatternResult pattern_match(Pattern *pattern, const char *text, GError **error)
{
	size_t size = strlen(text);

	pattern->steps_left += STEPS_PER_BYTE * (int64_t)size;
	pattern->position = 0;
	int result = pcre2_match(pattern->code, (PCRE2_SPTR)text, size, 0, 0, pattern->match,
	                         pattern->context);
	if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
		return result >= 0 ? PATTERN_MATCHES : PATTERN_DIFFERS;
	g_set_error(error, STACKTAP_ERROR, ERROR_LIMIT,
	            "%s: the pattern takes too long on '%.60s'; avoid repeats that can match the "
	            "same text, as in (a+)+",
	            pattern->origin, text);
	return PATTERN_FAILED;
}

char *pattern_group(const Pattern *pattern, const char *text, unsigned group)
{
	const size_t *ends = pcre2_get_ovector_pointer(pattern->match) + 2 * group;

	return g_strndup(text + ends[0], ends[1] - ends[0]);
}

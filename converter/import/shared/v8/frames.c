#include "converter/import/shared/v8/frames.h"

#include <string.h>

#include "common/runtime/v8/names.h"

#define REGEXP_PREFIX "RegExp: "

/*
 * In a minified script only the column tells functions apart. Elsewhere it is left out, since the
 * agent has none and the two must pair.
 */
enum { LONGEST_WRITTEN_LINE = 200 };

void v8_call_frame_clear(V8CallFrame *call)
{
	g_free(call->name);
	g_free(call->url);
}

static char *script_of(const char *url)
{
	/* The rest of such a name is the source. */
	if (!g_ascii_strncasecmp(url, "data:", strlen("data:")))
		return g_strndup(url, strlen("data:"));
	if (!g_str_has_prefix(url, "file:///"))
		return g_strdup(url);
	const char *path = url + strlen("file://");

	return g_uri_unescape_string(path, NULL) ?: g_strdup(path);
}

static char *name_of(const V8CallFrame *call, const char *script)
{
	if (!call->name || !*call->name)
		return v8_anonymous_name(script, call->line);
	if (!*script && g_str_equal(call->name, "(garbage collector)"))
		return g_strdup(GC_FRAME_NAME);
	if (!*script && g_str_has_prefix(call->name, REGEXP_PREFIX))
		return g_strdup(V8_REGEXP_FRAME_NAME);
	return g_strdup(call->name);
}

FrameId v8_frame_add(Profile *profile, const V8CallFrame *call)
{
	g_autofree char *script = script_of(call->url ?: "");
	g_autofree char *name = name_of(call, script);
	Function function = { .start_line = call->line };

	if (!*script && g_str_equal(name, "(root)"))
		return 0;
	function.name = profile_add_string(profile, name);
	function.file = profile_add_string(profile, script);
	if (call->column > LONGEST_WRITTEN_LINE)
		function.discriminator = call->column;
	return profile_add_frame(profile,
	                         (Frame){ .function = profile_add_function(profile, function),
	                                  .file = function.file,
	                                  .kind = FRAME_JIT });
}

V8Activity v8_frame_activity(const V8CallFrame *call)
{
	const char *name = call->name ?: "", *url = call->url ?: "";

	if (!*url && g_str_equal(name, "(idle)"))
		return V8_WAITS;
	if (!*url)
		return strchr("(", *name) || g_str_has_prefix(name, REGEXP_PREFIX) ? V8_COMPUTES
		                                                                   : V8_CALLS_OUT;
	if (g_str_equal(url, "node:internal/child_process") && g_str_equal(name, "spawnSync"))
		return V8_WAITS;
	/* Node's bindings often have no frame of their own. */
	return g_str_has_prefix(url, "node:") ? V8_CALLS_OUT : V8_COMPUTES;
}

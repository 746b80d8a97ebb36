#include "converter/import/appdash/pulumi.h"

#include <string.h>

#include "converter/import/shared/json.h"

#define MONITOR "/pulumirpc.ResourceMonitor/"
#define PROVIDER "/pulumirpc.ResourceProvider/"

static const char *const INVOCATIONS[] = { MONITOR "Invoke", PROVIDER "Invoke", NULL };
static const char *const RESOURCE_STEPS[] = {
	MONITOR "ReadResource", MONITOR "RegisterResource",
	PROVIDER "Check",       PROVIDER "CheckConfig",
	PROVIDER "Diff",        PROVIDER "DiffConfig",
	PROVIDER "Create",      PROVIDER "Update",
	PROVIDER "Delete",      NULL,
};

static ssize_t read_text(void *context, void *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
	const char **text = context;

	size = strnlen(*text, size);
	memcpy(buffer, *text, size);
	*text += size;
	return (ssize_t)size;
}

static char *find_request(const char *message)
{
	ByteSource source = { "message", read_text, (void *)&message };
	g_autoptr(JsonReader) json = json_reader_new(&source);

	json_for_each_key (json, key)
		if (g_str_equal(key, "gRPC request"))
			return g_strdup(json_text(json));
	return NULL;
}

/* The X of field:"X" in protobuf's text form, which may put spaces after the colon. */
static char *find_field(const char *request, const char *field)
{
	for (const char *at = request; at && (at = strstr(at, field)); at++) {
		const char *value = at + strlen(field);

		value += strspn(value, " ");
		if ((at == request || at[-1] == ' ') && *value == '"')
			return g_strndup(value + 1, strcspn(value + 1, "\""));
	}
	return NULL;
}

char *pulumi_decorator(const char *span_name, const char *message)
{
	bool is_invocation = g_strv_contains(INVOCATIONS, span_name);

	if (!is_invocation && !g_strv_contains(RESOURCE_STEPS, span_name))
		return NULL;
	g_autofree char *request = find_request(message);
	if (is_invocation)
		return find_field(request, "tok:");

	/* urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME */
	g_autofree char *urn = find_field(request, "urn:");
	g_auto(GStrv) parts = g_strsplit(urn ?: "", "::", 4);
	if (g_strv_length(parts) < 4)
		return NULL;
	const char *last_parent = strrchr(parts[2], '$');
	return g_strdup(last_parent ? last_parent + 1 : parts[2]);
}

#include "common/stalls/mask.h"

#include <glib.h>
#include <string.h>

#define PREFIX "[masked "
#define POLLS ",polls"
#define BACKGROUND ",background"

static const char *const PURPOSES[] = {
	[PURPOSE_UNTOLD] = "untold",
	[PURPOSE_STREAM] = "stream",
	[PURPOSE_RAW_SEMAPHORE] = "raw-semaphore",
	[PURPOSE_EVENT] = "event",
	[PURPOSE_IDLE] = "idle",
	[PURPOSE_SEMAPHORE] = "semaphore",
	[PURPOSE_DISK] = "disk",
	[PURPOSE_DELAY] = "delay",
	[PURPOSE_MUTEX] = "mutex",
	[PURPOSE_STOPPED] = "stopped",
	[PURPOSE_UNSAMPLED] = "unsampled",
};

char *mask_name(uint32_t number)
{
	return g_strdup_printf(PREFIX "%u]", number);
}

char *mask_words(const char *name, const char *file, bool is_kernel)
{
	if (mask_is_name(name))
		return g_strdup(file);
	return g_strconcat(PURPOSES[wait_purpose_of(name, file, is_kernel)],
	                   is_kernel && kernel_function_polls(name) ? POLLS : "",
	                   function_works_in_background(name) ? BACKGROUND : "", NULL);
}

bool mask_is_name(const char *name)
{
	return g_str_has_prefix(name, PREFIX);
}

WaitPurpose mask_purpose(const char *words)
{
	for (size_t purpose = 0; purpose < G_N_ELEMENTS(PURPOSES); purpose++)
		if (g_str_has_prefix(words, PURPOSES[purpose]))
			return purpose;
	return PURPOSE_UNTOLD;
}

bool mask_polls(const char *words)
{
	return strstr(words, POLLS);
}

bool mask_is_background(const char *words)
{
	return strstr(words, BACKGROUND);
}

/* Why a profile lacks something, and what to do about it. */
#pragma once

typedef struct {
	const char *key; /* in JSON, so it never changes */
	const char *cause;
	const char *cure;
} Explanation;

/* The labels of a moment's samples. */
#pragma once

#include <glib.h>

#include "common/trace/moment.h"

/* As in a TraceThread: the state, the remark unless it is NULL, and the runtime's other labels. */
static inline GPtrArray *moment_labels_new(const char *state, const char *remark,
                                           const char *const *others)
{
	GPtrArray *labels = g_ptr_array_new();

	g_ptr_array_add(labels, MOMENT_STATE_LABEL);
	g_ptr_array_add(labels, (char *)state);
	if (remark) {
		g_ptr_array_add(labels, MOMENT_REMARK_LABEL);
		g_ptr_array_add(labels, (char *)remark);
	}
	for (const char *const *label = others; label && *label; label += 2) {
		if (g_str_equal(*label, MOMENT_STATE_LABEL) ||
		    g_str_equal(*label, MOMENT_REMARK_LABEL))
			continue;
		g_ptr_array_add(labels, (char *)label[0]);
		g_ptr_array_add(labels, (char *)label[1]);
	}
	g_ptr_array_add(labels, NULL);
	return labels;
}

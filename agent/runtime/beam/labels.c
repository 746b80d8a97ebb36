#include "agent/runtime/beam/labels.h"

#include "common/base/clock.h"

/* A process keeps its label while it is seen, and for this long after. */
#define LINGERING_NS (10 * NS_PER_SECOND)

enum { MAX_UNREGISTERED = 1024, MAX_LABELS = 2 * MAX_UNREGISTERED };

typedef struct {
	uint64_t name;
	int64_t seen_ns;
	char *text;
} Label;

struct BeamLabels {
	GHashTable *by_pid;
	int64_t swept_ns;
};

static void label_free(void *label)
{
	g_free(((Label *)label)->text);
	g_free(label);
}

BeamLabels *beam_labels_new(void)
{
	BeamLabels labels = { .by_pid = g_hash_table_new_full(NULL, NULL, NULL, label_free) };

	return g_memdup2(&labels, sizeof labels);
}

void beam_labels_free(BeamLabels *labels)
{
	if (!labels)
		return;
	g_hash_table_unref(labels->by_pid);
	g_free(labels);
}

static gboolean is_stale(G_GNUC_UNUSED void *pid, void *label, void *labels)
{
	return ((BeamLabels *)labels)->swept_ns - ((Label *)label)->seen_ns > LINGERING_NS;
}

const char *beam_labels_find(BeamLabels *labels, BeamReader *reader, uint64_t pid, uint64_t name)
{
	if (reader->time_ns - labels->swept_ns > NS_PER_SECOND) {
		labels->swept_ns = reader->time_ns;
		g_hash_table_foreach_remove(labels->by_pid, is_stale, labels);
	}
	Label *label = g_hash_table_lookup(labels->by_pid, (void *)pid);

	if (!label) {
		if (g_hash_table_size(labels->by_pid) >= (name ? MAX_LABELS : MAX_UNREGISTERED))
			return NULL;
		label = g_new0(Label, 1);
		g_hash_table_insert(labels->by_pid, (void *)pid, label);
	}
	if (!label->text || label->name != name) {
		g_free(label->text);
		label->text = beam_code_task_label(reader, pid, name);
	}
	label->name = name;
	label->seen_ns = reader->time_ns;
	return label->text;
}

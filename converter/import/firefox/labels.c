/* The labels that stacktap gives the samples of a thread. See firefox_format.h. */
#include <string.h>

#include "converter/import/firefox/document.h"
#include "converter/profile/fleet.h"

static LabelSetId read_label_set(Document *document, Part *part)
{
	Profile *profile = document->profile;
	LabelSetId set = 0;

	json_for_each_key (document->json, key) {
		size_t i = 0;

		while (i < FLEET_LABEL_COUNT && !g_str_equal(key, FLEET_LABELS[i]))
			i++;
		const char *value = i < FLEET_LABEL_COUNT ? json_text(document->json) : NULL;

		if (value && *value && !profile_label_value(profile, set, FLEET_LABELS[i])) {
			firefox_hold(document, part, strlen(value) + sizeof(LabelSet));
			set = profile_add_label(profile, set, FLEET_LABELS[i], value);
		}
	}
	return set;
}

void firefox_read_label_sets(Document *document, Part *part)
{
	GArray **sets = &part->columns[LABEL_SETS];

	*sets = *sets ?: g_array_new(FALSE, FALSE, sizeof(double));
	json_for_each_item (document->json) {
		double set = read_label_set(document, part);

		g_array_append_val(*sets, set);
		firefox_hold(document, part, sizeof set);
	}
}

Sample firefox_label_sample(Profile *profile, const Part *part, guint row, Sample sample)
{
	int64_t index = MAX(part_index(part, SAMPLE_LABEL_SET, row), 0);
	Thread thread = profile_thread(profile, sample.thread);
	StringId host = thread.host;

	sample.labels = MAX(part_index(part, LABEL_SETS, index), 0);
	thread.host = profile_label_value(profile, sample.labels, HOST_LABEL);
	if (thread.host != host)
		sample.thread = profile_add_thread(profile, thread);
	return sample;
}

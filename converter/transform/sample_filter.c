#include "converter/transform/sample_filter.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/error.h"
#include "converter/profile/fleet.h"
#include "converter/profile/label_quota.h"
#include "converter/profile/rewrite.h"
#include "converter/profile/wait_state.h"
#include "converter/transform/compared_label.h"

#define NO_MATCH_OF_BOTH "--where leaves no sample of the selected processes and threads"

enum { MOST_CHOICES = 8, MOST_RUNTIME_KEYS = 256, MOST_RUNTIME_VALUES = 256 };

typedef enum { UNSEEN, ACCEPTED, REFUSED } Answer;

struct SampleFilter {
	const SampleFilterOptions *options;
	GHashTable *pids;
	GArray *thread_answers; /* of uint8_t, by ThreadId */
	GArray *label_answers;  /* of uint8_t, by LabelSetId */
	LabelQuota *quota;
	const char *spared_key; /* or NULL */
	bool judges_states;
};

/* Spaces and line ends also part PIDs, as in the output of pidof and pgrep. */
static bool add_pids(SampleFilter *filter, const char *list, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(list, ", \t\r\n", 0);
	bool is_list = false;

	for (char **word = words; *word; word++) {
		guint64 pid;

		if (!**word)
			continue;
		is_list = g_ascii_string_to_unsigned(*word, 10, 0, G_MAXUINT32, &pid, NULL);
		if (!is_list)
			break;
		g_hash_table_add(filter->pids, GUINT_TO_POINTER(pid));
	}
	return is_list ||
	       fail(error, ERROR_USAGE,
	            "--pid: '%s' is not a list of PIDs, such as 1234 or 1234,1240", list);
}

SampleFilter *sample_filter_new(const SampleFilterOptions *options, GError **error)
{
	g_autoptr(SampleFilter) filter = g_new(SampleFilter, 1);

	*filter = (SampleFilter){
		.options = options,
		.pids = g_hash_table_new(NULL, NULL),
		.thread_answers = g_array_new(FALSE, TRUE, 1),
		.label_answers = g_array_new(FALSE, TRUE, 1),
		.quota = label_quota_new(),
	};
	for (char **list = options->pids; list && *list; list++)
		if (!add_pids(filter, *list, error))
			return NULL;
	for (char **label = options->labels; label && *label; label++) {
		if (**label == '=' || !strchr(*label, '=')) {
			g_set_error(error, STACKTAP_ERROR, ERROR_USAGE,
			            "--where: '%s' is not a label; write KEY=VALUE", *label);
			return NULL;
		}
	}
	return g_steal_pointer(&filter);
}

void sample_filter_free(SampleFilter *filter)
{
	if (!filter)
		return;
	g_hash_table_unref(filter->pids);
	g_array_unref(filter->thread_answers);
	g_array_unref(filter->label_answers);
	label_quota_free(filter->quota);
	g_free(filter);
}

static bool matches_pid(const SampleFilter *filter, Thread thread)
{
	return !filter->options->pids ||
	       g_hash_table_contains(filter->pids, GUINT_TO_POINTER(thread.pid));
}

static bool matches_thread(const SampleFilter *filter, const Profile *profile, ThreadId id)
{
	Thread thread = profile_thread(profile, id);
	const char *name = profile_thread_name(profile, thread);
	g_autofree char *tid = g_strdup_printf("%u", thread.tid);
	bool matches = !filter->options->threads;

	/* A name such as "pool[1]" is not a glob for itself. */
	for (char **glob = filter->options->threads; !matches && *glob; glob++)
		matches = fnmatch(*glob, name, 0) == 0 || g_str_equal(*glob, name) ||
		          g_str_equal(*glob, tid);
	return matches && matches_pid(filter, thread);
}

/* Whether --where has that key with that value, or with any if it is NULL. */
static bool is_wanted(const SampleFilter *filter, const char *key, const char *value)
{
	size_t length = strlen(key);

	for (char **label = filter->options->labels; label && *label; label++)
		if (g_str_has_prefix(*label, key) && (*label)[length] == '=' &&
		    (!value || g_str_equal(*label + length + 1, value)))
			return true;
	return false;
}

/* Whether KEY=VALUE asks for a state of waits, or for none. */
static bool is_about_state(const char *label)
{
	if (!g_str_has_prefix(label, STATE_LABEL "="))
		return false;
	const char *value = label + strlen(STATE_LABEL "=");

	return !*value || g_str_equal(value, wait_state_name(wait_state_named(value)));
}

static bool asks_for_state(const SampleFilter *filter)
{
	for (char **label = filter->options->labels; label && *label; label++)
		if (is_about_state(*label))
			return true;
	return false;
}

static bool matches_labels(const SampleFilter *filter, const Profile *profile, LabelSetId set,
                           OpenKeys open)
{
	char **wanted = filter->options->labels;

	for (char **label = wanted; label && *label; label++) {
		g_autofree char *key = g_strndup(*label, strcspn(*label, "="));
		const char *value = profile_string(profile, profile_label_value(profile, set, key));
		g_autofree char *actual = g_strconcat(key, "=", value, NULL);

		if (!*value && open & (fleet_key_is_of_unit(key) ? OPEN_UNITS : OPEN_OTHERS))
			continue;
		if (!filter->judges_states && g_str_equal(key, STATE_LABEL) &&
		    asks_for_state(filter))
			continue;
		if (g_str_equal(actual, STATE_LABEL "=") &&
		    is_wanted(filter, key, wait_state_name(STATE_RUNNING)))
			continue;
		if (!g_strv_contains((const char *const *)wanted, actual))
			return false;
	}
	return true;
}

static uint8_t *answer_for(GArray *answers, uint32_t id)
{
	if (id >= answers->len)
		g_array_set_size(answers, id + 1);
	return &g_array_index(answers, uint8_t, id);
}

bool sample_filter_accepts(const Profile *profile, Sample sample, void *context)
{
	SampleFilter *filter = context;
	uint8_t *thread = answer_for(filter->thread_answers, sample.thread);
	uint8_t *labels = answer_for(filter->label_answers, sample.labels);

	if (*thread == UNSEEN)
		*thread = matches_thread(filter, profile, sample.thread) ? ACCEPTED : REFUSED;
	if (*labels == UNSEEN)
		*labels = matches_labels(filter, profile, sample.labels, 0) ? ACCEPTED : REFUSED;
	return *thread == ACCEPTED && *labels == ACCEPTED;
}

bool sample_filter_may_accept(const Profile *profile, LabelSetId labels, OpenKeys open,
                              void *context)
{
	return matches_labels(context, profile, labels, open);
}

void sample_filter_note_refusal(LabelSetId labels, void *context)
{
	*answer_for(((SampleFilter *)context)->label_answers, labels) = REFUSED;
}

void sample_filter_limit_labels(G_GNUC_UNUSED const Profile *profile, G_GNUC_UNUSED Thread thread,
                                const char **labels, void *context)
{
	const SampleFilter *filter = context;

	for (const char **label = labels; *label; label += 2) {
		if (g_strcmp0(label[0], filter->spared_key) == 0 ||
		    is_wanted(filter, label[0], label[1]))
			continue;
		/* `--where KEY=` selects the samples that lack the key. */
		unsigned most_keys =
			is_wanted(filter, label[0], NULL) ? UINT_MAX : MOST_RUNTIME_KEYS;

		label[1] = label_quota_value(filter->quota, 0, label[0], label[1], most_keys,
		                             MOST_RUNTIME_VALUES);
	}
}

void sample_filter_spare_key(SampleFilter *filter, const char *key)
{
	filter->spared_key = key;
}

static bool any_answer(const GArray *answers, Answer answer)
{
	return answers->len && memchr(answers->data, answer, answers->len);
}

/* Takes the text. One choice too many is kept, to show that there are more. */
static void add_choice(GPtrArray *choices, char *text)
{
	if (*text && choices->len <= MOST_CHOICES &&
	    !g_ptr_array_find_with_equal_func(choices, text, g_str_equal, NULL))
		g_ptr_array_add(choices, text);
	else
		g_free(text);
}

static bool refuse(const char *cause, const char *kind, const GPtrArray *choices, GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (guint i = 0; i < choices->len; i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
		                       i < MOST_CHOICES ? (char *)choices->pdata[i] : "...");
	if (!choices->len)
		return fail(error, ERROR_ABSENT, "%s; there are no %s", cause, kind);
	return fail(error, ERROR_ABSENT, "%s; the %s are: %s", cause, kind, list->str);
}

static bool refuse_threads(const SampleFilter *filter, const Profile *profile, GError **error)
{
	g_autoptr(GPtrArray) processes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);
	bool found_pid = false;

	for (ThreadId id = 0; id < filter->thread_answers->len; id++) {
		Thread thread = profile_thread(profile, id);
		const char *process = profile_string(profile, thread.process_name);

		if (g_array_index(filter->thread_answers, uint8_t, id) == UNSEEN)
			continue;
		if (thread.pid)
			add_choice(processes, g_strdup_printf("%u (%s)", thread.pid, process));
		if (matches_pid(filter, thread)) {
			found_pid = true;
			add_choice(threads, g_strdup(profile_thread_name(profile, thread)));
		}
	}
	/* The threads that the labels rule out have not been looked at. */
	if (any_answer(filter->label_answers, REFUSED))
		return refuse(NO_MATCH_OF_BOTH,
		              found_pid ? "threads with those labels"
		                        : "processes with those labels",
		              found_pid ? threads : processes, error);
	return found_pid ? refuse("--thread leaves no sample", "threads", threads, error)
	                 : refuse("--pid leaves no sample", "processes", processes, error);
}

/* Lists the values of the keys that were asked for or, if there are none, all labels. */
static bool refuse_labels(const SampleFilter *filter, const Profile *profile, GError **error)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) wanted = g_ptr_array_new_with_free_func(g_free);

	for (LabelSetId id = 1; id < filter->label_answers->len; id++) {
		if (g_array_index(filter->label_answers, uint8_t, id) == UNSEEN)
			continue;
		for (LabelSetId set = id; set; set = profile_label_set(profile, set).rest) {
			Label label = profile_label_set(profile, set).label;
			const char *key = profile_string(profile, label.key);

			add_choice(
				is_wanted(filter, key, NULL) ? wanted : all,
				g_strconcat(key, "=", profile_string(profile, label.value), NULL));
		}
	}
	return refuse("--where leaves no sample", "labels", wanted->len ? wanted : all, error);
}

bool sample_filter_check_outcome(const SampleFilter *filter, const Profile *profile, GError **error)
{
	bool refused_threads = any_answer(filter->thread_answers, REFUSED);
	bool refused_labels = any_answer(filter->label_answers, REFUSED);

	if (refused_threads && !any_answer(filter->thread_answers, ACCEPTED))
		return refuse_threads(filter, profile, error);
	if (refused_labels && filter->options->compared &&
	    !compared_label_check(profile, filter->options->compared, error))
		return false;
	if (refused_labels && !any_answer(filter->label_answers, ACCEPTED))
		return refuse_labels(filter, profile, error);
	if (refused_threads || refused_labels)
		return fail(error, ERROR_ABSENT, NO_MATCH_OF_BOTH);
	return true;
}

static bool keep_accepted(Profile *profile, Sample *sample, void *filter)
{
	return sample_filter_accepts(profile, *sample, filter);
}

bool sample_filter_select_states(const SampleFilterOptions *options, Profile *profile,
                                 GError **error)
{
	SampleFilterOptions of_labels = { .labels = options->labels,
		                          .compared = options->compared };
	g_autoptr(SampleFilter) filter = sample_filter_new(&of_labels, NULL);

	if (!asks_for_state(filter))
		return true;
	filter->judges_states = true;
	profile_rewrite_samples(profile, keep_accepted, filter);
	return profile->samples.count || sample_filter_check_outcome(filter, profile, error);
}

#include "converter/transform/label_choice.h"

#include "converter/transform/label_file.h"
#include "converter/transform/label_template.h"
#include "converter/transform/stack_edits.h"

/* Labels are numbered as their names first appear, and the lowest number that fits wins. */
typedef struct {
	Profile *profile;
	Interner names;  /* of StringId */
	Interner tree;   /* of the prefixes: a node is its parent and a byte */
	GArray *numbers; /* of uint32_t, by node: the best label whose prefix ends there, or 0 */
} Labels;

typedef struct {
	const LabelRule *rule;
	GPtrArray *templates;
} AutoRule;

static void labels_clear(Labels *labels)
{
	interner_clear(&labels->names);
	interner_clear(&labels->tree);
	g_array_unref(labels->numbers);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Labels, labels_clear)

static uint32_t better(uint32_t a, uint32_t b)
{
	return a && b ? MIN(a, b) : a | b;
}

static uint32_t add_name(Labels *labels, const char *name)
{
	return interner_add(&labels->names,
	                    &(StringId){ profile_add_string(labels->profile, name) }, NULL);
}

static void add_prefix(Labels *labels, uint32_t number, const char *prefix)
{
	uint32_t node = 0;

	for (; *prefix; prefix++)
		node = interner_add(&labels->tree, (uint32_t[]){ node, (uint8_t)*prefix }, NULL);
	g_array_set_size(labels->numbers, labels->tree.count + 1);
	uint32_t *best = &g_array_index(labels->numbers, uint32_t, node);
	*best = better(*best, number);
}

static StringId find_label(const Labels *labels, const char *text)
{
	uint32_t node = 0, best = 0;

	do {
		best = better(best, g_array_index(labels->numbers, uint32_t, node));
		node = *text ? interner_find(&labels->tree, (uint32_t[]){ node, (uint8_t)*text++ })
		             : 0;
	} while (node);
	return *(const StringId *)interner_key(&labels->names, best);
}

static char *text_of(const Profile *profile, FunctionId id)
{
	Function function = profile_function(profile, id);
	const char *name = profile_string(profile, function.name);

	return function.file
	               ? g_strdup_printf("%s (%s)", name, profile_string(profile, function.file))
	               : g_strdup(name);
}

static void clear_auto_rule(void *rule)
{
	g_ptr_array_unref(((AutoRule *)rule)->templates);
}

static bool compile_rule(const char *path, const LabelRule *rule, GArray *auto_rules,
                         GError **error)
{
	g_autofree char *origin = g_strdup_printf("%s: line %u", path, rule->line);
	AutoRule compiled = { rule,
		              g_ptr_array_new_with_free_func((GDestroyNotify)label_template_free) };

	g_array_append_val(auto_rules, compiled);
	for (guint i = 0; i < rule->prefixes->len; i++) {
		LabelTemplate *template =
			label_template_new(origin, rule->prefixes->pdata[i], error);

		if (!template)
			return false;
		g_ptr_array_add(compiled.templates, template);
	}
	return true;
}

static bool discover(Labels *labels, const AutoRule *rule, const char *text, GError **error)
{
	PatternResult result = PATTERN_DIFFERS;

	for (guint i = 0; result == PATTERN_DIFFERS && i < rule->templates->len; i++) {
		g_autofree char *prefix = NULL;
		g_autofree char *name = NULL;

		result = label_template_apply(rule->templates->pdata[i], text, rule->rule->name,
		                              &prefix, &name, error);
		if (result == PATTERN_MATCHES)
			add_prefix(labels, add_name(labels, name), prefix);
	}
	return result != PATTERN_FAILED;
}

static bool discover_all(Labels *labels, const char *path, const GArray *rules, const bool *used,
                         GError **error)
{
	g_autoptr(GArray) auto_rules = g_array_new(FALSE, FALSE, sizeof(AutoRule));

	g_array_set_clear_func(auto_rules, clear_auto_rule);
	for (guint i = 0; i < rules->len; i++) {
		const LabelRule *rule = &g_array_index(rules, LabelRule, i);

		if (rule->is_template && !compile_rule(path, rule, auto_rules, error))
			return false;
	}
	for (FunctionId id = 1; id <= labels->profile->functions.count; id++) {
		g_autofree char *text = used[id] ? text_of(labels->profile, id) : NULL;

		for (guint i = 0; text && i < auto_rules->len; i++)
			if (!discover(labels, &g_array_index(auto_rules, AutoRule, i), text, error))
				return false;
	}
	return true;
}

StringId *label_choose(Profile *profile, const char *path, const GArray *rules, GError **error)
{
	g_autofree bool *used = stacks_used_functions(profile);
	g_auto(Labels) labels = { .profile = profile,
		                  .numbers = g_array_new(FALSE, TRUE, sizeof(uint32_t)) };

	interner_init(&labels.names, sizeof(StringId));
	interner_init(&labels.tree, 2 * sizeof(uint32_t));
	g_array_set_size(labels.numbers, 1);
	if (!discover_all(&labels, path, rules, used, error))
		return NULL;
	for (guint i = 0; i < rules->len; i++) {
		const LabelRule *rule = &g_array_index(rules, LabelRule, i);

		if (rule->is_template)
			continue;
		uint32_t number = add_name(&labels, rule->name);
		for (guint j = 0; j < rule->prefixes->len; j++)
			add_prefix(&labels, number, rule->prefixes->pdata[j]);
	}

	StringId *chosen = g_new0(StringId, profile->functions.count + 1);
	for (FunctionId id = 1; id <= profile->functions.count; id++) {
		g_autofree char *text = used[id] ? text_of(profile, id) : NULL;

		chosen[id] = text ? find_label(&labels, text) : 0;
	}
	return chosen;
}

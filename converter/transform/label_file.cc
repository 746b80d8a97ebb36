/* The only C++ in stacktap, because Debian 12 has no TOML parser for C. */
#include "converter/transform/label_file.h"

#include <toml++/toml.h>

extern "C" {
#include "common/base/error.h"
}

namespace
{

struct Layout {
	const char *table;
	const char *name;
	const char *prefixes;
	bool is_template;
};

constexpr Layout automatic = { "auto_labels", "nameTemplate", "funcPrefixTemplates", true };
constexpr Layout plain = { "labels", "name", "funcPrefixes", false };

[[noreturn]] void refuse(const toml::node &where, const std::string &reason)
{
	throw toml::parse_error(reason.c_str(), where.source());
}

const toml::node &member(const toml::table &entry, const Layout &layout, const char *key)
{
	if (!entry.contains(key))
		refuse(entry, std::string("this [[") + layout.table + "]] has no " + key +
		                      "; it needs " + layout.name + " and " + layout.prefixes +
		                      ", in that letter case");
	return *entry.get(key);
}

char *copy_text(const toml::node &node, const std::string &otherwise)
{
	if (!node.is_string())
		refuse(node, otherwise);
	return g_strdup(node.as_string()->get().c_str());
}

void read_rules(const toml::table &file, const Layout &layout, GArray *rules)
{
	const toml::node *entries = file.get(layout.table);
	std::string not_a_list =
		std::string(layout.prefixes) + R"( must be a list of texts, such as ["a", "b"])";

	if (!entries || (entries->is_array() && entries->as_array()->empty()))
		return;
	if (!entries->is_array_of_tables())
		refuse(*entries, std::string("begin each entry with [[") + layout.table + "]]");
	for (const toml::node &entry : *entries->as_array()) {
		const toml::node &name = member(*entry.as_table(), layout, layout.name);
		const toml::node &prefixes = member(*entry.as_table(), layout, layout.prefixes);
		LabelRule rule = { layout.is_template, entry.source().begin.line,
			           copy_text(name, std::string(layout.name) +
			                                   " must be a text in quotes"),
			           g_ptr_array_new_with_free_func(g_free) };

		g_array_append_val(rules, rule);
		if (!*rule.name)
			refuse(name, std::string(layout.name) + " is empty");
		if (!prefixes.is_array())
			refuse(prefixes, not_a_list);
		for (const toml::node &prefix : *prefixes.as_array())
			g_ptr_array_add(rule.prefixes, copy_text(prefix, not_a_list));
	}
}

/* A misspelt table would otherwise lose its labels without a word. */
void check_keys(const toml::table &file)
{
	for (const auto &[key, value] : file)
		if (key != automatic.table && key != plain.table && value.is_array_of_tables())
			refuse(value,
			       "[[" + std::string(key.str()) +
			               "]] is not known; write [[labels]] or [[auto_labels]]");
}

void clear_rule(void *rule)
{
	g_free(static_cast<LabelRule *>(rule)->name);
	g_ptr_array_unref(static_cast<LabelRule *>(rule)->prefixes);
}

} // namespace

GArray *label_file_parse(const char *path, const char *text, size_t size, GError **error)
{
	GArray *rules = g_array_new(FALSE, FALSE, sizeof(LabelRule));

	g_array_set_clear_func(rules, clear_rule);
	try {
		toml::table file = toml::parse(std::string_view(text, size));

		check_keys(file);
		read_rules(file, automatic, rules);
		read_rules(file, plain, rules);
		return rules;
	} catch (const toml::parse_error &problem) {
		g_set_error(error, STACKTAP_ERROR, ERROR_CORRUPT, "%s: line %u: %s", path,
		            problem.source().begin.line, problem.what());
		g_array_unref(rules);
		return nullptr;
	}
}

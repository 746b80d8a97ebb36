#include "converter/commands/shared/agent_arguments.h"

void agent_arguments_add_one(GivenOptions *given, Invocation *call, AgentOptionId id)
{
	const AgentOption *option = &AGENT_OPTIONS[id];
	Option row = {
		.section = option->group == OPTIONS_OF_TARGET ? "Target" : "What",
		.letter = option->letter,
		.name = option->name,
		.argument = option->argument,
		.help = option->help,
		.flag = option->argument ? NULL : &given->flags[id],
		.values = option->argument ? &given->values[id] : NULL,
	};

	invocation_add(call, &row, 1);
}

void agent_arguments_add_group(GivenOptions *given, Invocation *call, AgentOptionGroup group)
{
	for (AgentOptionId id = NO_OPTION + 1; id < AGENT_OPTION_END; id++)
		if (AGENT_OPTIONS[id].group == group)
			agent_arguments_add_one(given, call, id);
}

void agent_arguments_add(GivenOptions *given, Invocation *call)
{
	agent_arguments_add_group(given, call, OPTIONS_OF_TARGET);
	agent_arguments_add_group(given, call, OPTIONS_OF_RECORDING);
}

AgentOptionId agent_arguments_first(const GivenOptions *given, AgentOptionGroup group)
{
	for (AgentOptionId id = NO_OPTION + 1; id < AGENT_OPTION_END; id++)
		if (AGENT_OPTIONS[id].group == group && given_options_have(given, id))
			return id;
	return NO_OPTION;
}

bool agent_arguments_check(const GivenOptions *given, const Invocation *call, GError **error)
{
	guint command_words = call->after_dashes ? g_strv_length(call->after_dashes) : 0;

	if (g_strv_length(call->operands) > command_words) {
		g_autofree char *reason = g_strdup_printf(
			"'%s' is not an option; put -p before a PID, or -- before a command",
			call->operands[0]);

		return invocation_refuse(call, reason, error);
	}
	return command_words || agent_arguments_first(given, OPTIONS_OF_TARGET) ||
	       invocation_refuse(call, "name a target, such as -p PID or -- COMMAND", error);
}

char **agent_arguments_new(const GivenOptions *given, const Invocation *call, const char *trace)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	for (AgentOptionId id = NO_OPTION + 1; id < AGENT_OPTION_END; id++) {
		const AgentOption *option = &AGENT_OPTIONS[id];
		g_autofree char *name = option->letter ? g_strdup_printf("-%c", option->letter)
		                                       : g_strconcat("--", option->name, NULL);

		if (given->flags[id])
			g_strv_builder_add(words, name);
		for (char **value = given->values[id]; value && *value; value++)
			g_strv_builder_add_many(words, name, *value, NULL);
	}
	g_strv_builder_add_many(words, "-o", trace, NULL);
	if (call->after_dashes && *call->after_dashes) {
		g_strv_builder_add(words, "--");
		g_strv_builder_addv(words, (const char **)call->after_dashes);
	}
	return g_strv_builder_end(words);
}

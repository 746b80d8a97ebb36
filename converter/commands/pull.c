#include "common/base/units.h"
#include "converter/collect/puller.h"
#include "converter/commands/shared/verb.h"

static bool run_pull(Invocation *call, GError **error)
{
	g_autofree char *output = NULL, *key_file = NULL, *duration = NULL;
	g_autoptr(TlsKey) key = NULL;
	gboolean insecure = FALSE;
	const Option options[] = {
		{ NULL, 'o', "output", "FILE", "the new trace, or - for standard output",
		  .value = &output },
		{ NULL, 'd', "duration", "DURATION",
		  "stop after this long (default: with the agent)", .value = &duration },
		{ NULL, 0, "key-file", "FILE", "use TLS, with this key from 'stacktap keygen'",
		  .value = &key_file },
		{ NULL, 0, "insecure", NULL, "go beyond loopback without a key",
		  .flag = &insecure },
	};
	PullerConfig config = { 0 };

	invocation_add(call, options, G_N_ELEMENTS(options));
	if (!invocation_parse(call, error))
		return false;
	if (g_strv_length(call->operands) != 1)
		return invocation_refuse(call, "name one agent, as HOST:PORT", error);
	if (!output)
		return invocation_refuse(call, "name the trace with -o", error);
	if (!address_parse("pull", call->operands[0], &config.address, error) ||
	    (duration && !parse_duration("-d", duration, &config.duration_ns, error)) ||
	    !tls_protect(&config.address, key_file, insecure, &key, error))
		return false;
	config.key = key;
	config.output = output;
	return puller_run(&config, error);
}

const Verb pull_verb = {
	.name = "pull",
	.summary = "Fetch the trace of an agent that listens",
	.synopsis = "HOST:PORT -o FILE [options]",
	.details = "The trace begins with what the agent has kept in its backlog.\n\n"
		   "Examples:\n"
		   "  sudo stacktap-agent --name nginx --listen [::]:7400 --key-file key\n"
		   "  stacktap pull web1:7400 --key-file key -d 30s -o web1.stk\n",
	.run = run_pull,
};

#include "agent/origin.h"

#include "common/base/clock.h"

void origin_init(Origin *origin, const AgentOptions *options, const GArray *metrics)
{
	uname(&origin->system);
	g_file_get_contents("/proc/sys/kernel/random/boot_id", &origin->boot_id, NULL, NULL);
	origin->trace = (TraceOrigin){
		.host = origin->system.nodename,
		.boot_id = origin->boot_id ? g_strstrip(origin->boot_id) : "",
		.architecture = origin->system.machine,
		.kernel = origin->system.release,
		.agent_version = STACKTAP_VERSION,
		.labels = (const TraceLabel *)options->labels->data,
		.label_count = options->labels->len,
		.metrics = (const TraceMetric *)metrics->data,
		.metric_count = metrics->len,
		.frequency = options->frequency,
		.period_ns = NS_PER_SECOND / options->frequency,
	};
}

void origin_clear(Origin *origin)
{
	g_clear_pointer(&origin->boot_id, g_free);
}

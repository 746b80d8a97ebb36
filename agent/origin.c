#include "agent/origin.h"

#include "common/base/clock.h"
#include "common/trace/metrics.h"

void origin_init(Origin *origin, const AgentOptions *options)
{
	uname(&origin->system);
	g_file_get_contents("/proc/sys/kernel/random/boot_id", &origin->boot_id, NULL, NULL);
	origin->metrics = g_array_new(FALSE, FALSE, sizeof(TraceMetric));
	g_array_append_vals(origin->metrics, CLOCK_METRICS, G_N_ELEMENTS(CLOCK_METRICS));
	if (options->off_cpu)
		g_array_append_vals(origin->metrics, WAIT_METRICS, G_N_ELEMENTS(WAIT_METRICS));
	if (options->calls)
		g_array_append_vals(origin->metrics, CALL_METRICS, G_N_ELEMENTS(CALL_METRICS));
	origin->trace = (TraceOrigin){
		.host = origin->system.nodename,
		.boot_id = origin->boot_id ? g_strstrip(origin->boot_id) : "",
		.architecture = origin->system.machine,
		.kernel = origin->system.release,
		.agent_version = STACKTAP_VERSION,
		.labels = (const TraceLabel *)options->labels->data,
		.label_count = options->labels->len,
		.metrics = (const TraceMetric *)origin->metrics->data,
		.metric_count = origin->metrics->len,
		.frequency = options->frequency,
		.period_ns = NS_PER_SECOND / options->frequency,
	};
}

void origin_clear(Origin *origin)
{
	g_clear_pointer(&origin->boot_id, g_free);
	g_clear_pointer(&origin->metrics, g_array_unref);
}

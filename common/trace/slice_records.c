#include "common/trace/slice_records.h"

#include "common/trace/trace.pb-c.h"
#include "common/trace/writer_input.h"

void payload_add_part(Payload *payload, const TracePart *part)
{
	Stk__Part message = STK__PART__INIT;

	message.run_id = part->run_id;
	message.sequence = part->sequence;
	message.is_untimed = part->is_untimed;
	payload_add_message(payload, RECORD_PART, &message.base);
}

void payload_add_left_out(Payload *payload, const TraceLeftOut *left_out)
{
	Stk__LeftOut message = STK__LEFT_OUT__INIT;

	message.samples = left_out->samples;
	message.kinds = left_out->kinds;
	message.dropped_kinds = left_out->dropped_kinds;
	if (message.samples || message.kinds)
		payload_add_message(payload, RECORD_LEFT_OUT, &message.base);
}

GBytes *trace_gap_pack(const TraceGap *gap)
{
	Stk__Gap message = STK__GAP__INIT;

	message.kind = gap->kind;
	message.from_unix_ns = gap->from_ns;
	message.to_unix_ns = gap->to_ns;
	message.samples = gap->samples;
	message.host = text_field(gap->host, TRACE_MAX_NAME_SIZE);
	message.description = text_field(gap->description, TRACE_MAX_NAME_SIZE);
	void *bytes = g_malloc(stk__gap__get_packed_size(&message));

	return g_bytes_new_take(bytes, stk__gap__pack(&message, bytes));
}

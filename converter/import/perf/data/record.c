#include "converter/import/perf/data/record.h"

enum { FORMAT_LOST = 1 << 4, BRANCH_ENTRY_SIZE = 24 };

static size_t size_of_fields(uint64_t present, uint64_t wanted)
{
	return sizeof(uint64_t) * __builtin_popcountll(present & wanted);
}

static uint64_t optional(Cursor *body, uint64_t is_present)
{
	return is_present ? cursor_u64(body) : 0;
}

static Cursor take_array(Cursor *body, uint64_t count, size_t element_size)
{
	return cursor_slice(body, MIN(count, UINT32_MAX) * element_size);
}

static void take_task(Cursor *body, uint64_t fields, PerfSample *sample)
{
	if (fields & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(body);
		sample->tid = cursor_u32(body);
	}
	sample->time = optional(body, fields & PERF_SAMPLE_TIME);
}

/* All events keep their id in one place, so the first one's layout tells where. */
static PerfEvent *find_event(const PerfRecord *record, const PerfEvents *events)
{
	PerfEvent *first = events->events->pdata[0];
	uint64_t fields = first->attr.sample_type;
	bool has_identifier = fields & PERF_SAMPLE_IDENTIFIER;
	Cursor body = record->body;

	if (events->events->len == 1 || !(has_identifier || fields & PERF_SAMPLE_ID))
		return first;
	size_t before = size_of_fields(fields, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
	                                               PERF_SAMPLE_ADDR);
	size_t after = size_of_fields(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);

	if (record->type == PERF_RECORD_SAMPLE)
		cursor_seek(&body, has_identifier ? 0 : before);
	else
		cursor_seek(&body, body.size - sizeof(uint64_t) - (has_identifier ? 0 : after));
	uint64_t id = cursor_u64(&body);
	const PerfCounter *counter = perf_events_counter(events, id);

	if (counter)
		return counter->event;
	return id && record->type == PERF_RECORD_SAMPLE && events->ids.count ? NULL : first;
}

static size_t size_of_times(uint64_t format)
{
	return size_of_fields(format,
	                      PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

/* The times come before a group's counters, but inside a lone one. */
static void take_counters(Cursor *body, PerfSample *sample)
{
	uint64_t format = sample->event->attr.read_format, count = 1;
	size_t each = sizeof(uint64_t) + size_of_fields(format, PERF_FORMAT_ID | FORMAT_LOST);

	if (format & PERF_FORMAT_GROUP) {
		count = cursor_u64(body);
		cursor_bytes(body, size_of_times(format));
	} else {
		each += size_of_times(format);
	}
	Cursor counters = take_array(body, count, each);
	if (format & PERF_FORMAT_ID)
		sample->counters = counters;
}

bool perf_sample_next_counter(PerfSample *sample, uint64_t *id, uint64_t *value)
{
	uint64_t format = sample->event->attr.read_format;

	*value = cursor_u64(&sample->counters);
	if (!(format & PERF_FORMAT_GROUP))
		cursor_bytes(&sample->counters, size_of_times(format));
	*id = cursor_u64(&sample->counters);
	optional(&sample->counters, format & FORMAT_LOST);
	return !sample->counters.failed;
}

/* A newer perf's BPF program writes the wait as raw data. The other fields are not about it. */
static bool take_wait(Cursor raw, PerfSample *sample)
{
	*sample = (PerfSample){ .event = sample->event, .time = sample->time };
	sample->pid = cursor_u32(&raw);
	sample->tid = cursor_u32(&raw);
	sample->period = cursor_u64(&raw);
	sample->callchain = take_array(&raw, cursor_u64(&raw), sizeof(uint64_t));
	return !raw.failed;
}

static void take_user_state(Cursor *body, PerfSample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(body);
		bool has_counters = attr->branch_sample_type & 1 << 19;

		optional(body, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		take_array(body, count, BRANCH_ENTRY_SIZE + has_counters * sizeof(uint64_t));
	}
	sample->register_abi = optional(body, attr->sample_type & PERF_SAMPLE_REGS_USER);
	if (sample->register_abi)
		sample->registers =
			cursor_slice(body, size_of_fields(attr->sample_regs_user, UINT64_MAX));
	sample->stack =
		cursor_slice(body, optional(body, attr->sample_type & PERF_SAMPLE_STACK_USER));
	uint64_t filled = optional(body, sample->stack.size);
	sample->stack.size = MIN(sample->stack.size, filled);
}

static bool parse_sample(const PerfRecord *record, PerfSample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	uint64_t fields = attr->sample_type;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	Cursor body = record->body;

	sample->is_in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	sample->is_in_guest = mode >= PERF_RECORD_MISC_HYPERVISOR;
	optional(&body, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = optional(&body, fields & PERF_SAMPLE_IP);
	take_task(&body, fields, sample);
	cursor_bytes(&body,
	             size_of_fields(fields, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
	                                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(&body);
	else
		sample->period = attr->freq ? MAX(perf_event_interval_ns(sample->event, false), 1)
		                            : (int64_t)attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		take_counters(&body, sample);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_array(&body, cursor_u64(&body), sizeof(uint64_t));
	if (fields & PERF_SAMPLE_RAW) {
		Cursor raw = cursor_slice(&body, cursor_u32(&body));

		if (perf_event_is_off_cpu(sample->event))
			return !body.failed && take_wait(raw, sample);
	}
	take_user_state(&body, sample);
	return !body.failed;
}

bool perf_record_parse(const PerfRecord *record, const PerfEvents *events, PerfSample *sample)
{
	*sample = (PerfSample){ .event = events->events->len ? find_event(record, events) : NULL };
	if (!sample->event)
		return false;
	if (record->type == PERF_RECORD_SAMPLE)
		return parse_sample(record, sample);
	if (!sample->event->attr.sample_id_all)
		return true;

	uint64_t fields = sample->event->attr.sample_type;
	Cursor trailer = record->body;
	cursor_seek(&trailer,
	            trailer.size - size_of_fields(fields, PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
	                                                          PERF_SAMPLE_ID |
	                                                          PERF_SAMPLE_STREAM_ID |
	                                                          PERF_SAMPLE_CPU |
	                                                          PERF_SAMPLE_IDENTIFIER));
	take_task(&trailer, fields, sample);
	return !trailer.failed;
}

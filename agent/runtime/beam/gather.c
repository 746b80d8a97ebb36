#include "agent/runtime/beam/gather.h"

enum {
	MAX_PARTS_AT_ONCE = 256,
	MAX_DISTANCE = 2048, /* to copy that much costs about as much as another part */
};

/* If they cannot all be read, each is read alone. Gives where the next go. */
static uint8_t *read_some(ProcessMemory *memory, BeamPart *parts, size_t count, uint8_t *to)
{
	struct iovec pieces[MAX_PARTS_AT_ONCE];

	for (size_t i = 0; i < count; i++)
		pieces[i] = (struct iovec){ (void *)parts[i].address, parts[i].size };
	bool are_read = process_memory_gather(memory, pieces, count, to);

	for (size_t i = 0; i < count; to += parts[i++].size) {
		size_t size = parts[i].size;
		bool is_read = are_read || !size ||
		               process_memory_read(memory, parts[i].address, to, size);

		parts[i].bytes = cursor_over(to, is_read ? size : 0);
	}
	return to;
}

void beam_gather(ProcessMemory *memory, BeamPart *parts, size_t count, GByteArray *buffer)
{
	size_t size = 1;

	for (size_t i = 0; i < count; i++)
		size += parts[i].size;
	g_byte_array_set_size(buffer, size);
	uint8_t *to = buffer->data;

	for (size_t done = 0; done < count; done += MAX_PARTS_AT_ONCE)
		to = read_some(memory, parts + done, MIN(count - done, MAX_PARTS_AT_ONCE), to);
}

static bool join(BeamPart *span, const BeamPart *part)
{
	uint64_t start = MIN(span->address, part->address);
	uint64_t size = MAX(span->address - start + span->size, part->address - start + part->size);

	if (MAX(span->address, part->address) - start > G_MAXUINT32 ||
	    size > span->size + part->size + MAX_DISTANCE)
		return false;
	*span = beam_part(start, size);
	return true;
}

void beam_gather_near(ProcessMemory *memory, BeamPart *parts, size_t count, GByteArray *buffer)
{
	g_autofree BeamPart *spans = g_new(BeamPart, count);
	g_autofree size_t *span_of = g_new(size_t, count);
	size_t span_count = 0;

	for (size_t i = 0; i < count; i++) {
		if (parts[i].size && (!span_count || !join(&spans[span_count - 1], &parts[i])))
			spans[span_count++] = parts[i];
		span_of[i] = span_count - 1;
	}
	beam_gather(memory, spans, span_count, buffer);
	for (size_t i = 0; i < count; i++) {
		const BeamPart *span = parts[i].size ? &spans[span_of[i]] : NULL;

		parts[i].bytes =
			span && span->bytes.size
				? cursor_over(span->bytes.data + (parts[i].address - span->address),
		                              parts[i].size)
				: cursor_over(NULL, 0);
	}
}

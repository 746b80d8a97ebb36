#include "converter/commands/top/history.h"

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/trace/block.h"

enum { MAX_SIZE = 32 << 20 }; /* four of the largest segments */

typedef struct {
	BlockHeader header;
	uint8_t bytes[];
} Block;

void history_init(History *history, int64_t keep_ns)
{
	*history = (History){ .keep_ns = keep_ns, .unread = g_byte_array_new() };
}

void history_clear(History *history)
{
	g_queue_clear_full(&history->blocks, g_free);
	g_clear_pointer(&history->unread, g_byte_array_unref);
}

static const BlockHeader *header_at(const GList *link)
{
	return &((const Block *)link->data)->header;
}

/* A block can be read only after the earlier ones of its segment. */
static void forget_old_segments(History *history)
{
	for (GList *link = history->blocks.head; link->next; link = link->next) {
		if (history->size <= MAX_SIZE &&
		    header_at(link)->end_ns > history->end_ns - history->keep_ns)
			return;
		if (!(header_at(link->next)->flags & BLOCK_FIRST_OF_SEGMENT))
			continue;
		for (const GList *first = link->next; history->blocks.head != first;) {
			history->size -= block_size(header_at(history->blocks.head));
			g_free(g_queue_pop_head(&history->blocks));
		}
		return;
	}
}

static void add_block(History *history, const BlockHeader *header, const uint8_t *bytes)
{
	Block *block = g_malloc(sizeof *block + block_size(header));

	block->header = *header;
	memcpy(block->bytes, bytes, block_size(header));
	g_queue_push_tail(&history->blocks, block);
	history->size += block_size(header);
	history->first_end_ns = history->first_end_ns ?: header->end_ns;
	history->end_ns = header->end_ns;
	history->is_complete = header->flags & BLOCK_LAST_OF_RUN;
	forget_old_segments(history);
}

bool history_add(History *history, const void *bytes, size_t size, GError **error)
{
	GByteArray *unread = g_byte_array_append(history->unread, bytes, size);
	size_t done = history->has_header ? 0 : TRACE_FILE_HEADER_SIZE;
	BlockHeader header;

	for (; done + BLOCK_HEADER_SIZE <= unread->len; done += block_size(&header)) {
		if (block_header_parse(unread->data + done, &header) != BLOCK_VALID)
			return fail(error, ERROR_CORRUPT,
			            "stacktap-agent sent something that is no trace; install the "
			            "one of this version");
		if (done + block_size(&header) > unread->len)
			break;
		add_block(history, &header, unread->data + done);
	}
	if (done <= unread->len) {
		g_byte_array_remove_range(unread, 0, done);
		history->has_header = true;
	}
	return true;
}

bool history_excerpt(const History *history, int64_t last_ns, int64_t lead_ns, Excerpt *excerpt,
                     GError **error)
{
	g_autoptr(GByteArray) trace = g_bytes_unref_to_array(trace_open_ended_file_header());
	const GList *link = history->blocks.tail;

	*excerpt = (Excerpt){ .from_ns = MAX(history->end_ns - last_ns, 0) };
	while (link && link->prev &&
	       (header_at(link->prev)->end_ns > excerpt->from_ns - lead_ns ||
	        !(header_at(link)->flags & BLOCK_FIRST_OF_SEGMENT)))
		link = link->prev;
	for (; link; link = link->next) {
		const Block *block = link->data;

		g_byte_array_append(trace, block->bytes, block_size(&block->header));
		excerpt->lost += block->header.end_ns > excerpt->from_ns ? block->header.lost : 0;
	}
	excerpt->fd = fd_from_memory(trace->data, trace->len);
	return excerpt->fd >= 0 || fail_errno(error, "cannot keep the recent samples");
}

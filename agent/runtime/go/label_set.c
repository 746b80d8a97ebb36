#include "agent/runtime/go/label_set.h"

#include "agent/runtime/go/labels.h"

enum { MAX_BUCKETS = 40 };

typedef struct {
	ProcessMemory memory;
	uint64_t count; /* that the set says it has */
	size_t found;
	struct go_text texts[2 * GO_MAX_LABELS]; /* keys and values in turn */
	size_t buckets;
} Search;

static bool wants_more(const Search *search)
{
	return search->found < MIN(search->count, GO_MAX_LABELS) && search->buckets < MAX_BUCKETS;
}

static void search_buckets(Search *search, uint64_t first, uint64_t size)
{
	struct {
		uint8_t hashes[GO_BUCKET_SLOTS];
		struct go_text keys[GO_BUCKET_SLOTS];
		struct go_text values[GO_BUCKET_SLOTS];
		uint64_t next;
	} bucket;

	G_STATIC_ASSERT(sizeof bucket == GO_BUCKET_SIZE);
	for (uint64_t at = 0; first && at < size && wants_more(search); at += sizeof bucket) {
		for (bucket.next = first + at; bucket.next && wants_more(search);
		     search->buckets++) {
			process_memory_read(&search->memory, bucket.next, &bucket, sizeof bucket);
			for (size_t i = 0; i < GO_BUCKET_SLOTS && wants_more(search); i++) {
				if (bucket.hashes[i] < GO_LEAST_HASH)
					continue;
				search->texts[2 * search->found] = bucket.keys[i];
				search->texts[2 * search->found++ + 1] = bucket.values[i];
			}
		}
	}
}

static void search_map(Search *search, uint64_t set)
{
	struct go_map map;

	process_memory_read(&search->memory, process_memory_word(&search->memory, set), &map,
	                    sizeof map);
	if (map.bucket_bits > GO_MAX_BUCKET_BITS)
		return;
	uint64_t size = (uint64_t)GO_BUCKET_SIZE << map.bucket_bits;

	search->count = map.count;
	search_buckets(search, map.buckets, size);
	search_buckets(search, map.old_buckets,
	               map.flags & GO_MAP_GROWS_IN_PLACE ? size : size / 2);
}

static void search_slice(Search *search, uint64_t set)
{
	struct go_slice slice;

	process_memory_read(&search->memory, set, &slice, sizeof slice);
	search->count = slice.count;
	search->found = MIN(slice.count, GO_MAX_LABELS);
	process_memory_read(&search->memory, slice.array, search->texts,
	                    2 * search->found * sizeof *search->texts);
}

/* Gives how many texts fit within the limit, in whole pairs. */
static size_t plan_texts(const Search *search, struct iovec *pieces)
{
	size_t count = 0;

	for (size_t size = 0; count < 2 * search->found; count++) {
		const struct go_text *text = &search->texts[count];

		pieces[count] = (struct iovec){ (void *)text->address, go_text_kept_size(text) };
		size += pieces[count].iov_len;
		if (size > GO_MAX_LABELS_SIZE)
			break;
	}
	return count - count % 2;
}

bool go_label_set_read(GoReader *reader, const Goroutine *goroutine, GPtrArray *labels)
{
	Search search = { .memory = process_memory_of(reader->memory.thread) };
	struct iovec pieces[G_N_ELEMENTS(search.texts) + 1];
	char bytes[GO_MAX_LABELS_SIZE + sizeof(uint64_t)];
	uint64_t set_now;

	(reader->layout.has_label_map ? search_map : search_slice)(&search, goroutine->labels);
	size_t count = plan_texts(&search, pieces);

	pieces[count] =
		(struct iovec){ (void *)(goroutine->address + reader->layout.goroutine_labels),
		                sizeof set_now };
	process_memory_gather(&search.memory, pieces, count + 1, bytes);
	const char *next = go_labels_make(search.texts, count, bytes, labels);

	memcpy(&set_now, next, sizeof set_now);
	if (search.memory.failed || set_now != goroutine->labels)
		return false;
	reader->has_cut_labels |= count / 2 < search.count;
	return true;
}

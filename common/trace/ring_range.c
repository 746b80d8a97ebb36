#include "common/trace/ring_range.h"

enum { MAX_ENTRY_SIZE = RING_ENTRY_HEADER_SIZE + BLOCK_HEADER_SIZE + TRACE_MAX_STORED_SIZE };

/*
 * The entry that begins a segment. If that is damaged, the one before it says as much about the
 * previous segment, and the time of this one is left at 0.
 */
static bool read_link(RingFile *ring, uint64_t position, RingEntry *link)
{
	uint64_t from = MAX(ring->state.floor, position - MIN(position, MAX_ENTRY_SIZE));
	RingEntry entry;

	if (ring_file_find(ring, position, position + 1, link))
		return link->position == position;
	while (ring_file_find(ring, from, position, &entry)) {
		from = ring_entry_end(&entry);
		*link = (RingEntry){ .previous_segment = ring_entry_segment(&entry),
			             .previous_end_ns = entry.block.end_ns };
		if (from == position)
			return true;
	}
	return false;
}

/* Goes back from the newest segment, by the link that each has to the one before. */
static RingRange find_span(RingFile *ring, const RingQuery *query)
{
	const RingState *state = &ring->state;
	int64_t from_ns = query->last_ns ? MAX(state->end_ns, 0) - query->last_ns : query->from_ns;
	int64_t to_ns = query->to_ns ?: INT64_MAX;
	bool is_in_order = state->last_step <= state->floor;

	if (from_ns <= 0 && to_ns == INT64_MAX)
		return (RingRange){ state->floor, state->head };

	RingRange range = { state->head, state->head };
	uint64_t start = state->segment, next_start = state->head;
	int64_t end_ns = state->end_ns;
	bool all_are_later = true;
	bool is_needed = false; /* to tell when the gap before the next segment began */
	RingEntry link;

	while (start >= state->floor && start < next_start &&
	       (end_ns >= from_ns || is_needed || !is_in_order)) {
		if (!read_link(ring, start, &link))
			return (RingRange){ state->floor, range.end };
		/*
		 * A header has only its block's end, so the first segment that seems later stays.
		 */
		all_are_later &= link.block.end_ns > to_ns;
		if (all_are_later)
			range.end = next_start;
		bool overlaps = end_ns >= from_ns, is_damaged = !link.block.end_ns;

		if (overlaps || is_needed)
			range.begin = start;
		is_needed = query->with_gap_before && range.begin == start &&
		            (is_damaged || (overlaps && link.block.end_ns > from_ns));
		next_start = start;
		start = link.previous_segment;
		end_ns = link.previous_end_ns;
	}
	range.begin = MIN(range.begin, range.end);
	return range;
}

RingRange ring_range_find(RingFile *ring, const RingQuery *query)
{
	RingRange range = find_span(ring, query);

	if (query->most_bytes && range.end > range.begin + query->most_bytes)
		range.begin = range.end - query->most_bytes;
	return range;
}

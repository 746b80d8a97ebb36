/*
 * Copies a set of pprof labels into a sample.
 *
 * A set never changes once a goroutine has it, and that goroutine keeps it from the collector for
 * as long as its thread stands still. A moment later its memory may be another set's, so the texts
 * are copied here, and nothing is remembered by address.
 */
#pragma once

#include "bpf/runtime/go/state.h"

struct go_range {
	__u64 next;
	__u64 end;
};

struct go_label_walk {
	union {
		struct go_map map;
		struct go_slice slice;
	};
	struct go_range range; /* of buckets, or of the slice's pairs */
	struct go_range old_range;
	__u64 bucket;
	__u64 hashes;
	__u64 slot;
	__u64 value; /* the place of the last key's, until it is copied */
	__u64 count; /* that the set says it has */
	__u64 copied;
	__u64 size;
	struct go_text text;
	bool is_full;
};

static __always_inline struct go_label_walk *go_label_walk_of(const struct walker *walker)
{
	_Static_assert(sizeof(struct go_label_walk) <= sizeof walker->walk->runtime_state, "size");
	return (struct go_label_walk *)walker->walk->runtime_state;
}

/* `place` is that of a Go string. */
static __always_inline bool copy_go_text(const struct walker *walker, __u64 place)
{
	struct go_label_walk *labels = go_label_walk_of(walker);
	struct walk *walk = walker->walk;

	if (!read_user(walker, &labels->text, sizeof labels->text, place) ||
	    labels->text.size > GO_MAX_LENGTH || (labels->text.size && !labels->text.address))
		return false;
	__u64 size = go_text_kept_size(&labels->text), at = sample_word_count(&walk->sample);

	labels->size += size;
	barrier_var(at);
	barrier_var(size);
	if (labels->size > GO_MAX_LABELS_SIZE || size > GO_MAX_TEXT_SIZE ||
	    at > MAX_SAMPLE_WORDS - RUNTIME_FRAME_WORDS - GO_MAX_TEXT_SIZE / sizeof(__u64)) {
		labels->is_full = true;
		return false;
	}
	struct go_text *text = (struct go_text *)&walk->frames[at];

	*text = labels->text;
	walk->sample.runtime_count++;
	if (read_user(walker, text + 1, size, text->address)) {
		text->address = 0;
		walk->sample.runtime_count += go_text_frames(size);
	}
	return true;
}

static __always_inline bool enter_next_go_bucket(const struct walker *walker)
{
	struct go_label_walk *labels = go_label_walk_of(walker);

	if (labels->bucket)
		labels->bucket = read_word(walker, labels->bucket + GO_BUCKET_NEXT);
	if (!labels->bucket) {
		if (labels->range.next == labels->range.end) {
			labels->range = labels->old_range;
			labels->old_range.next = labels->old_range.end;
		}
		if (labels->range.next == labels->range.end)
			return false;
		labels->bucket = labels->range.next;
		labels->range.next += GO_BUCKET_SIZE;
	}
	labels->hashes = read_word(walker, labels->bucket);
	labels->slot = 0;
	return true;
}

/* Copies one key or one value, or passes one empty slot. */
static long copy_next_go_text(__attribute__((unused)) __u32 round, const struct walker *walker)
{
	struct go_label_walk *labels = go_label_walk_of(walker);
	__u64 place = labels->value;

	if (place) {
		labels->value = 0;
	} else if (!go_layout_of(walker)->has_label_map) {
		place = labels->range.next;
		labels->value = place + sizeof(struct go_text);
		labels->range.next += 2 * sizeof(struct go_text);
	} else {
		if (labels->slot == GO_BUCKET_SLOTS && !enter_next_go_bucket(walker))
			return WALK_STOP;
		__u64 slot = labels->slot++;

		if ((__u8)(labels->hashes >> slot % GO_BUCKET_SLOTS * 8) < GO_LEAST_HASH)
			return WALK_ON;
		place = labels->bucket + GO_BUCKET_KEYS + slot * sizeof(struct go_text);
		labels->value = place + GO_BUCKET_VALUES - GO_BUCKET_KEYS;
	}
	if (!copy_go_text(walker, place))
		return WALK_STOP;
	labels->copied += !labels->value;
	labels->is_full = labels->copied == GO_MAX_LABELS;
	return labels->is_full || labels->copied == labels->count ? WALK_STOP : WALK_ON;
}

static __always_inline bool open_go_label_map(const struct walker *walker, __u64 set)
{
	struct go_label_walk *labels = go_label_walk_of(walker);
	const struct go_map *map = &labels->map;

	if (!read_user(walker, &labels->map, sizeof *map, read_word(walker, set)) ||
	    map->bucket_bits > GO_MAX_BUCKET_BITS ||
	    map->count > (__u64)GO_BUCKET_SLOTS << map->bucket_bits)
		return false;
	__u64 size = (__u64)GO_BUCKET_SIZE << map->bucket_bits;

	labels->range = (struct go_range){ map->buckets, map->buckets + size };
	if (!(map->flags & GO_MAP_GROWS_IN_PLACE))
		size /= 2;
	if (map->old_buckets)
		labels->old_range = (struct go_range){ map->old_buckets, map->old_buckets + size };
	labels->slot = GO_BUCKET_SLOTS;
	labels->count = map->count;
	return true;
}

static __always_inline bool open_go_label_slice(const struct walker *walker, __u64 set)
{
	struct go_label_walk *labels = go_label_walk_of(walker);
	const struct go_slice *slice = &labels->slice;

	if (!read_user(walker, &labels->slice, sizeof *slice, set))
		return false;
	labels->range.next = slice->array;
	labels->count = slice->count;
	return slice->count <= slice->capacity && slice->capacity <= GO_MAX_LENGTH;
}

/* A set that does not have what it says is no set, and gives nothing. */
static __always_inline void copy_go_labels(const struct walker *walker, __u64 set)
{
	struct go_label_walk *labels = go_label_walk_of(walker);
	struct raw_sample *sample = &walker->walk->sample;
	struct walker context = *walker;
	__u16 before = sample->runtime_count;

	__builtin_memset(labels, 0, sizeof *labels);
	if (go_layout_of(walker)->has_label_map ? !open_go_label_map(walker, set)
	                                        : !open_go_label_slice(walker, set))
		return;
	if (labels->count)
		bpf_loop(GO_MAX_ROUNDS, copy_next_go_text, &context, 0);
	if (labels->copied == labels->count)
		return;
	if (labels->is_full)
		sample->runtime_facts |= GO_HAS_MORE_LABELS;
	else
		sample->runtime_count = before;
}

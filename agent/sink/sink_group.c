#include "agent/sink/sink_group.h"

typedef struct {
	Sink sink;
	GSList *members;
} SinkGroup;

static GSList *members_of(Sink *group)
{
	return ((SinkGroup *)group)->members;
}

/* One member's failure does not keep the others from their turn. The first error is kept. */
static bool write_block(Sink *group, GBytes *block, GError **error)
{
	bool is_sound = true;

	for (GSList *item = members_of(group); item; item = item->next)
		is_sound &= ((Sink *)item->data)->write(item->data, block, is_sound ? error : NULL);
	return is_sound;
}

static bool finish(Sink *group, GError **error)
{
	bool is_sound = true;

	group->dropped = UINT64_MAX;
	for (GSList *item = members_of(group); item; item = item->next) {
		Sink *member = item->data;

		is_sound &= member->finish(member, is_sound ? error : NULL);
		group->dropped = MIN(group->dropped, member->dropped);
	}
	return is_sound;
}

static bool wants_new_segment(Sink *group)
{
	bool wants = false;

	for (GSList *item = members_of(group); item; item = item->next)
		wants |= sink_wants_new_segment(item->data);
	return wants;
}

static int open_file(Sink *group)
{
	for (GSList *item = members_of(group); item; item = item->next)
		if (((Sink *)item->data)->open_file)
			return ((Sink *)item->data)->open_file(item->data);
	return -1;
}

static void free_group(Sink *group)
{
	for (GSList *item = members_of(group); item; item = item->next)
		((Sink *)item->data)->free(item->data);
	g_slist_free(members_of(group));
	g_free(group);
}

Sink *sink_group_new(void)
{
	SinkGroup *group = g_new0(SinkGroup, 1);

	group->sink = (Sink){ .write = write_block,
		              .wants_new_segment = wants_new_segment,
		              .open_file = open_file,
		              .finish = finish,
		              .free = free_group };
	return &group->sink;
}

bool sink_group_add(Sink *group, Sink *member)
{
	if (!member)
		return false;
	((SinkGroup *)group)->members = g_slist_append(members_of(group), member);
	if (member->max_segment_size &&
	    (!group->max_segment_size || member->max_segment_size < group->max_segment_size))
		group->max_segment_size = member->max_segment_size;
	return true;
}

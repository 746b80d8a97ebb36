#include "converter/slice/replay.h"

#include "common/base/error.h"

static ssize_t read_draft(void *file, void *buffer, size_t size, GError **error)
{
	size_t count = fread(buffer, 1, size, file);

	if (!ferror(file))
		return (ssize_t)count;
	error_set_from_errno(error, "cannot read the draft in TMPDIR (%s)", g_get_tmp_dir());
	return -1;
}

/* Samples that are passed over leave their tags unread, and that tells of it. */
static void ignore_gap(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const TraceGap *gap)
{
}

bool slice_replay(SliceDraft *draft, TraceVisitor visitor, GError **error)
{
	ByteSource source = { "the draft", read_draft, draft->trace };
	g_auto(BlockSet) seen;

	block_set_init(&seen);
	if (draft->error) {
		g_propagate_error(error, g_error_copy(draft->error));
		return false;
	}
	if (fseek(draft->trace, 0, SEEK_SET) < 0 || fseek(draft->tag_ids, 0, SEEK_SET) < 0)
		return fail_errno(error, "cannot read the draft in TMPDIR (%s)", g_get_tmp_dir());
	visitor.gap = ignore_gap;
	if (!trace_read(&source, &seen, &visitor, &(uint64_t){ 0 }, error))
		return false;
	return (!feof(draft->tag_ids) && getc(draft->tag_ids) == EOF && !ferror(draft->tag_ids)) ||
	       fail(error, ERROR_CORRUPT, "the draft in TMPDIR (%s) is damaged", g_get_tmp_dir());
}

const Tag *slice_replay_next_tag(SliceDraft *draft)
{
	uint32_t id;

	if (fread(&id, sizeof id, 1, draft->tag_ids) != 1 || id > draft->tags.count)
		return NULL;
	return interner_key(&draft->tags, id);
}

/* Imports speedscope's file format. */
#include "converter/import/importer.h"
#include "converter/import/shared/remarks.h"
#include "converter/import/speedscope/lanes.h"

/* For most writers a line is where the function starts. rbspy and its kin have a frame for each. */
static bool has_sampled_lines(const Document *document)
{
	const char *exporter = profile_string(document->profile, document->exporter);

	return strstr(exporter, "spy@") != NULL;
}

static FrameId add_frame(Profile *profile, SharedFrame shared, bool is_sampled_line)
{
	Function function = { .name = shared.plain_name ?: shared.name, .file = shared.file };
	Frame frame = { .file = shared.file };

	if (frame_name_marks_cut(profile_string(profile, shared.name)))
		return profile_add_synthetic_frame(profile, profile_string(profile, shared.name));
	if (shared.module) {
		function.module = profile_add_module(profile, MODULE_UNKNOWN,
		                                     profile_string(profile, shared.module), NULL);
		profile_module(profile, function.module)->names = NAMES_FROM_INPUT;
	}
	if (is_sampled_line) {
		frame.line = shared.line;
		frame.kind = FRAME_INTERPRETED;
	} else {
		function.start_line = shared.line;
		function.discriminator = shared.discriminator;
	}
	frame.function = profile_add_function(profile, function);
	return profile_add_frame(profile, frame);
}

/* A node whose frame is missing is not defined, and nor is any below it. */
static void name_nodes(Document *document)
{
	FrameTree *tree = &document->tree;
	g_autofree FrameId *frames = g_new0(FrameId, document->frames->len + 1);
	bool is_sampled_line = has_sampled_lines(document);

	for (guint i = 0; i < document->frames->len; i++)
		frames[i + 1] =
			add_frame(document->profile,
		                  g_array_index(document->frames, SharedFrame, i), is_sampled_line);
	for (uint32_t i = 1; i < tree->nodes->len; i++) {
		TreeNode *node = frame_tree_node(tree, i);

		node->frame = node->frame <= document->frames->len ? frames[node->frame] : 0;
		node->is_defined = node->frame && (!node->parent ||
		                                   frame_tree_node(tree, node->parent)->is_defined);
	}
}

static bool add_document(Document *document, const Input *input, uint64_t *kept, GError **error)
{
	Profile *profile = document->profile;

	name_nodes(document);
	if (!frame_tree_link(&document->tree, input, error))
		return false;
	frame_tree_add_stacks(&document->tree, profile);
	*kept += speedscope_lanes_observe(document, input);
	profile->name = profile->name ?: document->name;
	return true;
}

static bool read_speedscope(Input *input, Profile *profile, GError **error)
{
	g_autoptr(JsonReader) json = json_reader_new(&input->source);
	g_autoptr(GError) problem = NULL;
	uint64_t kept = 0;

	while (json_next_document(json)) {
		g_auto(Document) document;

		speedscope_document_init(&document, json, profile);
		speedscope_document_read(&document);
		if (!json_check(json, &problem) && problem->code != ERROR_CORRUPT)
			break;
		if (!add_document(&document, input, &kept, error))
			return false;
	}
	if (!problem)
		json_check(json, &problem);
	return remark_on_end(profile, problem, kept, "samples or events", error);
}

const Importer speedscope_importer = {
	.name = "speedscope",
	.json_paths = (const char *const[]){ "shared.frames", "profiles[].unit",
	                                     "profiles[].weights", "profiles[].events", NULL },
	.read_file = read_speedscope,
};

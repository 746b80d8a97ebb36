#include "converter/transform/transforms.h"

/* Edits come first, in profiler-edit's order, so that patterns see the names that they add. */
const Transform *const transforms[] = {
	&symbolicate_wasm_transform,
	&label_frames_transform,
	&marker_search_transform,
	&merge_threads_transform,
	&set_name_transform,
	&wakers_transform,
	&focus_transform,
	&ignore_transform,
	&module_transform,
	&hide_transform,
	&no_inline_transform,
};

const size_t transform_count = G_N_ELEMENTS(transforms);

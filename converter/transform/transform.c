#include "converter/transform/transform.h"

const Transform *const transforms[] = {
	&no_inline_transform,
};

const size_t transform_count = G_N_ELEMENTS(transforms);

#include "converter/import/shared/printed_frames.h"

#include <fnmatch.h>

#include "common/jit/function.h"
#include "converter/import/shared/jit_frames.h"
#include "converter/profile/native.h"

static ModuleKind kind_of(const char *path, uint64_t address)
{
	if (g_str_has_prefix(path, "[kernel") || address_is_kernels(address))
		return MODULE_KERNEL;
	if (fnmatch("*/perf-*.map", path, 0) == 0 || fnmatch("*/jitted-*.so", path, 0) == 0 ||
	    g_str_has_prefix(path, "[JIT]"))
		return MODULE_JIT;
	if (g_str_equal(path, "[vdso]"))
		return MODULE_VDSO;
	return *path ? MODULE_FILE : MODULE_UNKNOWN;
}

FrameId printed_frame_add(Profile *profile, const PrintedFrame *printed, bool is_kernel)
{
	g_autofree char *path = text_copy(printed->module), *symbol = text_copy(printed->symbol);
	ModuleKind kind = is_kernel ? MODULE_KERNEL
	                  : !*path && jit_name_is_unmistakable(symbol)
	                          ? MODULE_JIT
	                          : kind_of(path, printed->address);
	ModuleId module = *path ? profile_add_module(profile, kind, path, NULL) : 0;
	Frame frame = { .kind = kind == MODULE_KERNEL ? FRAME_KERNEL
		                : kind == MODULE_JIT  ? FRAME_JIT
		                                      : FRAME_NATIVE };

	if (frame.kind == FRAME_JIT && *symbol)
		return jit_frame_add(profile, &(JitCode){ .name = symbol, .file = "" }, module);
	/* An older perf prints where the code was loaded, which is no offset in the module. */
	bool has_offset = *path && printed->address <= UINT32_MAX;
	if (frame.kind == FRAME_NATIVE && (*symbol || has_offset)) {
		uint64_t offset = *symbol ? 0 : printed->address;

		return profile_add_native_frame(
			profile, &(NativePlace){ module, offset, offset, .symbol = symbol });
	}
	if (!*symbol) {
		const char *name = *path ? profile_module_name(profile, module) : "unknown";

		frame.flags = FRAME_NAMELESS;
		g_free(symbol);
		symbol = g_strdup_printf(*name == '[' ? "%s" : "[%s]", name);
	} else if (module) {
		Module *named = profile_module(profile, module);

		named->names = MAX(named->names, NAMES_FROM_INPUT);
	}
	frame.function = profile_add_function(
		profile,
		(Function){ .name = profile_add_string(profile, symbol), .module = module });
	return profile_add_frame(profile, frame);
}

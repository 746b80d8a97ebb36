/* Turns a Firefox profile's tables of functions, frames and stacks into the model's. */
#include <string.h>

#include "converter/import/firefox/document.h"
#include "converter/profile/native.h"

/* From versions 71 and 75 on, flags say which cells count. */
enum { CALL_INLINED = 1, CALL_HAS_ADDRESS = 2, CALL_HAS_CATEGORY = 4, CALL_HAS_LINE = 16 };
enum {
	IS_JS = 1,
	SHOWN_WITH_JS = 2,
	HAS_RESOURCE = 4,
	HAS_SOURCE = 8,
	HAS_LINE = 16,
	HAS_COLUMN = 32
};

typedef struct {
	Document *document;
	const Part *part;
	FrameId *frames; /* by row; 0 until needed */
} Tables;

typedef struct {
	const Part *part;
	int64_t index;
	int64_t flags; /* -1, which is all of them, if the table has none */
} Row;

static int64_t optional(Row row, Column column, int64_t flag)
{
	return row.flags & flag ? part_index(row.part, column, row.index) : -1;
}

static bool is_set(Row row, Column column, int64_t flag)
{
	return row.flags < 0 ? part_index(row.part, column, row.index) > 0 : row.flags & flag;
}

static uint32_t number_or_zero(int64_t number)
{
	return number > 0 && number <= UINT32_MAX ? number : 0;
}

static const char *file_of(const Tables *tables, Row function)
{
	const Part *shared = tables->document->shared;
	int64_t string = part_index(tables->part, FUNCTION_FILE, function.index);

	if (string < 0 && shared)
		string = part_index(shared, SOURCE_FILE,
		                    optional(function, FUNCTION_SOURCE, HAS_SOURCE));
	return firefox_string(tables->document, tables->part, string);
}

static ModuleId module_of(const Tables *tables, Row call, Row function)
{
	const GArray *libs = tables->document->libs;
	int64_t lib = optional(call, CALL_LIB, CALL_HAS_ADDRESS);

	if (lib < 0)
		lib = part_index(tables->part, RESOURCE_LIB,
		                 optional(function, FUNCTION_RESOURCE, HAS_RESOURCE));
	return lib >= 0 && lib < libs->len ? g_array_index(libs, ModuleId, lib) : 0;
}

static FrameKind kind_of(const Profile *profile, Frame frame, Function function)
{
	const char *category =
		profile_string(profile, profile_category(profile, frame.category).name);

	if (g_str_equal(category, "Kernel") ||
	    profile_module(profile, function.module)->kind == MODULE_KERNEL)
		return FRAME_KERNEL;
	if (g_str_equal(category, "JIT"))
		return FRAME_JIT;
	if (frame.flags & FRAME_JS)
		return FRAME_INTERPRETED;
	bool is_label =
		frame.flags & FRAME_SHOWN_WITH_JS || *profile_string(profile, function.name) == '[';
	return is_label && !function.module && !function.file ? FRAME_SYNTHETIC : FRAME_NATIVE;
}

/* Until it is symbolicated, a function is called by its address. */
static bool is_bare_address(const char *name)
{
	return g_str_has_prefix(name, "0x") && !name[2 + strspn(name + 2, "0123456789abcdef")];
}

/* 0 if the row is incomplete. */
static FrameId add_frame(const Tables *tables, int64_t index)
{
	Profile *profile = tables->document->profile;
	const Part *part = tables->part;
	Row call = { part, index, part_index(part, CALL_FLAGS, index) };
	Row row = { part, part_index(part, CALL_FUNCTION, index), 0 };
	const char *name =
		firefox_string(tables->document, part, part_index(part, FUNCTION_NAME, row.index));

	if (!name)
		return 0;
	row.flags = part_index(part, FUNCTION_FLAGS, row.index);
	int64_t address = optional(call, CALL_ADDRESS, CALL_HAS_ADDRESS);
	/* Minified scripts have many functions of one name on one line. */
	Function function = { .start_line = number_or_zero(optional(row, FUNCTION_LINE, HAS_LINE)),
		              .module = module_of(tables, call, row),
		              .discriminator =
		                      number_or_zero(optional(row, FUNCTION_COLUMN, HAS_COLUMN)) };
	Frame frame = { .address = MAX(address, 0),
		        .line = number_or_zero(optional(call, CALL_LINE, CALL_HAS_LINE)) };

	frame.category =
		firefox_category(tables->document, optional(call, CALL_CATEGORY, CALL_HAS_CATEGORY),
	                         part_index(part, CALL_SUBCATEGORY, index));
	frame.file = function.file = profile_add_string(profile, file_of(tables, row));
	frame.flags =
		(is_set(call, CALL_INLINE_DEPTH, CALL_INLINED) ? FRAME_INLINED : 0) |
		(is_set(row, FUNCTION_IS_JS, IS_JS) ? FRAME_JS : 0) |
		(is_set(row, FUNCTION_SHOWN_WITH_JS, SHOWN_WITH_JS) ? FRAME_SHOWN_WITH_JS : 0);
	if (function.module && address >= 0 && is_bare_address(name)) {
		NativePlace place = { function.module, address, address, .symbol = NULL };
		Frame native = profile_frame(profile, profile_add_native_frame(profile, &place));

		frame.function = native.function;
		frame.flags |= native.flags | FRAME_RELATIVE;
	} else {
		Module *module = profile_module(profile, function.module);

		function.name = profile_add_string(profile, name);
		frame.function = profile_add_function(profile, function);
		if (function.module)
			module->names = MAX(module->names,
			                    frame.line ? NAMES_FROM_DEBUG_INFO : NAMES_FROM_INPUT);
	}
	frame.kind = kind_of(profile, frame, function);
	return profile_add_frame(profile, frame);
}

/* A frame without a category has its caller's. */
static FrameId inherit_category(Profile *profile, FrameId id, StackId parent)
{
	Frame frame = profile_frame(profile, id);

	if (frame.category || !parent)
		return id;
	frame.category = profile_frame(profile, profile_stack(profile, parent).frame).category;
	return profile_add_frame(profile, frame);
}

/* -1 at a root. */
static int64_t prefix_of(const Part *part, int64_t row)
{
	int64_t offset = part_index(part, STACK_PREFIX_OFFSET, row);

	if (offset > row)
		return row;
	return offset > 0 ? row - offset : part_index(part, STACK_PREFIX, row);
}

static bool add_stacks(const Tables *tables, GArray *stacks, GError **error)
{
	const Part *part = tables->part;
	Profile *profile = tables->document->profile;
	guint count = part_length(part, STACK_FRAME);

	if (MAX(part_length(part, STACK_PREFIX), part_length(part, STACK_PREFIX_OFFSET)) != count)
		return fail(error, ERROR_CORRUPT, "the columns of stackTable differ in length");
	for (guint row = 0; row < count; row++) {
		int64_t frame = part_index(part, STACK_FRAME, row), prefix = prefix_of(part, row);

		if (prefix >= row)
			return fail(error, ERROR_CORRUPT,
			            "the caller of stack %u is not an earlier stack", row);
		if (frame < 0 || frame >= part_length(part, CALL_FUNCTION))
			return fail(error, ERROR_CORRUPT, "stack %u has no frame", row);
		if (!tables->frames[frame])
			tables->frames[frame] = add_frame(tables, frame);
		if (!tables->frames[frame])
			return fail(error, ERROR_CORRUPT, "frame %u has no function with a name",
			            (guint)frame);
		StackId parent = prefix < 0 ? 0 : g_array_index(stacks, StackId, prefix);
		StackId stack = profile_add_stack(
			profile, parent, inherit_category(profile, tables->frames[frame], parent));
		g_array_append_val(stacks, stack);
	}
	return true;
}

GArray *firefox_add_stacks(Document *document, const Part *part, GError **error)
{
	g_autofree FrameId *frames = g_new0(FrameId, part_length(part, CALL_FUNCTION));
	g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(StackId));

	return add_stacks(&(Tables){ document, part, frames }, stacks, error)
	               ? g_steal_pointer(&stacks)
	               : NULL;
}

#include "agent/runtime/v8/build.h"

#include "agent/runtime/v8/basics.h"
#include "agent/runtime/v8/exports.h"
#include "common/arch/v8.h"

enum {
	OLDEST_VERSION = 10, /* in Node 18 */
	FIRST_WITH_BREAKABLE_POSITIONS = 14,
	WORD = sizeof(uint64_t),
};

/* Like a Cursor, it remembers that something was missing. */
typedef struct {
	const V8Exports *exports;
	bool failed;
} Reader;

static uint16_t constant_or(const Reader *reader, const char *name, uint16_t otherwise)
{
	int32_t value = v8_exports_constant(reader->exports, name);

	return value >= 0 && value <= UINT16_MAX ? value : otherwise;
}

static uint16_t constant(Reader *reader, const char *name)
{
	uint16_t value = constant_or(reader, name, 0);

	reader->failed |= !value;
	return value;
}

/* A build with compressed pointers differs. */
static bool has_usual_basics(const V8Exports *exports)
{
	static const struct {
		const char *name;
		int32_t value;
	} basics[] = {
		{ "TaggedSize", WORD },
		{ "HeapObjectTag", 1 },
		{ "SmiShiftSize", 31 },
		{ "off_fp_context", V8_FRAME_CONTEXT_OR_TYPE },
		{ "off_fp_function", V8_FRAME_CLOSURE },
		{ "off_fp_bytecode_array", V8_FRAME_BYTECODE },
		{ "class_FixedArrayBase__length", V8_ARRAY_LENGTH },
		{ "class_FixedArray__data", V8_ARRAY_ITEMS },
		{ "FirstNonstringType", V8_FIRST_NON_STRING_TYPE },
		{ "class_String__length", V8_STRING_LENGTH },
		{ "class_SeqOneByteString__chars", V8_STRING_FIRST },
		{ "class_ConsString__second", V8_STRING_SECOND },
		{ "StringRepresentationMask", V8_STRING_FORM_MASK },
		{ "OneByteStringTag", V8_STRING_IS_NARROW },
		{ "ConsStringTag", V8_STRING_JOINED },
		{ "ExternalStringTag", V8_STRING_EXTERNAL },
		{ "SlicedStringTag", V8_STRING_SLICED },
		{ "ThinStringTag", V8_STRING_THIN },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(basics); i++)
		if (v8_exports_constant(exports, basics[i].name) != basics[i].value)
			return false;
	return true;
}

/* The two numbers that identify a function are not exported, but their neighbours are. */
static struct v8_layout read_layout(Reader *reader)
{
	uint16_t script_or_debug_info =
		constant_or(reader, "class_SharedFunctionInfo__script_or_debug_info", 0);
	struct v8_layout layout = {
		.map_type = constant(reader, "class_Map__instance_type"),
		.closure_function = constant(reader, "class_JSFunction__shared"),
		.function_name = constant(reader, "class_SharedFunctionInfo__name_or_scope_info"),
		.function_script = script_or_debug_info
		                           ?: constant(reader, "class_SharedFunctionInfo__script"),
		.function_number =
			constant(reader, "class_SharedFunctionInfo__flags") + sizeof(uint32_t),
		.script_id = constant(reader, "class_Script__line_ends") + WORD,
		.function_type = constant(reader, "type_SharedFunctionInfo"),
		.script_type = constant(reader, "type_Script"),
		.debug_info_type = script_or_debug_info ? constant(reader, "type_DebugInfo") : 0,
		.builtin_exit_frame = constant(reader, "frametype_BuiltinExitFrame"),
	};

	reader->failed |=
		constant(reader, "class_Script__eval_from_position") !=
			layout.script_id + 2 * WORD ||
		MAX(layout.function_name, layout.function_script) >= layout.function_number ||
		MAX(layout.function_number, layout.script_id) > sizeof(struct v8_head) - WORD;
	return layout;
}

/* Each of these is checked by the shape of what it leads to, whenever it is used. */
static V8CodeLayout read_code_layout(Reader *reader, int32_t version)
{
	V8CodeLayout code = {
		.code_type = constant(reader, "type_Code"),
		.data_literals = constant_or(reader, "DeoptimizationDataLiteralArrayIndex", 2),
		.data_inlinings =
			constant_or(reader, "DeoptimizationDataInliningPositionsIndex", 7),
		.wrapper_type = constant_or(reader, "type_SharedFunctionInfoWrapper", 0),
		.bytes_types = { constant(reader, "type_ByteArray"),
		                 constant_or(reader, "type_TrustedByteArray",
		                             constant(reader, "type_ByteArray")) },
		.bytecode_type = constant(reader, "type_BytecodeArray"),
		.position_flag_bits = version < FIRST_WITH_BREAKABLE_POSITIONS ? 1 : 2,
	};

	code.header_type = constant_or(reader, "type_InstructionStream", code.code_type);
	if (code.header_type == code.code_type) {
		code.header_size = constant(reader, "class_Code__instruction_start");
		code.code_size = constant(reader, "class_Code__instruction_size");
		code.code_data = 2 * WORD;
	} else {
		code.header_size = constant(reader, "class_InstructionStream__instruction_start");
		code.header_code = WORD;
		code.code_start = constant_or(reader, "class_Code__instruction_start", 5 * WORD);
		code.code_size = constant_or(reader, "class_Code__instruction_size", 7 * WORD);
		code.code_data = constant_or(reader, "class_Code__deoptimization_data", WORD);
	}
	code.code_positions = code.code_data + WORD;
	reader->failed |= code.header_size % WORD || code.header_size > sizeof(struct v8_head) ||
	                  MAX(code.code_start, code.code_positions) > code.code_size ||
	                  code.code_size > sizeof(struct v8_head) - WORD ||
	                  code.data_literals >= code.data_inlinings ||
	                  code.data_inlinings >= V8_HEAD_WORDS - V8_ARRAY_ITEMS / WORD;
	return code;
}

static bool read_build(V8Build *build, const V8Exports *exports, int32_t version)
{
	Reader reader = { exports, !has_usual_basics(exports) };

	build->layout = read_layout(&reader);
	build->code = read_code_layout(&reader, version);
	build->layout.script_source = constant(&reader, "class_Script__source");
	build->layout.script_name = constant(&reader, "class_Script__name");
	build->oddball_type = constant(&reader, "type_Oddball");
	build->template_type = constant(&reader, "type_FunctionTemplateInfo");
	build->scope_type = constant(&reader, "type_ScopeInfo");
	build->layout.scope_local_count = constant(&reader, "scopeinfo_idx_ncontextlocals");
	build->layout.scope_first_local = constant(&reader, "scopeinfo_idx_first_vars");
	build->wasm_frame = constant_or(&reader, "frametype_WasmFrame", V8_MAX_FRAME_TYPE);
	build->wasm_entry_frame =
		constant_or(&reader, "frametype_JsToWasmFrame", V8_MAX_FRAME_TYPE);
	build->regexp_frame = constant_or(&reader, "frametype_IrregexpFrame", V8_UNTYPED_FRAME);
	build->layout.half_push = build->arch->v8->half_push;
	build->layout.untyped_frame_has_isolate = build->regexp_frame == V8_UNTYPED_FRAME &&
	                                          build->arch->v8->untyped_frame_has_isolate;
	return !reader.failed &&
	       build->layout.scope_local_count < build->layout.scope_first_local &&
	       build->layout.scope_first_local < V8_HEAD_WORDS / 2;
}

/* A program that is made from Node's has another name, but still its section for large pages. */
static bool may_be_node(const ElfImage *image, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_str_has_prefix(name, "node") || g_str_has_prefix(name, "libnode") ||
	       elf_image_section(image, "lpstub") || image->has_inferred_sections;
}

V8Build *v8_build_read(const ElfImage *image, const char *path)
{
	const Arch *arch = arch_by_elf_machine(image->machine);
	g_autoptr(V8Exports) exports =
		arch && may_be_node(image, path) ? v8_exports_read(image) : NULL;

	if (!exports)
		return NULL;
	V8Build *build = g_new0(V8Build, 1);
	int32_t major = v8_exports_major_version(exports);
	bool is_known = major >= OLDEST_VERSION && major <= arch->v8->newest_version;

	build->arch = arch;
	if (major < 0)
		g_strlcpy(build->unsupported, "a V8 that does not tell its version",
		          sizeof build->unsupported);
	else if (!is_known || !read_build(build, exports, major))
		g_snprintf(build->unsupported, sizeof build->unsupported, "%sV8 %d.%d",
		           is_known ? "an unusual build of " : "", major,
		           v8_exports_minor_version(exports));
	return build;
}

#include "agent/runtime/python/build.h"

#include "common/base/cursor.h"
#include "common/elf/symbols.h"

enum {
	OLDEST_VERSION = 0x030b,
	FIRST_WITH_DEBUG_OFFSETS = 0x030d,
	RELEASE_CANDIDATE = 0xc, /* layouts still change before it */

	/* In _Py_DebugOffsets, with which _PyRuntime begins. */
	DEBUG_FREE_THREADED = 16,
	DEBUG_INTERPRETERS = 40,
	DEBUG_INTERPRETER_NEXT = 64,
	DEBUG_INTERPRETER_THREADS = 72,
	DEBUG_OFFSETS_SIZE = 664,
};

/* The entries of _Py_DebugOffsets whose place depends on the version. */
typedef struct {
	size_t interpreter_collector;
	size_t interpreter_gil;
	size_t collector_collecting;
} DebugPlaces;

static const DebugPlaces debug_places[] = { { 80, 112, 576 }, { 88, 120, 656 } };

/* From each version's headers, starting with the oldest. */
static const struct python_layout layouts[] = {
	{
		.interpreters = 40,
		.interpreter_threads = 16,
		.interpreter_collecting = 848,
		.only_gil = 320,
		.linkage = PYTHON_C_FRAMES,
		.thread_id = 152,
		.thread_frame = 56,
		.frame_code = 32,
		.frame_previous = 48,
		.code_first_line = 72,
		.code_bytecode = 184,
		.ascii_text = 48,
		.other_text = 72,
	},
	{
		.interpreters = 40,
		.interpreter_threads = 72,
		.interpreter_collecting = 312,
		.interpreter_gil = 384,
		.linkage = PYTHON_C_FRAME_AT_TOP,
		.thread_id = 136,
		.thread_frame = 56,
		.frame_previous = 8,
		.frame_owner = 70,
		.code_first_line = 68,
		.code_version = 92,
		.code_bytecode = 192,
		.ascii_text = 40,
		.other_text = 56,
	},
	{
		.linkage = PYTHON_ENTRY_FRAMES,
		.thread_id = 152,
		.thread_frame = 72,
		.frame_previous = 8,
		.frame_owner = 70,
		.code_first_line = 68,
		.code_version = 92,
		.code_bytecode = 200,
		.ascii_text = 40,
		.other_text = 56,
	},
	{
		.linkage = PYTHON_ENTRY_FRAMES,
		.thread_id = 152,
		.thread_frame = 72,
		.frame_previous = 8,
		.frame_owner = 74,
		.code_first_line = 68,
		.code_version = 92,
		.code_bytecode = 208,
		.ascii_text = 40,
		.other_text = 56,
	},
};

G_STATIC_ASSERT(OLDEST_VERSION + G_N_ELEMENTS(layouts) ==
                FIRST_WITH_DEBUG_OFFSETS + G_N_ELEMENTS(debug_places));

/* Old versions have no section of their own. */
static bool may_be_python(const ElfImage *image, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return image->is_64_bit &&
	       (elf_image_section(image, ".PyRuntime") || g_str_has_prefix(name, "python") ||
	        g_str_has_prefix(name, "libpython"));
}

static uint64_t word_at(Cursor *cursor, size_t offset)
{
	cursor_seek(cursor, offset);
	return cursor_u64(cursor);
}

/* The large structures change even between patch releases. False for a free-threaded build. */
static bool read_debug_offsets(const ElfImage *image, uint64_t runtime, uint32_t version,
                               struct python_layout *layout)
{
	const DebugPlaces *places = &debug_places[version - FIRST_WITH_DEBUG_OFFSETS];
	uint8_t bytes[DEBUG_OFFSETS_SIZE];
	Cursor cursor =
		cursor_over(bytes, elf_image_read_loaded(image, runtime, bytes, sizeof bytes));

	layout->interpreters = word_at(&cursor, DEBUG_INTERPRETERS);
	layout->interpreter_next = word_at(&cursor, DEBUG_INTERPRETER_NEXT);
	layout->interpreter_threads = word_at(&cursor, DEBUG_INTERPRETER_THREADS);
	layout->interpreter_gil = word_at(&cursor, places->interpreter_gil);
	layout->interpreter_collecting = word_at(&cursor, places->interpreter_collector) +
	                                 word_at(&cursor, places->collector_collecting);
	return !word_at(&cursor, DEBUG_FREE_THREADED) && !cursor.failed;
}

static uint32_t read_version(const ElfImage *image)
{
	uint64_t address = symbol_address_by_name(image, "Py_Version");
	uint32_t version = 0;

	if (address)
		elf_image_read_loaded(image, address, &version, sizeof version);
	return version;
}

PythonBuild *python_build_read(const ElfImage *image, const char *path)
{
	if (!may_be_python(image, path) || !symbol_address_by_name(image, "Py_GetVersion"))
		return NULL;

	PythonBuild *build = g_new0(PythonBuild, 1);
	uint64_t runtime = symbol_address_by_name(image, "_PyRuntime");
	uint32_t full_version = read_version(image), version = full_version >> 16;
	const char *variant = (full_version >> 4 & 0xf) < RELEASE_CANDIDATE ? "a preview of " : "";

	if (!version) {
		g_strlcpy(build->unsupported, "a Python older than 3.11",
		          sizeof build->unsupported);
		return build;
	}
	if (runtime && !*variant && version - OLDEST_VERSION < G_N_ELEMENTS(layouts)) {
		build->layout = layouts[version - OLDEST_VERSION];
		if (version < FIRST_WITH_DEBUG_OFFSETS ||
		    read_debug_offsets(image, runtime, version, &build->layout)) {
			build->layout.interpreters += runtime;
			return build;
		}
		variant = "free-threaded ";
	}
	g_snprintf(build->unsupported, sizeof build->unsupported, "%sPython %u.%u", variant,
	           version >> 8, version & 0xff);
	return build;
}

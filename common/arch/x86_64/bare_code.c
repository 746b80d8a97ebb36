#include "common/arch/x86_64/bare_code.h"

#include <elf.h>
#include <string.h>

#include "common/arch/x86_64/flow.h"
#include "common/arch/x86_64/v8.h"

enum {
	CHUNK_SIZE = 16 << 10,
	MARGIN = 16 << 10, /* on both sides of a chunk, for the functions that reach into it */
	MAX_CHUNKS = 1024,
	MAX_CLONE_STUB_SIZE = 16,
	SHAPE_SIGNAL = SHAPE_ROOT + 1,
};

/* mov $SYS_rt_sigreturn, %rax; syscall */
static const uint8_t signal_return[] = { 0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05 };

typedef struct {
	uint64_t end;
	FrameShape shape;
} Row;

struct BareCode {
	const ElfImage *image;
	GHashTable *chunks; /* arrays of Row, by their first address */
	enum { V8_UNKNOWN, V8_ABSENT, V8_PRESENT } v8;
};

BareCode *bare_code_new(const ElfImage *image)
{
	BareCode *bare = g_new0(BareCode, 1);

	bare->image = image;
	bare->chunks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return bare;
}

void bare_code_free(BareCode *bare)
{
	if (!bare)
		return;
	g_hash_table_unref(bare->chunks);
	g_free(bare);
}

static UnwindRule rule_for(FrameShape shape)
{
	if (shape.kind == SHAPE_SIGNAL)
		return unwind_rule_signal();
	if (shape.kind == SHAPE_ROOT)
		return unwind_rule_new(RULE_ENTRY, 8);
	if (shape.kind == SHAPE_UNKNOWN || (!shape.sp && !shape.bp))
		return unwind_rule_frame_pointer();

	UnwindRule rule = unwind_rule_new(RULE_CALL, shape.bp ? shape.bp : shape.sp);
	if (shape.bp)
		rule.cfa.base = REGISTER_BP;
	if (shape.saved_bp)
		rule.registers[REGISTER_BP] = formula_saved_at(BASE_CFA, -shape.saved_bp);
	if (shape.saved_bx)
		rule.registers[REGISTER_BX] = formula_saved_at(BASE_CFA, -shape.saved_bx);
	return rule;
}

static void narrow_to(CodeGap *gap, uint64_t address, uint64_t start, uint64_t size)
{
	if (address < start) {
		gap->end = MIN(gap->end, start);
	} else if (address - start >= size) {
		gap->start = MAX(gap->start, start + size);
	} else {
		gap->start = MAX(gap->start, start);
		gap->end = start + MIN(gap->end - start, size);
	}
}

/* The part of the gap that is in one load segment and one section with `address`. */
static CodeGap code_around(const ElfImage *image, CodeGap gap, uint64_t address, bool *is_plt)
{
	for (size_t i = 0; i < image->load_segment_count; i++)
		narrow_to(&gap, address, image->load_segments[i].address,
		          image->load_segments[i].size);
	for (size_t i = 0; i < image->section_count; i++) {
		const ElfSection *section = &image->sections[i];

		if (!(section->flags & SHF_EXECINSTR))
			continue;
		narrow_to(&gap, address, section->address, section->size);
		*is_plt |= address - section->address < section->size &&
		           (g_str_has_prefix(section->name, ".plt") ||
		            g_str_equal(section->name, ".iplt"));
	}
	return gap;
}

static void set_shapes(FrameShape *shapes, size_t count, FrameShape shape)
{
	for (size_t i = 0; i < count; i++)
		shapes[i] = shape;
}

static bool holds_v8_builtins(BareCode *bare, CodeGap code)
{
	if (code.end - code.start < V8_MIN_BUILTINS_SIZE)
		return false;
	if (bare->v8 == V8_UNKNOWN)
		bare->v8 = v8_is_in_image(bare->image) ? V8_PRESENT : V8_ABSENT;
	return bare->v8 == V8_PRESENT;
}

static FrameShape *find_shapes(const ElfImage *image, CodeGap window, bool is_v8)
{
	size_t size = window.end - window.start;
	g_autofree uint8_t *code = g_malloc0(size);

	elf_image_read_loaded(image, window.start, code, size);
	if (is_v8)
		return v8_find_shapes(cursor_over(code, size), window.start);
	FrameShape *shapes = flow_find_shapes(
		cursor_over(code, size), image->entry ? image->entry - window.start : UINT64_MAX);

	/* glibc ends the information of clone and clone3 just before the system call. */
	if (size >= 2 && size <= MAX_CLONE_STUB_SIZE && !memcmp(code, "\x0f\x05", 2))
		set_shapes(shapes, size, (FrameShape){ .kind = SHAPE_CALLED, .sp = 8 });
	/* A handler returns here, and a return address is looked up one byte earlier. */
	for (const uint8_t *found = code;
	     (found = memmem(found, code + size - found, signal_return, sizeof signal_return));
	     found++) {
		size_t before = found > code;

		set_shapes(shapes + (found - code) - before, before + sizeof signal_return,
		           (FrameShape){ .kind = SHAPE_SIGNAL });
	}
	return shapes;
}

static GArray *analyse(BareCode *bare, CodeGap code, CodeGap chunk)
{
	CodeGap window = { chunk.start - MIN(chunk.start - code.start, MARGIN),
		           chunk.end + MIN(code.end - chunk.end, MARGIN) };
	g_autofree FrameShape *shapes =
		find_shapes(bare->image, window, holds_v8_builtins(bare, code));
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));

	for (uint64_t address = chunk.start; address < chunk.end; address++) {
		const FrameShape *shape = &shapes[address - window.start];
		Row row = { address + 1, *shape };

		if (row.end == chunk.end || memcmp(shape, shape + 1, sizeof *shape) != 0)
			g_array_append_val(rows, row);
	}
	return rows;
}

static const GArray *rows_around(BareCode *bare, CodeGap code, uint64_t address)
{
	CodeGap chunk = code;

	narrow_to(&chunk, address, address - address % CHUNK_SIZE, CHUNK_SIZE);
	GArray *rows = g_hash_table_lookup(bare->chunks, GSIZE_TO_POINTER(chunk.start));
	if (rows && g_array_index(rows, Row, rows->len - 1).end > address)
		return rows;
	if (g_hash_table_size(bare->chunks) == MAX_CHUNKS)
		g_hash_table_remove_all(bare->chunks);
	rows = analyse(bare, code, chunk);
	g_hash_table_insert(bare->chunks, GSIZE_TO_POINTER(chunk.start), rows);
	return rows;
}

void bare_code_visit(BareCode *bare, CodeGap gap, uint64_t from, uint64_t to, RuleVisitor visit,
                     void *context)
{
	while (from < to) {
		bool is_plt = false;
		CodeGap code = code_around(bare->image, gap, from, &is_plt);

		if (is_plt) {
			UnwindRule rule = unwind_rule_new(RULE_CALL, 8);

			visit(context, from, MIN(code.end, to), &rule);
			from = code.end;
			continue;
		}
		const GArray *rows = rows_around(bare, code, from);
		for (guint i = 0; i < rows->len && from < to; i++) {
			const Row *row = &g_array_index(rows, Row, i);

			if (row->end > from) {
				UnwindRule rule = rule_for(row->shape);

				visit(context, from, MIN(row->end, to), &rule);
				from = row->end;
			}
		}
	}
}

#include "common/unwind/bare_code.h"

#include <elf.h>
#include <string.h>

#define V8_EXPORTED_PREFIX "_ZN2v87Isolate"

enum {
	CHUNK_SIZE = 16 << 10,
	MARGIN = 16 << 10, /* on both sides of a chunk, for the functions that reach into it */
	MAX_CHUNKS = 1024,
	MAX_PADDING_SIZE = 64, /* between functions. There are too many such gaps to keep */
	PAGE_SIZE = 4096,
	V8_MIN_BUILTINS_SIZE = 256 << 10,
	MAX_SEARCHED_SIZE = 32 << 20,
	SEARCH_STEP = 64 << 10,
};

typedef struct {
	uint64_t end;
	FrameShape shape;
} Row;

struct BareCode {
	const Arch *arch;
	const ElfImage *image;
	GHashTable *chunks; /* arrays of Row, by their first address */
	CodeGap page_place; /* of the last page that was read for a small gap */
	uint8_t page[PAGE_SIZE];
	enum { V8_UNKNOWN, V8_ABSENT, V8_PRESENT } v8;
};

BareCode *bare_code_new(const Arch *arch, const ElfImage *image)
{
	BareCode *bare = g_new0(BareCode, 1);

	bare->arch = arch;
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

/* Whether the file exports V8's interface, as Node does even when it is stripped. */
static bool has_v8(const ElfImage *image)
{
	const ElfSection *names = elf_image_section(image, ".dynstr");

	/* So many names match that one across two steps does not matter. */
	for (uint64_t at = 0; names && at < MIN(names->size, MAX_SEARCHED_SIZE);
	     at += SEARCH_STEP) {
		size_t size = MIN(names->size - at, SEARCH_STEP);
		g_autofree char *text = elf_image_read(image, names->offset + at, size);

		if (text && memmem(text, size, V8_EXPORTED_PREFIX, strlen(V8_EXPORTED_PREFIX)))
			return true;
	}
	return false;
}

static bool holds_v8_builtins(BareCode *bare, CodeGap code)
{
	if (code.end - code.start < V8_MIN_BUILTINS_SIZE)
		return false;
	if (bare->v8 == V8_UNKNOWN)
		bare->v8 = has_v8(bare->image) ? V8_PRESENT : V8_ABSENT;
	return bare->v8 == V8_PRESENT;
}

static void read_code(BareCode *bare, CodeGap window, uint8_t *code)
{
	CodeGap *page = &bare->page_place;
	size_t size = window.end - window.start;

	if (size > PAGE_SIZE) {
		elf_image_read_loaded(bare->image, window.start, code, size);
		return;
	}
	if (window.start < page->start || window.end > page->end)
		*page = (CodeGap){ window.start,
			           window.start + elf_image_read_loaded(bare->image, window.start,
			                                                bare->page, PAGE_SIZE) };
	memcpy(code, bare->page + (window.start - page->start),
	       MIN(size, page->end - window.start));
}

static FrameShape *find_shapes(BareCode *bare, CodeGap window, bool is_v8)
{
	const ElfImage *image = bare->image;
	size_t size = window.end - window.start;
	g_autofree uint8_t *code = g_malloc0(size);

	read_code(bare, window, code);
	if (is_v8)
		return bare->arch->find_v8_shapes(cursor_over(code, size), window.start);
	return bare->arch->find_shapes(cursor_over(code, size),
	                               image->entry ? image->entry - window.start : UINT64_MAX);
}

static GArray *analyse(BareCode *bare, CodeGap code, CodeGap chunk)
{
	CodeGap window = { chunk.start - MIN(chunk.start - code.start, MARGIN),
		           chunk.end + MIN(code.end - chunk.end, MARGIN) };
	g_autofree FrameShape *shapes = find_shapes(bare, window, holds_v8_builtins(bare, code));
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));

	for (uint64_t address = chunk.start; address < chunk.end; address++) {
		const FrameShape *shape = &shapes[address - window.start];
		Row row = { address + 1, *shape };

		if (row.end == chunk.end || memcmp(shape, shape + 1, sizeof *shape) != 0)
			g_array_append_val(rows, row);
	}
	return rows;
}

/* A new reference. */
static GArray *rows_around(BareCode *bare, CodeGap code, uint64_t address)
{
	CodeGap chunk = code;

	narrow_to(&chunk, address, address - address % CHUNK_SIZE, CHUNK_SIZE);
	if (code.end - code.start <= MAX_PADDING_SIZE)
		return analyse(bare, code, chunk);
	GArray *rows = g_hash_table_lookup(bare->chunks, GSIZE_TO_POINTER(chunk.start));
	if (rows && g_array_index(rows, Row, rows->len - 1).end > address)
		return g_array_ref(rows);
	if (g_hash_table_size(bare->chunks) == MAX_CHUNKS)
		g_hash_table_remove_all(bare->chunks);
	rows = analyse(bare, code, chunk);
	g_hash_table_insert(bare->chunks, GSIZE_TO_POINTER(chunk.start), rows);
	return g_array_ref(rows);
}

void bare_code_visit(BareCode *bare, CodeGap gap, uint64_t from, uint64_t to, RuleVisitor visit,
                     void *context)
{
	while (from < to) {
		bool is_plt = false;
		CodeGap code = code_around(bare->image, gap, from, &is_plt);

		if (is_plt) {
			UnwindRule rule = bare->arch->first_rule();

			visit(context, from, MIN(code.end, to), &rule);
			from = code.end;
			continue;
		}
		g_autoptr(GArray) rows = rows_around(bare, code, from);
		for (guint i = 0; i < rows->len && from < to; i++) {
			const Row *row = &g_array_index(rows, Row, i);

			if (row->end > from) {
				UnwindRule rule = bare->arch->shape_rule(row->shape);

				visit(context, from, MIN(row->end, to), &rule);
				from = row->end;
			}
		}
	}
}

#include "converter/symbols/dwarf/line_header.h"

typedef struct {
	const char *name;
	const char *folder;      /* or NULL */
	const char *base_folder; /* what a relative folder lies in; or NULL */
	uint64_t folder_number;
	char *path; /* made when first asked for */
} SourceFile;

bool line_header_read(const Unit *unit, LineHeader *header)
{
	if (!unit->has_lines)
		return false;
	Cursor section = debug_file_cursor(unit->file, DEBUG_LINE, unit->line_offset);
	Encoding *encoding = &header->encoding;
	Cursor table = cursor_slice(&section, form_read_length(&section, encoding));

	encoding->version = cursor_u16(&table);
	encoding->address_size = unit->encoding.address_size;
	if (encoding->version >= 5)
		cursor_bytes(&table, 2); /* the sizes of an address and a segment selector */
	Cursor fields = cursor_slice(&table, cursor_uint(&table, encoding->offset_size));
	header->instruction_size = cursor_u8(&fields);
	if (encoding->version >= 4)
		cursor_u8(&fields); /* operations in an instruction, for VLIW */
	cursor_u8(&fields);         /* whether rows are statements */
	header->line_base = (int8_t)cursor_u8(&fields);
	header->line_range = cursor_u8(&fields);
	header->opcode_base = cursor_u8(&fields);
	header->operand_counts = cursor_bytes(&fields, (uint64_t)header->opcode_base - 1);
	header->file_tables = fields;
	header->program = table;
	return unit_expect(unit, !fields.failed && header->line_range && encoding->version >= 2 &&
	                                 encoding->version <= 5);
}

/* Since DWARF 5, a table begins with a description of its columns. */
static void read_described_table(const Unit *unit, LineHeader *header, GArray *entries)
{
	Cursor *cursor = &header->file_tables;
	uint8_t column_count = cursor_u8(cursor);
	uint64_t contents[UINT8_MAX], forms[UINT8_MAX];

	for (unsigned i = 0; i < column_count; i++) {
		contents[i] = cursor_uleb(cursor);
		forms[i] = cursor_uleb(cursor);
	}
	for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--) {
		SourceFile entry = { 0 };

		for (unsigned i = 0; i < column_count; i++) {
			Value value = form_read(cursor, forms[i], header->encoding);

			if (contents[i] == DW_LNCT_path)
				entry.name = unit_string(unit, value);
			else if (contents[i] == DW_LNCT_directory_index)
				entry.folder_number = value.number;
		}
		cursor->failed |= !entry.name;
		g_array_append_val(entries, entry);
	}
}

/* Before, both tables count from 1, and folder 0 is the one that the compiler ran in. */
static void read_plain_tables(const Unit *unit, Cursor *cursor, GArray *folders, GArray *files)
{
	const char *name;

	g_array_append_vals(folders, &(SourceFile){ .name = unit->comp_dir }, 1);
	while (*(name = cursor_string(cursor)))
		g_array_append_vals(folders, &(SourceFile){ .name = name }, 1);
	g_array_append_vals(files, &(SourceFile){ 0 }, 1);
	while (*(name = cursor_string(cursor))) {
		SourceFile file = { .name = name, .folder_number = cursor_uleb(cursor) };

		cursor_uleb(cursor); /* time */
		cursor_uleb(cursor); /* size */
		g_array_append_val(files, file);
	}
}

static void clear_source_file(void *file)
{
	g_free(((SourceFile *)file)->path);
}

static GArray *read_source_files(const Unit *unit)
{
	g_autoptr(GArray) folders = g_array_new(FALSE, FALSE, sizeof(SourceFile));
	GArray *files = g_array_new(FALSE, FALSE, sizeof(SourceFile));
	LineHeader header;

	g_array_set_clear_func(files, clear_source_file);
	if (!line_header_read(unit, &header))
		return files;
	if (header.encoding.version >= 5) {
		read_described_table(unit, &header, folders);
		read_described_table(unit, &header, files);
	} else {
		read_plain_tables(unit, &header.file_tables, folders, files);
	}
	unit_expect(unit, !header.file_tables.failed);
	for (guint i = 0; i < files->len; i++) {
		SourceFile *file = &g_array_index(files, SourceFile, i);

		if (!unit_expect(unit, file->folder_number < folders->len))
			break;
		file->folder = g_array_index(folders, SourceFile, file->folder_number).name;
		if (file->folder_number)
			file->base_folder = g_array_index(folders, SourceFile, 0).name;
	}
	return files;
}

/* g_canonicalize_filename() would make a relative path, as Debian's builds have, absolute. */
static void walk_path(GString *path, const char *steps)
{
	if (*steps == '/')
		g_string_assign(path, "/");
	while (*(steps += strspn(steps, "/"))) {
		size_t length = strcspn(steps, "/");
		const char *slash = strrchr(path->str, '/');
		const char *last = slash ? slash + 1 : path->str;

		if (length == 2 && g_str_has_prefix(steps, "..") && *last &&
		    !g_str_equal(last, "..")) {
			g_string_truncate(path, slash ? MAX(slash - path->str, 1) : 0);
		} else if (length != 1 || *steps != '.') {
			if (*last)
				g_string_append_c(path, '/');
			g_string_append_len(path, steps, (gssize)length);
		}
		steps += length;
	}
}

const char *line_header_path(Unit *unit, uint64_t number)
{
	if (unit->skeleton)
		unit = unit->skeleton;
	if (!unit->source_files)
		unit->source_files = read_source_files(unit);
	if (number >= unit->source_files->len)
		return NULL;
	SourceFile *file = &g_array_index(unit->source_files, SourceFile, number);

	if (!file->path && file->name) {
		const char *parts[] = { file->base_folder, file->folder, file->name };
		GString *path = g_string_new(NULL);

		for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
			if (parts[i])
				walk_path(path, parts[i]);
		file->path = g_string_free(path, FALSE);
	}
	return file->path;
}

#include "converter/export/firefox/tables.h"

#include <string.h>

#include "converter/export/shared/pruning.h"

void firefox_tables_init(FirefoxTables *tables, const Sequence *sequence)
{
	const Profile *profile = sequence->profile;

	*tables = (FirefoxTables){
		.profile = profile,
		.names = sequence->names,
		.symbol_addresses = g_array_new(FALSE, FALSE, sizeof(int32_t)),
		.stack_ids = g_new0(uint32_t, profile->stacks.count + 1),
		.function_ids = g_new0(uint32_t, profile->functions.count + 1),
		.unplaced = g_array_new(FALSE, FALSE, sizeof(StackId)),
	};
	interner_init(&tables->strings, sizeof(const char *));
	interner_init(&tables->libs, sizeof(ModuleId));
	interner_init(&tables->sources, sizeof(int32_t));
	interner_init(&tables->functions, sizeof(FunctionRow));
	interner_init(&tables->symbols, sizeof(SymbolRow));
	interner_init(&tables->frames, sizeof(FrameRow));
	interner_init(&tables->stacks, sizeof(StackRow));
	firefox_categories_init(&tables->categories, tables->profile);
}

void firefox_tables_clear(FirefoxTables *tables)
{
	interner_clear(&tables->strings);
	interner_clear(&tables->libs);
	interner_clear(&tables->sources);
	interner_clear(&tables->functions);
	interner_clear(&tables->symbols);
	interner_clear(&tables->frames);
	interner_clear(&tables->stacks);
	g_array_unref(tables->symbol_addresses);
	g_free(tables->stack_ids);
	g_free(tables->function_ids);
	g_array_unref(tables->unplaced);
	firefox_categories_clear(&tables->categories);
}

static int32_t add_row(Interner *table, const void *row)
{
	return (int32_t)interner_add(table, row, NULL) - 1;
}

int32_t firefox_tables_add_string(FirefoxTables *tables, const char *text)
{
	const char *printable = names_add(tables->names, text);

	return add_row(&tables->strings, &printable);
}

static int32_t line_or_none(uint32_t line)
{
	return line && line <= INT32_MAX ? (int32_t)line : NO_ROW;
}

/* The viewer shows each function's file, line and library, so only an address needs adding. */
static const char *shown_name(FunctionName name)
{
	return strstr(name.distinct + strlen(name.plain), "+0x") ? name.distinct : name.plain;
}

static int32_t add_function(FirefoxTables *tables, Frame frame)
{
	if (tables->function_ids[frame.function])
		return (int32_t)tables->function_ids[frame.function] - 1;
	Function function = profile_function(tables->profile, frame.function);
	StringId file = tables->names->files[frame.function];
	FunctionRow row = {
		.name = firefox_tables_add_string(
			tables, shown_name(tables->names->functions[frame.function])),
		.resource = function.module ? add_row(&tables->libs, &function.module) : NO_ROW,
		.source = NO_ROW,
		.line = line_or_none(function.start_line),
		.is_js = frame.flags & FRAME_JS || frame.kind == FRAME_INTERPRETED,
		.is_shown_with_js = !!(frame.flags & FRAME_SHOWN_WITH_JS),
	};

	if (file) {
		int32_t name =
			firefox_tables_add_string(tables, profile_string(tables->profile, file));

		row.source = add_row(&tables->sources, &name);
	}
	tables->function_ids[frame.function] = interner_add(&tables->functions, &row, NULL);
	return (int32_t)tables->function_ids[frame.function] - 1;
}

/* From where the module's first byte is loaded. */
static int32_t relative_address(const Profile *profile, Frame frame)
{
	ModuleId module = profile_function(profile, frame.function).module;
	const GArray *loads = profile_module(profile, module)->load_segments;
	uint64_t base = loads->len ? UINT64_MAX : 0;

	for (guint i = 0; i < loads->len; i++) {
		const LoadSegment *load = &g_array_index(loads, LoadSegment, i);

		base = MIN(base, load->address - load->offset);
	}
	return module && frame.address && frame.address - base <= INT32_MAX
	               ? (int32_t)(frame.address - base)
	               : NO_ROW;
}

/*
 * The viewer marks a call as inlined only if it has a symbol. Its start is the lowest address seen.
 */
static int32_t add_symbol(FirefoxTables *tables, const FrameRow *frame)
{
	const FunctionRow *function = interner_key(&tables->functions, frame->function + 1);

	if (function->resource == NO_ROW)
		return NO_ROW;
	int32_t symbol = add_row(&tables->symbols, &(SymbolRow){ function->resource, function->name,
	                                                         frame->function });
	int32_t address = MAX(frame->address, 0);

	if ((guint)symbol == tables->symbol_addresses->len)
		g_array_append_val(tables->symbol_addresses, address);
	int32_t *lowest = &g_array_index(tables->symbol_addresses, int32_t, symbol);
	*lowest = MIN(*lowest, address);
	return symbol;
}

static const FrameRow *frame_of(const FirefoxTables *tables, int32_t stack)
{
	const StackRow *row = interner_key(&tables->stacks, stack + 1);

	return interner_key(&tables->frames, row->frame + 1);
}

static int32_t add_stack_row(FirefoxTables *tables, int32_t prefix, FrameRow frame,
                             CategoryPlace place)
{
	frame.category = (int32_t)place.category;
	frame.subcategory = (int32_t)place.subcategory;
	return add_row(&tables->stacks, &(StackRow){ prefix, add_row(&tables->frames, &frame) });
}

static int32_t add_call(FirefoxTables *tables, int32_t prefix, Frame frame)
{
	static const OwnCategory BY_KIND[] = {
		[FRAME_NATIVE] = CATEGORY_NATIVE,   [FRAME_KERNEL] = CATEGORY_KERNEL,
		[FRAME_JIT] = CATEGORY_JIT,         [FRAME_INTERPRETED] = CATEGORY_INTERPRETED,
		[FRAME_SYNTHETIC] = CATEGORY_OTHER,
	};
	/* The viewer looks for a frame's line in its function's file. */
	bool is_in_own_file = names_file_of(tables->names, tables->profile, frame) ==
	                      tables->names->files[frame.function];
	FrameRow row = { .function = add_function(tables, frame),
		         .address = relative_address(tables->profile, frame),
		         .line = is_in_own_file ? line_or_none(frame.line) : NO_ROW };

	if (frame.flags & FRAME_INLINED && prefix != NO_ROW) {
		row.inline_depth = MIN(frame_of(tables, prefix)->inline_depth + 1, UINT8_MAX);
		row.symbol = frame_of(tables, prefix)->symbol;
	} else {
		row.symbol = add_symbol(tables, &row);
	}
	return add_stack_row(tables, prefix, row,
	                     frame.category ? tables->categories.places[frame.category]
	                                    : tables->categories.own_places[BY_KIND[frame.kind]]);
}

static int32_t add_whole_stack(FirefoxTables *tables, StackId stack)
{
	GArray *unplaced = tables->unplaced;

	g_array_set_size(unplaced, 0);
	for (; stack && !tables->stack_ids[stack];
	     stack = profile_stack(tables->profile, stack).parent)
		g_array_append_val(unplaced, stack);
	int32_t row = (int32_t)tables->stack_ids[stack] - 1;
	for (guint i = unplaced->len; i > 0; i--) {
		stack = g_array_index(unplaced, StackId, i - 1);
		row = add_call(tables, row,
		               profile_frame(tables->profile,
		                             profile_stack(tables->profile, stack).frame));
		tables->stack_ids[stack] = row + 1;
	}
	return row;
}

int32_t firefox_tables_add_stack(FirefoxTables *tables, const Step *step)
{
	int32_t row = add_whole_stack(tables, step->stack);

	/* The viewer would leave a sample without a stack out of its totals. */
	if (step->is_pruned || row == NO_ROW) {
		FunctionRow function = { firefox_tables_add_string(tables, step->is_pruned
			                                                           ? PRUNED_NAME
			                                                           : NO_STACK_NAME),
			                 NO_ROW,
			                 NO_ROW,
			                 NO_ROW,
			                 false,
			                 false };
		FrameRow frame = { add_row(&tables->functions, &function), NO_ROW, .symbol = NO_ROW,
			           .line = NO_ROW };

		row = add_stack_row(tables, row, frame,
		                    tables->categories.own_places[CATEGORY_OTHER]);
	}
	if (!step->is_wait)
		return row;
	/* A sample has the category of its last frame. */
	return add_stack_row(tables,
	                     ((const StackRow *)interner_key(&tables->stacks, row + 1))->prefix,
	                     *frame_of(tables, row),
	                     tables->categories.own_places[CATEGORY_WAITING + step->state]);
}

#include "converter/annotate/code_listing.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "converter/annotate/line_listing.h"
#include "converter/wording/fitted_name.h"

enum { TARGET_COLUMNS = 80, ADDRESS_COLUMNS = 16 };

typedef struct {
	const Sheet *sheet;
	MachineCode *code;
	const GArray *addresses; /* the file's own, for each of the function's */
	guint next;              /* of those, the first that has no row yet */

	const FrameId *shown; /* the frames of the last instruction, from the function on */
	guint shown_count;
	uint64_t end;           /* of that instruction */
	const SourceText *text; /* of the file that the function starts in */
	bool has_unknown;
} Listing;

static const Spot *spot_at(const Listing *listing, guint index)
{
	return listing->sheet->function->addresses->pdata[index];
}

static void print_addresses_below(Listing *listing, uint64_t end)
{
	for (; listing->next < listing->addresses->len; listing->next++) {
		uint64_t address = g_array_index(listing->addresses, uint64_t, listing->next);

		if (address >= end)
			break;
		sheet_add_row(listing->sheet, &spot_at(listing, listing->next)->cost,
		              "%*" PRIx64 ":", ADDRESS_COLUMNS, address);
	}
}

/* A second look at debug information numbers a function's lambdas anew, so ids cannot tell. */
static bool is_same_function(Function a, Function b)
{
	return (a.name == b.name || (a.system_name && a.system_name == b.system_name)) &&
	       (a.start_line == b.start_line || !a.start_line || !b.start_line);
}

/* Which of the instruction's frames is the function's; past the last if none is. */
static guint find_own_frame(const Listing *listing, const GArray *frames)
{
	const Profile *profile = listing->sheet->profile;
	Function wanted = profile_function(profile, listing->sheet->function->function);

	for (guint i = 0; i < frames->len; i++) {
		Frame frame = profile_frame(profile, g_array_index(frames, FrameId, i));

		if (frame.flags & FRAME_NAMELESS ||
		    is_same_function(profile_function(profile, frame.function), wanted))
			return i;
	}
	return frames->len;
}

static bool is_same_line(const Profile *profile, FrameId left, FrameId right)
{
	Frame a = profile_frame(profile, left), b = profile_frame(profile, right);

	return a.function == b.function && a.file == b.file && a.line == b.line;
}

static void print_own_line(Listing *listing, Frame frame)
{
	const Sheet *sheet = listing->sheet;

	if (frame.line && frame.file != sheet->function->file)
		sheet_add_inlined(sheet, NULL, frame, 0);
	else if (frame.line || sheet->function->file)
		sheet_add_line(sheet, NULL, listing->text, frame.line);
}

/* Only from the first that differs from the last instruction's. */
static void print_lines(Listing *listing, const FrameId *frames, guint count)
{
	const Profile *profile = listing->sheet->profile;
	guint same = 0;

	while (same < MIN(count, listing->shown_count) &&
	       is_same_line(profile, frames[same], listing->shown[same]))
		same++;
	if (same == count && count < listing->shown_count)
		same--;
	for (guint i = same; i < count; i++) {
		Frame frame = profile_frame(profile, frames[i]);

		if (i)
			sheet_add_inlined(listing->sheet, NULL, frame, i);
		else
			print_own_line(listing, frame);
	}
	listing->shown = frames;
	listing->shown_count = count;
}

static char *describe_target(const Listing *listing, uint64_t target)
{
	g_autofree char *name = target ? machine_code_name_of(listing->code, target) : NULL;
	g_autofree char *shown = name ? text_printable(name) : NULL;
	const char *offset = shown ? g_strrstr(shown, "+0x") : NULL;
	g_autofree char *whole = offset ? g_strndup(shown, offset - shown) : g_strdup(shown);
	g_autofree char *fitted = whole ? fitted_name(whole, TARGET_COLUMNS) : NULL;

	return fitted ? g_strdup_printf(" <%s%s>", fitted, offset ?: "") : g_strdup("");
}

static void print_instruction(Listing *listing, const Instruction *instruction)
{
	g_autofree char *target = describe_target(listing, instruction->target);
	Cost cost = { 0 };

	listing->end = instruction->address + instruction->size;
	listing->has_unknown |= !instruction->is_known;
	for (; listing->next < listing->addresses->len &&
	       g_array_index(listing->addresses, uint64_t, listing->next) < listing->end;
	     listing->next++) {
		const Spot *spot = spot_at(listing, listing->next);
		uint64_t address = g_array_index(listing->addresses, uint64_t, listing->next);
		int64_t own = spot->cost.total;

		for (uint64_t i = 1; spot->overlaps && i < listing->end - address; i++)
			own -= spot->overlaps[i];
		cost = (Cost){ cost.self + spot->cost.self, cost.total + own };
	}
	sheet_add_row(listing->sheet, &cost, "%*" PRIx64 ":  %s%s", ADDRESS_COLUMNS,
	              instruction->address, instruction->text, target);
}

static void print_instructions(Listing *listing)
{
	const Sheet *sheet = listing->sheet;
	g_autoptr(GArray) all = machine_code_read_around(listing->code, listing->addresses);

	listing->text = line_listing_source(sheet, sheet->function->file).text;
	for (guint i = 0; i < all->len; i++) {
		const PlacedInstruction *placed = &g_array_index(all, PlacedInstruction, i);
		guint own = find_own_frame(listing, placed->frames);

		if (own == placed->frames->len)
			continue;
		print_addresses_below(listing, placed->instruction.address);
		if (listing->end && listing->end != placed->instruction.address) {
			sheet_add_row(sheet, NULL, "%*s⋮", ADDRESS_COLUMNS - 1, "");
			listing->shown_count = 0;
		}
		print_lines(listing, &g_array_index(placed->frames, FrameId, own),
		            sheet->hides_inlined ? 1 : placed->frames->len - own);
		print_instruction(listing, &placed->instruction);
	}
	if (listing->has_unknown)
		sheet_warn(sheet, "Capstone does not know some instructions, which are shown as "
		                  ".byte; objdump -d may");
}

void code_listing_print(const Sheet *sheet, MachineCode *code)
{
	const GPtrArray *spots = sheet->function->addresses;
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	Listing listing = { .sheet = sheet, .code = code, .addresses = addresses };

	for (guint i = 0; i < spots->len; i++) {
		uint64_t address = spot_at(&listing, i)->address;

		address = code ? machine_code_address(code, address) : address;
		g_array_append_val(addresses, address);
	}
	sheet_add_heading(sheet, code ? "         ADDRESS  INSTRUCTION" : "         ADDRESS");
	if (code)
		print_instructions(&listing);
	print_addresses_below(&listing, UINT64_MAX);
}

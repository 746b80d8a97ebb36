#include "common/unwind/x86_64_stubs.h"

#include <string.h>

enum { MAX_ENTRY_STUB_SIZE = 64, MAX_CLONE_STUB_SIZE = 16 };

static bool in_section(const ElfImage *image, const char *name, uint64_t address, uint64_t *end)
{
	const ElfSection *section = elf_image_section(image, name);

	if (!section)
		return false;
	if (address < section->address) {
		*end = MIN(*end, section->address);
		return false;
	}
	if (address - section->address >= section->size)
		return false;
	*end = MIN(*end, section->address + section->size);
	return true;
}

/* glibc ends the information of clone and clone3 just before the system call. */
static bool is_clone_stub(const ElfImage *image, CodeGap gap)
{
	uint8_t code[2];

	return gap.end - gap.start <= MAX_CLONE_STUB_SIZE &&
	       elf_image_read_loaded(image, gap.start, code, sizeof code) == sizeof code &&
	       !memcmp(code, "\x0f\x05", sizeof code);
}

/* The rule at `address`; lowers `end` to where it stops holding. */
static UnwindRule rule_at(const ElfImage *image, CodeGap gap, uint64_t address, uint64_t *end)
{
	if (image->entry && image->entry >= gap.start && image->entry < gap.end) {
		if (address < image->entry) {
			*end = MIN(*end, image->entry);
		} else if (address - image->entry < MAX_ENTRY_STUB_SIZE) {
			*end = MIN(*end, image->entry + MAX_ENTRY_STUB_SIZE);
			return unwind_rule_new(RULE_ENTRY, 8);
		}
	}
	if (in_section(image, ".plt", address, end) ||
	    in_section(image, ".plt.got", address, end) ||
	    in_section(image, ".plt.sec", address, end) || is_clone_stub(image, gap))
		return unwind_rule_new(RULE_CALL, 8);
	return unwind_rule_frame_pointer();
}

void stubs_visit(const ElfImage *image, CodeGap gap, uint64_t from, uint64_t to, RuleVisitor visit,
                 void *context)
{
	while (from < to) {
		uint64_t end = to;
		UnwindRule rule = rule_at(image, gap, from, &end);

		visit(context, from, end, &rule);
		from = end;
	}
}

/* The runtime's description of a program, which says where the parts of its table count from. */
#pragma once

#include "common/elf/image.h"

/* Its words by number. Releases add some before the last of these, which is the funcdata's base. */
enum { GO_MODULE_TEXT = 22, GO_MODULE_FIRST_FUNCDATA = 38, GO_MODULE_WORDS = 48 };

typedef struct {
	uint64_t words[GO_MODULE_WORDS];
} GoModule;

/* Finds it by its first two words: the addresses of the table's header and of its names. */
bool go_module_find(const ElfImage *image, uint64_t header, uint64_t names, GoModule *module);

/* The first address in the section of an aligned word that is accepted; or 0. */
uint64_t go_section_search(const ElfImage *image, const ElfSection *section,
                           bool (*accepts)(uint64_t word, uint64_t next, const void *context),
                           const void *context);

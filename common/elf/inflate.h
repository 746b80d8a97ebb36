/* Compressed sections. */
#pragma once

#include "common/elf/image.h"

/* The contents of an SHF_COMPRESSED section, or NULL if it is damaged or larger than `limit`. */
GBytes *elf_section_inflate(const ElfImage *image, const ElfSection *section, size_t limit);

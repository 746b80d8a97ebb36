/*
 * libbpf goes through all of the kernel's 100,000 and more types once for each struct that the
 * programs read, which costs as much as the verifier. So it is given an excerpt to search.
 */
#pragma once

#include <bpf/btf.h>
#include <glib.h>

#include "common/base/fd.h"

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* It is kept from before an object is opened until that is loaded. */
typedef struct {
	int fd;
	FdPath path; /* for btf_custom_path */
} KernelTypes;

/* All of the kernel's types, at first. */
KernelTypes kernel_types_open(void);
void kernel_types_clear(KernelTypes *types);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KernelTypes, kernel_types_clear)

/*
 * From now on the path leads to the structs that have the name of one in `wanted`, with all that
 * lies inside them. Their pointers lead nowhere. If the excerpt cannot be written, nothing changes.
 */
void kernel_types_narrow(KernelTypes *types, const struct btf *wanted);

#include "agent/capture/kernel_types.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POOLED_WHILE_LOADING = 32 << 20, POOLED_AFTERWARDS = 4 << 20 };

typedef struct {
	const struct btf *kernel;
	struct btf *excerpt;
	GHashTable *copies; /* from an id of the kernel's to the excerpt's */
	bool has_failed;
} Copier;

/* A type moves whenever another is added. */
static struct btf_type *copy_at(const Copier *copier, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(copier->excerpt, id);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the kernel nests its structs */
static uint32_t copy_type(Copier *copier, uint32_t id)
{
	uint32_t known =
		GPOINTER_TO_UINT(g_hash_table_lookup(copier->copies, GUINT_TO_POINTER(id)));

	if (known || !id)
		return known;
	const struct btf_type *type = btf__type_by_id(copier->kernel, id);
	int copy = btf__add_type(copier->excerpt, copier->kernel, type);

	if (copy < 0) {
		copier->has_failed = true;
		return 0;
	}
	g_hash_table_insert(copier->copies, GUINT_TO_POINTER(id), GUINT_TO_POINTER(copy));
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			uint32_t member = copy_type(copier, btf_members(type)[i].type);

			btf_members(copy_at(copier, copy))[i].type = member;
		}
	} else if (btf_is_array(type)) {
		struct btf_array array = *btf_array(type);

		array.type = copy_type(copier, array.type);
		array.index_type = copy_type(copier, array.index_type);
		*btf_array(copy_at(copier, copy)) = array;
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		uint32_t meaning = copy_type(copier, type->type);

		copy_at(copier, copy)->type = meaning;
	} else if (btf_is_ptr(type)) {
		copy_at(copier, copy)->type = 0;
	}
	return copy;
}

/* NULL for anything but a struct or union that has one. */
static const char *composite_name(const struct btf *types, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types, id);

	return btf_is_composite(type) && type->name_off ? btf__name_by_offset(types, type->name_off)
	                                                : NULL;
}

static GHashTable *list_names(const struct btf *types)
{
	GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (uint32_t id = 1; id < btf__type_cnt(types); id++) {
		const char *name = composite_name(types, id);
		/* "task_struct___old" is another layout of task_struct. */
		const char *suffix = name ? g_strrstr(name, "___") : NULL;

		if (name)
			g_hash_table_add(names,
			                 suffix ? g_strndup(name, suffix - name) : g_strdup(name));
	}
	return names;
}

static struct btf *make_excerpt(const struct btf *kernel, const struct btf *wanted)
{
	g_autoptr(GHashTable) names = list_names(wanted);
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	Copier copier = { kernel, btf__new_empty(), copies, false };

	for (uint32_t id = 1; copier.excerpt && id < btf__type_cnt(kernel); id++) {
		const char *name = composite_name(kernel, id);

		if (name && g_hash_table_contains(names, name))
			copy_type(&copier, id);
	}
	if (copier.has_failed)
		g_clear_pointer(&copier.excerpt, btf__free);
	return copier.excerpt;
}

/* Has malloc() keep freed blocks up to this size for later, and not return them to the kernel. */
static void pool_blocks(int size)
{
	mallopt(M_MMAP_THRESHOLD, size);
	mallopt(M_TRIM_THRESHOLD, 2 * size);
}

KernelTypes kernel_types_open(void)
{
	int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);

	/* libbpf reads all types again for the tracepoints, and mostly pays for fresh pages. */
	pool_blocks(POOLED_WHILE_LOADING);
	return (KernelTypes){ fd, fd_path(fd) };
}

void kernel_types_clear(KernelTypes *types)
{
	int cause = errno;

	fd_clear(&types->fd);
	pool_blocks(POOLED_AFTERWARDS);
	malloc_trim(0);
	errno = cause;
}

void kernel_types_narrow(KernelTypes *types, const struct btf *wanted)
{
	struct btf *kernel = btf__parse_raw(KERNEL_TYPES_PATH);
	struct btf *excerpt = kernel ? make_excerpt(kernel, wanted) : NULL;
	auto_fd int file = memfd_create("kernel types", MFD_CLOEXEC);
	uint32_t size = 0;
	const void *bytes = excerpt ? btf__raw_data(excerpt, &size) : NULL;

	if (bytes && write(file, bytes, size) == size)
		dup3(file, types->fd, O_CLOEXEC);
	btf__free(excerpt);
	btf__free(kernel);
}

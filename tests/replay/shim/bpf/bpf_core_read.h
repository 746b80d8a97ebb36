/* Stands in for libbpf's header. The kernel's types are just as bpf/base/kernel.h has them. */
#pragma once

#define bpf_core_field_exists(field) 1
#define BPF_CORE_READ_BITFIELD_PROBED(object, field) ((object)->field)

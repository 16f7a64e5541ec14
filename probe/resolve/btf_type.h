/* BTF as a source of types. */
#pragma once

#include <bpf/btf.h>

#include "value/type.h"

/* Void for @id 0. Borrows @btf. */
struct type btf_type_of(struct btf *btf, uint32_t id);
/* NULL for a name that is empty or lies outside the strings. */
const char *btf_name_at(const struct btf *btf, uint32_t offset);

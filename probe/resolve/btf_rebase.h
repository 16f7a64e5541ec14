/*
 * The BTF of a module that was built outside the kernel's tree does not continue the kernel's. It
 * continues an outline, which has only the name and size of each kernel type that the module uses.
 */
#pragma once

#include <bpf/btf.h>

#define BTF_OUTLINE_SECTION ".BTF.base"

/*
 * A copy of @module that continues @kernel in place of @outline. NULL unless each type of the
 * outline is exactly one of the kernel's, and all records are sound.
 */
struct btf *btf_rebase(const struct btf *module, const struct btf *outline, struct btf *kernel);

/* The compact type information that a kernel and its modules carry without a debug package. */
#pragma once

#include "dwarf/location/location.h"
#include "elf/symbols.h"

#define KERNEL_BTF_FOLDER "/sys/kernel/btf"

typedef struct kernel_btf kernel_btf;

/*
 * Of the running kernel for a NULL @module and @base, or of a loaded module. A module's types
 * continue the kernel's, which @base lends. Both fail with ERROR_NOT_FOUND if there is no BTF.
 */
kernel_btf *kernel_btf_open_running(const char *module, kernel_btf *base, GError **error);
/* From the .BTF section of a vmlinux, or of a module. Fails if @base is of another kernel. */
kernel_btf *kernel_btf_open_file(elf_file *file, kernel_btf *base, GError **error);
void kernel_btf_free(kernel_btf *btf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel_btf, kernel_btf_free)

/* Names and types are borrowed from the kernel_btf. */
typedef struct prototype {
	struct type result;
	GArray *parameters; /* Of struct variable, ready for convention_place_parameters(). */
} prototype;

void prototype_clear(prototype *function);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(prototype, prototype_clear)

enum prototype_match {
	PROTOTYPE_FOUND,
	PROTOTYPE_MISSING,
	PROTOTYPE_AMBIGUOUS, /* Functions of this name differ, and BTF has no addresses. */
};

/*
 * Looks only at the module's own functions if @btf is a module's. Pass the symbol's whole name: a
 * clone such as f.isra.0 does not take f's arguments. PROTOTYPE_FOUND is sure only for a name
 * that one symbol has, and that kernel_btf_describes().
 */
enum prototype_match kernel_btf_function(kernel_btf *btf, const char *name, prototype *function);
/* False if the prototype for the symbol at @index may be a namesake's: see
 * probe/resolve/btf_order.h. */
bool kernel_btf_describes(kernel_btf *btf, const symbol_table *symbols, size_t index);
/* In @btf or its base. */
bool kernel_btf_has_struct(const kernel_btf *btf, const char *name);
/* As type_names_find(), in @btf and then in its base. */
void kernel_btf_find_types(const kernel_btf *btf, const char *name, bool as_enumerator,
			   GArray *types);
bool kernel_btf_per_cpu_variable(const kernel_btf *btf, const char *name, struct type *type);

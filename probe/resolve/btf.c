#include "probe/resolve/btf.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/scratch.h"
#include "probe/resolve/btf_order.h"
#include "probe/resolve/btf_rebase.h"
#include "probe/resolve/btf_type.h"

#define AMBIGUOUS UINT32_MAX

struct kernel_btf {
	struct btf *types;
	kernel_btf *base;
	uint32_t first_id;	/* Those before it are the base's. */
	GHashTable *prototypes; /* Function name to type id. */
	GHashTable *ranks;	/* Function name to its place among the functions, from 1. */
	bool is_sorted;		/* Whether those come in the order of their names. */
};

/*
 * A module's records count on from the kernel's last type and last string. Beside another kernel
 * they still parse, but their names then start in the middle of strings.
 */
static bool fits_base(const kernel_btf *btf)
{
	for (uint32_t id = btf->first_id; id < btf__type_cnt(btf->types); id++) {
		const struct btf_type *record = btf__type_by_id(btf->types, id);
		if (!record->name_off)
			continue;
		const char *before = btf__str_by_offset(btf->types, record->name_off - 1);
		if (!before || *before || !btf_name_at(btf->types, record->name_off))
			return false;
	}
	return true;
}

static struct btf *parse_path(const char *path, const char *name, struct btf *base, GError **error)
{
	libbpf_print_fn_t printer = libbpf_set_print(NULL);
	struct btf *types = btf__parse_raw_split(path, base);
	int number = errno;
	libbpf_set_print(printer);
	if (!types)
		error_set_errno(error, number, "cannot read the BTF of %s", name);
	return types;
}

static struct btf *parse_section(elf_file *file, const char *section, struct btf *base,
				 GError **error)
{
	const char *name = elf_file_path(file);
	struct bytes data;
	if (!elf_file_section_data(file, elf_file_section_named(file, section), &data, error))
		return NULL;
	if (!data.size) {
		error_set(error, ERROR_NOT_FOUND, "%s has no BTF", name);
		return NULL;
	}

	/* libbpf before 1.4 reads a module's BTF only from a path, and not from a compressed one.
	 */
	g_autoptr(scratch_file) copy = scratch_file_new(data, "the BTF", error);
	return copy ? parse_path(copy->path, name, base, error) : NULL;
}

static void refuse_base(const char *name, GError **error)
{
	error_set(error, ERROR_BAD_DATA, "the BTF of %s is for another kernel", name);
	error_hint(error, "Name the vmlinux that it was built for with -k.");
}

static struct btf *parse_with_outline(elf_file *file, struct btf *kernel, GError **error)
{
	struct btf *outline = parse_section(file, BTF_OUTLINE_SECTION, NULL, error);
	struct btf *own = outline ? parse_section(file, ".BTF", outline, error) : NULL;
	struct btf *types = own ? btf_rebase(own, outline, kernel) : NULL;
	if (own && !types)
		refuse_base(elf_file_path(file), error);
	btf__free(own);
	btf__free(outline);
	return types;
}

/* Takes @types, which may be NULL. */
static kernel_btf *wrap(struct btf *types, const char *name, kernel_btf *base, GError **error)
{
	if (!types)
		return NULL;
	g_autoptr(kernel_btf) btf = g_new0(kernel_btf, 1);
	btf->types = types;
	btf->base = base;
	btf->first_id = base ? btf__type_cnt(base->types) : 1;
	if (base && !fits_base(btf)) {
		refuse_base(name, error);
		return NULL;
	}
	return g_steal_pointer(&btf);
}

kernel_btf *kernel_btf_open_running(const char *module, kernel_btf *base, GError **error)
{
	g_autofree char *name = g_strdelimit(g_strdup(module ? module : "vmlinux"), "-/", '_');
	g_autofree char *path = g_build_filename(KERNEL_BTF_FOLDER, name, NULL);
	const char *owner = module ? module : "the running kernel";
	return wrap(parse_path(path, owner, base ? base->types : NULL, error), owner, base, error);
}

kernel_btf *kernel_btf_open_file(elf_file *file, kernel_btf *base, GError **error)
{
	struct btf *types = base && elf_file_section_named(file, BTF_OUTLINE_SECTION)
				    ? parse_with_outline(file, base->types, error)
				    : parse_section(file, ".BTF", base ? base->types : NULL, error);
	return wrap(types, elf_file_path(file), base, error);
}

void kernel_btf_free(kernel_btf *btf)
{
	if (!btf)
		return;
	g_clear_pointer(&btf->prototypes, g_hash_table_unref);
	g_clear_pointer(&btf->ranks, g_hash_table_unref);
	btf__free(btf->types);
	g_free(btf);
}

/* libbpf's deduplication has given equal prototypes one id. */
static void index_prototypes(kernel_btf *btf)
{
	if (btf->prototypes)
		return;
	btf->prototypes = g_hash_table_new(g_str_hash, g_str_equal);
	btf->ranks = g_hash_table_new(g_str_hash, g_str_equal);
	const char *previous = "";
	guint functions = 0, descents = 0;
	for (uint32_t id = btf->first_id, count = btf__type_cnt(btf->types); id < count; id++) {
		const struct btf_type *record = btf__type_by_id(btf->types, id);
		const char *name =
			btf_is_func(record) ? btf_name_at(btf->types, record->name_off) : NULL;
		if (!name)
			continue;
		uint32_t other = GPOINTER_TO_UINT(g_hash_table_lookup(btf->prototypes, name));
		uint32_t type = other && other != record->type ? AMBIGUOUS : record->type;
		g_hash_table_insert(btf->prototypes, (char *)name, GUINT_TO_POINTER(type));
		g_hash_table_insert(btf->ranks, (char *)name, GUINT_TO_POINTER(++functions));
		descents += strcmp(previous, name) > 0;
		previous = name;
	}
	/* Each of pahole's threads may sort its own share. Unsorted, half of the steps descend. */
	btf->is_sorted = descents <= functions / 10;
}

static uint32_t find_rank(const void *ranks, const char *name)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup((GHashTable *)ranks, name));
}

bool kernel_btf_describes(kernel_btf *btf, const symbol_table *symbols, size_t index)
{
	index_prototypes(btf);
	/* A module's few names can be in order by chance. */
	if (btf->base && btf->is_sorted)
		index_prototypes(btf->base);
	return (btf->is_sorted && (!btf->base || btf->base->is_sorted)) ||
	       btf_order_confirms(symbols, index, find_rank, btf->ranks);
}

bool kernel_btf_has_struct(const kernel_btf *btf, const char *name)
{
	return btf__find_by_name_kind(btf->types, name, BTF_KIND_STRUCT) > 0;
}

static bool is_called(const kernel_btf *btf, uint32_t offset, const char *name)
{
	return !g_strcmp0(btf_name_at(btf->types, offset), name);
}

static bool has_enumerator(const kernel_btf *btf, const struct btf_type *record, const char *name)
{
	for (uint32_t i = 0; btf_is_any_enum(record) && i < btf_vlen(record); i++)
		if (is_called(btf,
			      btf_is_enum(record) ? btf_enum(record)[i].name_off
						  : btf_enum64(record)[i].name_off,
			      name))
			return true;
	return false;
}

void kernel_btf_find_types(const kernel_btf *btf, const char *name, bool as_enumerator,
			   GArray *types)
{
	for (uint32_t id = btf->first_id, count = btf__type_cnt(btf->types); id < count; id++) {
		const struct btf_type *record = btf__type_by_id(btf->types, id);
		bool is_type = btf_is_composite(record) || btf_is_typedef(record) ||
			       (btf_is_any_enum(record) && btf_vlen(record));
		if (is_type && (as_enumerator ? has_enumerator(btf, record, name)
					      : is_called(btf, record->name_off, name)))
			g_array_append_vals(types, (struct type[]){ btf_type_of(btf->types, id) },
					    1);
	}
	if (!types->len && btf->base)
		kernel_btf_find_types(btf->base, name, as_enumerator, types);
}

bool kernel_btf_per_cpu_variable(const kernel_btf *btf, const char *name, struct type *type)
{
	unsigned found = 0;
	for (uint32_t id = btf->first_id, count = btf__type_cnt(btf->types); id < count; id++) {
		const struct btf_type *section = btf__type_by_id(btf->types, id);
		bool is_per_cpu = btf_is_datasec(section) &&
				  is_called(btf, section->name_off, ".data..percpu");
		for (uint32_t i = 0; is_per_cpu && i < btf_vlen(section); i++) {
			const struct btf_type *variable =
				btf__type_by_id(btf->types, btf_var_secinfos(section)[i].type);
			if (variable && is_called(btf, variable->name_off, name) && !found++)
				*type = btf_type_of(btf->types, variable->type);
		}
	}
	return found ? found == 1 : btf->base && kernel_btf_per_cpu_variable(btf->base, name, type);
}

enum prototype_match kernel_btf_function(kernel_btf *btf, const char *name, prototype *function)
{
	*function = (prototype){ 0 };
	index_prototypes(btf);
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(btf->prototypes, name));
	if (id == AMBIGUOUS)
		return PROTOTYPE_AMBIGUOUS;
	const struct btf_type *record = btf__type_by_id(btf->types, id);
	if (!record || !btf_is_func_proto(record))
		return PROTOTYPE_MISSING;

	function->result = btf_type_of(btf->types, record->type);
	function->parameters = g_array_new(FALSE, TRUE, sizeof(struct variable));
	for (uint32_t i = 0; i < btf_vlen(record); i++) {
		const struct btf_param *given = btf_params(record) + i;
		struct variable parameter = { .name = btf_name_at(btf->types, given->name_off),
					      .type = btf_type_of(btf->types, given->type),
					      .is_parameter = true };
		if (given->type)
			g_array_append_val(function->parameters, parameter);
	}
	return PROTOTYPE_FOUND;
}

void prototype_clear(prototype *function)
{
	g_clear_pointer(&function->parameters, g_array_unref);
}

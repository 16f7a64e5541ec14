#include "bpf/user_filter.h"

#include <bpf/btf.h>
#include <elf.h>
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "bpf/compiler.h"
#include "bpf/layout.h"
#include "bpf/library.h"

struct user_filter {
	const char *path;
	GBytes *contents;
	struct bpf_object *object;
	struct bpf_program *program;
	GPtrArray *arguments;
	unsigned strings; /* A bit for each slot that is read as one. */
};

static bool open_object(user_filter *filter, GError **error)
{
	gsize size;
	const Elf64_Ehdr *header = g_bytes_get_data(filter->contents, &size);
	if (size < sizeof(*header) || header->e_machine != EM_BPF) {
		error_set(error, ERROR_BAD_DATA, "'%s' is not a BPF object", filter->path);
		return error_hint(error, "Give the C file, or build it with: "
					 "clang -target bpf -O2 -g -c");
	}
	library_listen();
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "filter");
	filter->object = bpf_object__open_mem(header, size, &options);
	if (filter->object)
		return true;
	error_set(error, ERROR_BAD_DATA, "cannot read the BPF object '%s'", filter->path);
	library_hint(error);
	if (library_said("BTF is required"))
		error_hint(error, "Build it with -g.");
	return false;
}

static bool find_program(user_filter *filter, GError **error)
{
	struct bpf_program *program = bpf_object__next_program(filter->object, NULL);
	if (!program || bpf_object__next_program(filter->object, program)) {
		error_set(error, ERROR_BAD_DATA, "'%s' holds %s program", filter->path,
			  program ? "more than one" : "no");
		return error_hint(error, "A filter is one function marked SEC(\"kp_filter\").");
	}
	enum bpf_prog_type type = bpf_program__type(program);
	if ((type != BPF_PROG_TYPE_UNSPEC && type != BPF_PROG_TYPE_KPROBE) ||
	    g_str_has_suffix(bpf_program__section_name(program), ".s")) {
		error_set(error, ERROR_BAD_DATA, "'%s' is in the section '%s', so it is no filter",
			  bpf_program__name(program), bpf_program__section_name(program));
		return error_hint(error, "Mark it SEC(\"kp_filter\").");
	}
	bpf_program__set_type(program, BPF_PROG_TYPE_KPROBE);
	bpf_program__set_autoload(program, true);
	filter->program = program;
	return true;
}

static bool assign_slots(user_filter *filter, GError **error)
{
	const struct bpf_map *hits = bpf_object__find_map_by_name(filter->object, "kp_hits");
	if (hits &&
	    (bpf_map__type(hits) != BPF_MAP_TYPE_HASH || bpf_map__key_size(hits) != sizeof(__u64) ||
	     bpf_map__value_size(hits) != sizeof(struct kp_hit)))
		return error_set(error, ERROR_BAD_DATA,
				 "the map kp_hits of '%s' is not that of <kp/filter.h>",
				 filter->path);

	size_t size = 0;
	struct kp_name *names = library_section(filter->object, KP_NAMES_SECTION, &size);
	for (size_t i = 0; names && i < size / sizeof(*names); i++) {
		g_autofree char *name = g_strndup(names[i].text, sizeof(names[i].text));
		guint slot = filter->arguments->len;
		if (!g_ptr_array_find_with_equal_func(filter->arguments, name, g_str_equal, &slot))
			g_ptr_array_add(filter->arguments, g_steal_pointer(&name));
		if (slot == KP_ARGUMENTS_MOST)
			return error_set(error, ERROR_LIMIT, "'%s' reads more than %d arguments",
					 filter->path, KP_ARGUMENTS_MOST);
		filter->strings |= (unsigned)(names[i].slot == KP_WANTS_STRING) << slot;
		names[i].slot = slot;
	}
	return true;
}

static bool load_object(user_filter *filter, GError **error)
{
	if (!library_check_available(error))
		return false;
	int status = bpf_object__load(filter->object);
	if (!status)
		return true;
	if (library_said("PROG LOAD LOG"))
		error_set(error, ERROR_REFUSED,
			  "the kernel's verifier refuses '%s':", filter->path);
	else
		error_set_errno(error, -status, "cannot load '%s'", filter->path);
	library_hint(error);
	if (library_said("GPL"))
		error_hint(error, "The kernel wants: char LICENSE[] SEC(\"license\") = \"GPL\";");
	return false;
}

user_filter *user_filter_load(const char *path, GError **error)
{
	g_autoptr(user_filter) filter = g_new0(user_filter, 1);
	filter->path = path;
	filter->arguments = g_ptr_array_new_with_free_func(g_free);
	filter->contents = compiler_get_object(path, COMPILE_FILTER, NULL, error);
	bool loaded = filter->contents && open_object(filter, error) &&
		      find_program(filter, error) && assign_slots(filter, error) &&
		      load_object(filter, error);
	return loaded ? g_steal_pointer(&filter) : NULL;
}

void user_filter_free(user_filter *filter)
{
	if (!filter)
		return;
	bpf_object__close(filter->object);
	g_clear_pointer(&filter->contents, g_bytes_unref);
	g_ptr_array_unref(filter->arguments);
	g_free(filter);
}

const GPtrArray *user_filter_arguments(const user_filter *filter)
{
	return filter->arguments;
}

bool user_filter_wants_string(const user_filter *filter, guint slot)
{
	return filter->strings >> slot & 1;
}

int user_filter_program_fd(const user_filter *filter)
{
	return bpf_program__fd(filter->program);
}

int user_filter_map_fd(const user_filter *filter, const char *name)
{
	return bpf_object__find_map_fd_by_name(filter->object, name);
}

void *user_filter_variable(const user_filter *filter, const char *name, size_t size)
{
	const struct btf *types = bpf_object__btf(filter->object);
	for (__u32 id = 1; types && id < btf__type_cnt(types); id++) {
		const struct btf_type *section = btf__type_by_id(types, id);
		const char *section_name = btf__name_by_offset(types, section->name_off);
		if (!btf_is_datasec(section) || g_str_has_prefix(section_name, ".rodata") ||
		    g_str_equal(section_name, ".maps"))
			continue;
		for (__u16 i = 0; i < btf_vlen(section); i++) {
			const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
			__u32 found = btf__type_by_id(types, place->type)->name_off;
			if (place->size != size ||
			    !g_str_equal(btf__name_by_offset(types, found), name))
				continue;
			size_t bytes;
			char *data = library_map_section(filter->object, section_name, &bytes);
			return data && place->offset + size <= bytes ? data + place->offset : NULL;
		}
	}
	return NULL;
}

#include "probe/resolve/target.h"

#include <sys/utsname.h>

#include "base/error.h"
#include "base/log.h"
#include "buildid-cache/store.h"
#include "dwarf/location/call_frames.h"
#include "dwarf/scope/type_names.h"
#include "elf/running_kernel.h"
#include "probe/resolve/stored_symbols.h"
#include "tracefs/tracefs.h"

static image *find_image(enum image_kind kind, const char *name, const struct search *search,
			 GError **error)
{
	if (kind == IMAGE_PROGRAM)
		return image_find_program(search, name, error);
	if (kind == IMAGE_KERNEL)
		return image_find_kernel(search, error);
	g_autoptr(GError) cause = NULL;
	image *found = image_find_module(search, name, &cause);
	if (error_is(cause, ERROR_EXISTS)) {
		log_verbose("%s is built into the kernel", name);
		return image_find_kernel(search, error);
	}
	if (!found)
		g_propagate_error(error, g_steal_pointer(&cause));
	return found;
}

static bool read_running_symbols(target *opened, GError **error)
{
	opened->kallsyms_tried = true;
	opened->kallsyms = kallsyms_read(KALLSYMS_PATH, KALLSYMS_NAMES, error);
	if (!opened->kallsyms)
		return false;
	opened->arch = arch_of_host();
	if (!opened->arch)
		return error_set(error, ERROR_UNSUPPORTED,
				 "kp does not know this machine's processor");
	opened->symbols = kallsyms_table(opened->kallsyms, opened->image->module);
	return opened->symbols || image_need_debug(opened->image, error);
}

static enum stack_state read_stack_state(void *context, uint64_t address)
{
	target *opened = context;
	struct frame_rule rule;
	if (!call_frames_rule(target_frames(opened), address, &rule))
		return STACK_UNKNOWN;
	bool is_bare = rule.address == expr_register(opened->arch->stack_pointer,
						     opened->arch->stack_arguments_offset);
	return is_bare ? STACK_AS_CALLED : STACK_IN_USE;
}

static bool read_files(target *opened, GError **error)
{
	static const struct index_store store = { store_load, store_save, true };
	const image *found = opened->image;
	opened->arch = arch_of_file(found->code, error);
	if (!opened->arch)
		return false;
	log_verbose("Reading %s", elf_file_path(found->debug ? found->debug : found->code));
	if (found->debug) {
		opened->debug =
			debug_info_open(found->code, found->debug, found->shared, &store, error);
		if (!opened->debug)
			return false;
		opened->symbols = debug_info_symbols(opened->debug);
		type_names_serve_definitions(opened->debug);
	} else {
		opened->symbols = opened->own_symbols = stored_symbols_read(found->code);
	}
	if (found->kind != IMAGE_PROGRAM)
		opened->text = kernel_text_new(found->code, found->debug, opened->symbols);
	else
		opened->functions =
			function_map_new(found->code, opened->symbols,
					 (struct stack_oracle){ read_stack_state, opened });
	return true;
}

static bool is_for_this_kernel(target *opened)
{
	struct utsname names;
	if (opened->arch != arch_of_host() && !target_is_program(opened))
		return false;
	return target_is_program(opened) || opened->image->running ||
	       (opened->image->kind == IMAGE_MODULE && !uname(&names) &&
		!g_strcmp0(image_release(opened->image), names.release));
}

/* A vmlinux holds the text of the README that it would show in tracefs. */
static struct tracefs_features offline_features(const target *opened)
{
	const struct symbol *symbol = opened->image->kind == IMAGE_KERNEL && opened->image->code
					      ? symbol_table_find(opened->symbols, "readme_msg")
					      : NULL;
	struct bytes text = symbol ? elf_file_bytes_at(opened->image->code, symbol->address)
				   : (struct bytes){ 0 };
	g_autofree char *readme =
		text.size ? g_strndup((const char *)text.data, MIN(text.size, symbol->size)) : NULL;
	return readme && strstr(readme, "kprobe_events") ? tracefs_features_parse(readme)
							 : tracefs_features_default(NULL);
}

static void learn_features(target *opened)
{
	g_autoptr(tracefs) fs = is_for_this_kernel(opened) ? tracefs_open(NULL) : NULL;
	opened->features = fs ? *tracefs_get_features(fs) : offline_features(opened);
	opened->features.arch = opened->arch->name;
}

/* A module's own DWARF shows it too: see elf/module_end.h. */
static void learn_module_layout(target *opened)
{
	if (opened->image->kind != IMAGE_MODULE || !opened->text || !target_btf(opened))
		return;
	if (kernel_btf_has_struct(opened->base_btf, "module_layout") &&
	    !kernel_btf_has_struct(opened->base_btf, "module_memory"))
		kernel_text_assume_old_layout(opened->text);
}

target *target_open(enum image_kind kind, const char *name, const struct search *search,
		    GError **error)
{
	g_autoptr(target) opened = g_new0(target, 1);
	opened->search = *search;
	opened->image = find_image(kind, name, search, error);
	if (!opened->image || !(opened->image->code ? read_files(opened, error)
						    : read_running_symbols(opened, error)))
		return NULL;
	learn_features(opened);
	learn_module_layout(opened);
	return g_steal_pointer(&opened);
}

void target_free(target *opened)
{
	if (!opened)
		return;
	g_clear_pointer(&opened->btf, kernel_btf_free);
	g_clear_pointer(&opened->base_btf, kernel_btf_free);
	function_map_free(opened->functions);
	call_frames_free(opened->own_frames);
	g_clear_pointer(&opened->text, kernel_text_free);
	g_clear_pointer(&opened->kallsyms, kallsyms_free);
	symbol_table_free(opened->own_symbols);
	debug_info_free(opened->debug);
	g_clear_pointer(&opened->image, image_free);
	g_clear_pointer(&opened->per_cpu_lines, g_hash_table_unref);
	g_clear_pointer(&opened->source_texts, g_hash_table_unref);
	g_clear_pointer(&opened->value_names, g_hash_table_unref);
	g_free(opened);
}

bool target_check_live(target *opened, GError **error)
{
	const image *found = opened->image;
	if (target_is_program(opened) && opened->arch != arch_of_host() &&
	    opened->arch->machine != EM_386) {
		error_set(error, ERROR_REFUSED, "%s is for %s, not for this machine", found->path,
			  opened->arch->name);
		return error_hint(error, "Use -D to print definitions for that machine.");
	}
	if (target_is_program(opened) || found->running)
		return true;
	if (found->kind == IMAGE_KERNEL) {
		error_set(error, ERROR_REFUSED, "%s is not the build of the running kernel",
			  found->path);
		return error_hint(
			error,
			"Leave out -k to find the right one, or use -D to print definitions for that kernel.");
	}
	if (running_kernel_has_module(found->module))
		error_set(error, ERROR_REFUSED, "%s is not the build of %s that is loaded",
			  found->path, found->module);
	else if (!is_for_this_kernel(opened))
		error_set(error, ERROR_REFUSED,
			  "%s was built for another kernel than the running one", found->path);
	else
		return true;
	return error_hint(
		error,
		"Give -m the module's name to find the right file, or use -D to print definitions.");
}

char *target_describe(const target *opened)
{
	const image *found = opened->image;
	if (found->kind == IMAGE_MODULE)
		return g_strconcat("module ", found->module, NULL);
	return g_strdup(found->kind == IMAGE_KERNEL ? "the kernel" : found->path);
}

char *target_default_group(const target *opened)
{
	enum {
		NAME_KEPT_MOST = 57
	};
	if (!target_is_program(opened))
		return g_strdup("probe");
	g_autofree char *name = g_path_get_basename(opened->image->path);
	size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
	return g_strdup_printf("probe_%.*s", (int)MIN(length, NAME_KEPT_MOST), name);
}

kallsyms *target_kallsyms(target *opened)
{
	if (!opened->kallsyms_tried && !target_is_program(opened) && is_for_this_kernel(opened))
		opened->kallsyms = kallsyms_read(KALLSYMS_PATH, KALLSYMS_NAMES, NULL);
	opened->kallsyms_tried = true;
	return opened->kallsyms;
}

/* A module's BTF means something only beside that of its own kernel. */
static kernel_btf *open_base_btf(target *opened)
{
	if (is_for_this_kernel(opened))
		return kernel_btf_open_running(NULL, NULL, NULL);
	bool is_named = opened->search.vmlinux || opened->search.symfs;
	g_autoptr(image) kernel = is_named ? image_find_kernel(&opened->search, NULL) : NULL;
	return kernel && kernel->code ? kernel_btf_open_file(kernel->code, NULL, NULL) : NULL;
}

kernel_btf *target_btf(target *opened)
{
	const image *found = opened->image;
	if (opened->btf_tried || opened->debug || target_is_program(opened))
		return opened->btf;
	opened->btf_tried = true;
	if (found->kind == IMAGE_MODULE) {
		opened->base_btf = open_base_btf(opened);
		if (!opened->base_btf)
			return NULL;
	}
	if (found->running)
		opened->btf = kernel_btf_open_running(found->module, opened->base_btf, NULL);
	if (!opened->btf && found->code)
		opened->btf = kernel_btf_open_file(found->code, opened->base_btf, NULL);
	return opened->btf;
}

kernel_btf *target_other_types(target *opened)
{
	if (!opened->debug)
		return target_btf(opened);
	if (!opened->btf_tried && opened->image->kind == IMAGE_MODULE)
		opened->base_btf = open_base_btf(opened);
	opened->btf_tried = true;
	return opened->base_btf;
}

struct call_frames *target_frames(target *opened)
{
	if (opened->debug)
		return debug_info_frames(opened->debug);
	if (!opened->own_frames)
		opened->own_frames = call_frames_new(opened->image->code, NULL, NULL);
	return opened->own_frames;
}

bool target_starts_fragment(const target *opened, uint64_t address)
{
	if (opened->functions)
		return function_map_starts_fragment(opened->functions, address);
	return symbol_is_fragment(opened->symbols, symbol_starting_at(opened->symbols, address));
}

GArray *target_pieces(target *opened, const struct site *entry)
{
	GArray *pieces = g_array_new(FALSE, FALSE, sizeof(struct code));
	struct die linked;
	if (!opened->debug || !debug_info_function_at(opened->debug, entry->address, &linked))
		return pieces;
	struct list_entry range;
	for (struct list_walk walk = die_ranges(&linked); list_next(&walk, &range);) {
		struct code code = { opened->arch->machine, range.low,
				     elf_file_bytes_at(opened->image->code, range.low) };
		code.bytes.size = MIN(code.bytes.size, range.high - range.low);
		g_array_append_val(pieces, code);
	}
	return pieces;
}

graph *target_graph(target *opened, const struct site *entry, GError **error)
{
	g_autoptr(GArray) pieces = target_pieces(opened, entry);
	return function_map_graph(opened->functions, entry->address, pieces, error);
}

struct code target_code(target *opened, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(opened->symbols, address);
	struct code code = { opened->arch->machine, symbol ? symbol->address : address };
	if (symbol && opened->image->code)
		code.bytes = elf_file_bytes_at(opened->image->code, symbol->address);
	if (symbol && symbol->size)
		code.bytes.size = MIN(code.bytes.size, symbol->size);
	return code;
}

bool target_kernel_shift(target *opened, uint64_t *shift, GError **error)
{
	const struct symbol *text = symbol_table_find(opened->symbols, "_stext");
	uint64_t running = 0;
	*shift = 0;
	if (!opened->image->running || !text)
		return true;
	if (!kallsyms_find(KALLSYMS_PATH, "_stext", &running, error))
		return false;
	*shift = running - text->address;
	return true;
}

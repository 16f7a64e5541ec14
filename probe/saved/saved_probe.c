#include "probe/saved/saved_probe.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "buildid-cache/root.h"
#include "elf/file_symbols.h"
#include "elf/running_kernel.h"
#include "elf/uprobe_place.h"
#include "probe/saved/plan_json.h"
#include "tracefs/check.h"

saved_probe *saved_probe_new(void)
{
	saved_probe *saved = g_new0(saved_probe, 1);
	saved->defs = probe_def_array_new();
	saved->warnings = g_ptr_array_new_with_free_func(g_free);
	return saved;
}

saved_probe *saved_probe_copy(const saved_probe *saved)
{
	saved_probe *copy = saved_probe_new();
	copy->spec = g_strdup(saved->spec);
	copy->kind = saved->kind;
	copy->build_id = g_strdup(saved->build_id);
	copy->path = g_strdup(saved->path);
	copy->module = g_strdup(saved->module);
	copy->release = g_strdup(saved->release);
	copy->plan = json_object_get(saved->plan);
	for (guint i = 0; i < saved->defs->len; i++)
		g_ptr_array_add(copy->defs, probe_def_copy(saved->defs->pdata[i]));
	for (guint i = 0; i < saved->warnings->len; i++)
		g_ptr_array_add(copy->warnings, g_strdup(saved->warnings->pdata[i]));
	return copy;
}

void saved_probe_free(saved_probe *saved)
{
	if (!saved)
		return;
	g_free(saved->spec);
	g_free(saved->build_id);
	g_free(saved->path);
	g_free(saved->module);
	g_free(saved->release);
	json_object_put(saved->plan);
	g_ptr_array_unref(saved->defs);
	g_ptr_array_unref(saved->warnings);
	g_free(saved);
}

GPtrArray *saved_probe_array_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)saved_probe_free);
}

static bool names_raw_address(const probe_def *def)
{
	for (guint i = 0; i < def->arguments->len; i++) {
		const char *at = strchr(probe_def_argument(def, i)->fetch, '@');
		if (at && g_ascii_isdigit(at[1]))
			return true;
	}
	return !def->place.symbol;
}

static bool refuse_raw_address(const saved_probe *saved, GError **error)
{
	error_set(error, ERROR_UNSUPPORTED,
		  "'%s' uses a raw kernel address, which changes with each boot", saved->spec);
	return error_hint(error, "Name a function or a symbol instead.");
}

static bool check_definitions(const saved_probe *saved, const GPtrArray *defs, GError **error)
{
	const struct tracefs_features any_kernel = tracefs_features_all(NULL);
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		if ((def->kind == PROBE_USER) != (saved->kind == IMAGE_PROGRAM) ||
		    g_strcmp0(def->place.module, saved->module))
			return error_set(error, ERROR_BAD_DATA,
					 "'%s' has a definition for another target than its own",
					 saved->spec);
		if (!probe_def_check(def, &any_kernel, error))
			return false;
		if (def->kind == PROBE_KERNEL && names_raw_address(def))
			return refuse_raw_address(saved, error);
	}
	return true;
}

/* The kernel has the upper half. An address near 0 comes of a NULL or an error pointer. */
static bool is_kernel_address(const expr *tree)
{
	return tree->op == EXPR_CONSTANT && (int64_t)tree->number < INT16_MIN;
}

static bool loads_raw_address(const expr *node, G_GNUC_UNUSED const void *data)
{
	return node->op == EXPR_LOAD && is_kernel_address(node->operands[0]);
}

static bool reads_raw_address(const struct plan_site *site)
{
	for (guint i = 0; i < site->fields->len; i++) {
		const struct plan_field *read = plan_site_field(site, i);
		bool is_address = read->field.count || read->field.type.kind == VALUE_TEXT;
		if (read->value && (expr_any(read->value, loads_raw_address, NULL) ||
				    (is_address && is_kernel_address(read->value))))
			return true;
	}
	return false;
}

static bool check_plan(const saved_probe *saved, GError **error)
{
	const struct arch *arch;
	g_autoptr(probe_plan) plan = plan_from_json(saved->plan, &arch, error);
	g_autoptr(GPtrArray) places = plan ? probe_plan_list_places(plan) : NULL;
	if (!plan || !check_definitions(saved, places, error))
		return false;
	for (guint i = 0; saved->kind != IMAGE_PROGRAM && i < plan->sites->len; i++)
		if (reads_raw_address(plan->sites->pdata[i]))
			return refuse_raw_address(saved, error);
	return true;
}

bool saved_probe_check(const saved_probe *saved, GError **error)
{
	if (!saved->defs->len && !saved->plan)
		return error_set(error, ERROR_BAD_DATA, "'%s' has no definitions that kp can read",
				 saved->spec);
	return check_definitions(saved, saved->defs, error) &&
	       (!saved->plan || check_plan(saved, error));
}

void saved_probe_move(saved_probe *saved, const char *path)
{
	/* A path through /proc/PID/root ends with the process. */
	g_autofree char *root = root_of_process_path(path);
	g_free(saved->path);
	saved->path = g_strdup(path + (root ? strlen(root) : 0));
	for (guint i = 0; i < saved->defs->len; i++) {
		probe_def *def = saved->defs->pdata[i];
		g_free(def->place.path);
		def->place.path = g_strdup(saved->path);
	}
}

saved_probe *saved_probe_from_plan(image *found, const probe_spec *spec, const probe_plan *plan,
				   const probe_plan *portable, GError **error)
{
	if (!found->build_id) {
		error_set(
			error, ERROR_UNSUPPORTED,
			"%s has no build ID, so nothing could tell that a saved probe still fits it",
			found->path);
		error_hint(error, "Link it with -Wl,--build-id.");
		return NULL;
	}
	g_autoptr(saved_probe) saved = saved_probe_new();
	saved->spec = probe_spec_format(spec);
	saved->kind = found->kind;
	saved->build_id = g_strdup(found->build_id);
	saved->path = *found->path == '/' ? g_strdup(found->path) : NULL;
	saved->module = g_strdup(found->module);
	saved->release = g_strdup(image_release(found));
	if (plan) {
		g_ptr_array_extend_and_steal(saved->warnings, probe_plan_warnings(plan));
		probe_plan_append_defs(plan, saved->defs);
	}
	if (portable)
		saved->plan = plan_to_json(portable, found->code ? arch_of_file(found->code, NULL)
								 : arch_of_host());
	if (saved->kind == IMAGE_PROGRAM)
		saved_probe_move(saved, found->path);
	return saved_probe_check(saved, error) ? g_steal_pointer(&saved) : NULL;
}

static bool check_build(const saved_probe *saved, const char *what, const char *build_id,
			const char *release, GError **error)
{
	if (!g_strcmp0(saved->build_id, build_id))
		return true;
	error_set(error, ERROR_REFUSED, "'%s' was resolved for another build of %s", saved->spec,
		  what);
	error_hint(error, "Resolved for: %s%s%s", saved->build_id, saved->release ? " " : "",
		   saved->release ? saved->release : "");
	error_hint(error, "Found here:   %s%s%s", build_id ? build_id : "no build ID",
		   release ? " " : "", release ? release : "");
	return error_hint(error, "Resolve it again with the debug info of this build.");
}

bool saved_probe_check_image(const saved_probe *saved, const image *found, GError **error)
{
	return check_build(saved, found->path, found->build_id, NULL, error);
}

/* A build ID outlasts tools that move code in the file, such as patchelf. */
bool saved_probe_place_in(const saved_probe *saved, const GPtrArray *defs, const char *program,
			  GError **error)
{
	g_autoptr(elf_file) code = elf_file_open(program, error);
	if (!code || !check_build(saved, elf_file_path(code), elf_file_build_id(code), NULL, error))
		return false;
	g_autoptr(symbol_table) symbols = symbol_table_read(code, NULL);
	for (guint i = 0; i < defs->len; i++) {
		probe_def *def = defs->pdata[i];
		g_free(def->place.path);
		def->place.path = g_strdup(program);
		def->place.file_changed = elf_file_changed(code);
		g_autofree char *fault =
			uprobe_place_fault(code, symbols, def->place.offset, def->is_return);
		if (!fault)
			continue;
		error_set(error, ERROR_REFUSED,
			  "'%s' does not fit %s, in spite of its build ID: offset 0x%" PRIx64 " %s",
			  saved->spec, elf_file_path(code), def->place.offset, fault);
		return error_hint(error, "Resolve it again with the debug info of this build.");
	}
	return true;
}

probe_plan *saved_probe_plan(const saved_probe *saved, const char *program, GError **error)
{
	if (!saved_probe_check(saved, error))
		return NULL;
	if (!saved->defs->len) {
		error_set(error, ERROR_UNSUPPORTED, "'%s' cannot be written as a definition",
			  saved->spec);
		error_hint(error, "kp trace --import shows it, with BPF.");
		return NULL;
	}
	g_autoptr(probe_plan) plan = probe_plan_new_empty();
	for (guint i = 0; i < saved->defs->len; i++) {
		probe_def *def = probe_def_copy(saved->defs->pdata[i]);
		if (def->kind == PROBE_USER && def->is_return)
			probe_plan_note(
				plan,
				"%s was saved as a uretprobe, which can crash a program that throws or "
				"switches stacks. Save or export it again, to probe the return instructions.",
				def->event);
		probe_plan_add(plan,
			       plan_site_new(def, def->is_return ? ROLE_RETURN : ROLE_INSIDE, 0));
	}
	for (guint i = 0; i < saved->warnings->len; i++)
		probe_plan_note(plan, "%s", (const char *)saved->warnings->pdata[i]);
	g_autoptr(GPtrArray) places = probe_plan_list_places(plan);
	if (saved->kind == IMAGE_PROGRAM && !saved_probe_place_in(saved, places, program, error))
		return NULL;
	return g_steal_pointer(&plan);
}

static bool check_running(const saved_probe *saved, GError **error)
{
	struct utsname names = { 0 };
	uname(&names);
	g_autofree char *build_id = running_kernel_build_id(saved->module);
	g_autofree char *what = saved->module ? g_strconcat("the module ", saved->module, NULL)
					      : g_strdup("the kernel");
	return check_build(saved, what, build_id, names.release, error);
}

/* A probe for a module that is not loaded lands in whichever one is loaded later. */
static bool check_absent_module(const saved_probe *saved, const struct search *search,
				const char *name, GError **error)
{
	g_autoptr(image) found = image_find_module(search, name ? name : saved->module, error);
	if (!found)
		return error_hint(
			error,
			"Load it, or name its file with -m, so that its build can be checked.");
	struct utsname names = { 0 };
	uname(&names);
	if (found->release && !g_str_equal(found->release, names.release))
		return error_set(error, ERROR_REFUSED, "%s is for kernel %s, and this is %s",
				 found->path, found->release, names.release);
	return check_build(saved, found->path, found->build_id, found->release, error);
}

bool saved_probe_locate(const saved_probe *saved, const struct search *search, const char *name,
			char **program, GError **error)
{
	const struct search here = { .target_pid = search->target_pid, .local_only = true };
	if (saved->kind == IMAGE_MODULE && !running_kernel_has_module(saved->module))
		return check_absent_module(saved, &here, name, error);
	if (saved->kind != IMAGE_PROGRAM)
		return check_running(saved, error);

	g_autoptr(image) found = image_find_program(&here, name ? name : saved->path, error);
	if (!found && !name)
		error_hint(error,
			   "If the program is somewhere else on this machine, name it with -x.");
	if (!found || !saved_probe_check_image(saved, found, error))
		return false;
	*program = g_strdup(found->open_path);
	return true;
}

#include "probe/saved/saved_probe.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "buildid-cache/root.h"
#include "elf/file_symbols.h"
#include "elf/running_kernel.h"
#include "elf/uprobe_place.h"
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

bool saved_probe_check(const saved_probe *saved, GError **error)
{
	const struct tracefs_features any_kernel = tracefs_features_all(NULL);
	if (!saved->defs->len)
		return error_set(error, ERROR_BAD_DATA, "'%s' has no definitions that kp can read",
				 saved->spec);
	for (guint i = 0; i < saved->defs->len; i++) {
		const probe_def *def = saved->defs->pdata[i];
		if ((def->kind == PROBE_USER) != (saved->kind == IMAGE_PROGRAM) ||
		    g_strcmp0(def->place.module, saved->module))
			return error_set(error, ERROR_BAD_DATA,
					 "'%s' has a definition for another target than its own",
					 saved->spec);
		if (!probe_def_check(def, &any_kernel, error))
			return false;
		if (def->kind == PROBE_KERNEL && names_raw_address(def)) {
			error_set(error, ERROR_UNSUPPORTED,
				  "'%s' uses a raw kernel address, which changes with each boot",
				  saved->spec);
			return error_hint(error, "Name a function or a symbol instead.");
		}
	}
	return true;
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
				   GError **error)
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
	g_ptr_array_extend_and_steal(saved->warnings, probe_plan_warnings(plan));
	probe_plan_append_defs(plan, saved->defs);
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

/* A build ID outlasts tools that move code in the file, such as patchelf. */
static bool check_places(const saved_probe *saved, elf_file *code, GError **error)
{
	if (!check_build(saved, elf_file_path(code), elf_file_build_id(code), NULL, error))
		return false;
	g_autoptr(symbol_table) symbols = symbol_table_read(code, NULL);
	for (guint i = 0; i < saved->defs->len; i++) {
		const probe_def *def = saved->defs->pdata[i];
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
	bool is_program = saved->kind == IMAGE_PROGRAM;
	g_autoptr(elf_file) code = is_program ? elf_file_open(program, error) : NULL;
	if (is_program && (!code || !check_places(saved, code, error)))
		return NULL;
	probe_plan *plan = probe_plan_new_empty();
	for (guint i = 0; i < saved->defs->len; i++) {
		probe_def *def = probe_def_copy(saved->defs->pdata[i]);
		if (def->kind == PROBE_USER) {
			g_free(def->place.path);
			def->place.path = g_strdup(program);
			def->place.file_changed = elf_file_changed(code);
		}
		if (def->kind == PROBE_USER && def->is_return)
			probe_plan_note(
				plan,
				"It was saved as a uretprobe, which can crash a program that throws or "
				"switches stacks. Save it again to probe the return instructions.");
		probe_plan_add(plan,
			       plan_site_new(def, def->is_return ? ROLE_RETURN : ROLE_INSIDE, 0));
	}
	for (guint i = 0; i < saved->warnings->len; i++)
		probe_plan_note(plan, "%s", (const char *)saved->warnings->pdata[i]);
	return plan;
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
	if (!found || !check_build(saved, found->path, found->build_id, NULL, error))
		return false;
	*program = g_strdup(found->open_path);
	return true;
}

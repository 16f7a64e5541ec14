/* Checks of what the kernel allows, understands and says about itself. */
#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "capture/temporary.h"
#include "elf/file_symbols.h"
#include "probe/resolve/btf.h"
#include "probe/resolve/target.h"
#include "selftest/suite.h"
#include "tracefs/events.h"

/* Adds the definitions, of which @second may be NULL, and removes them again. */
static bool add_and_remove(struct trial *trial, const char *first, const char *second,
			   GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	if (!fs)
		return false;
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	for (const char *const *line = (const char *[]){ first, second, NULL }; *line; line++) {
		probe_def *def = probe_def_parse(*line, error);
		if (!def)
			return false;
		g_ptr_array_add(defs, def);
		if (def->kind == PROBE_USER) {
			char *path = trial_path(trial, def->place.path);
			g_free(def->place.path);
			def->place.path = path;
		}
	}
	g_autoptr(GPtrArray) events = event_array_new();
	temporary_probes *probes = temporary_probes_new(fs);
	bool added = temporary_probes_add(probes, defs, events, error);
	bool removed = temporary_probes_end(probes, added ? error : NULL);
	return error_is(*error, ERROR_UNSUPPORTED) ? trial_skip(trial) : added && removed;
}

static bool check_tracefs(G_GNUC_UNUSED struct trial *trial, GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	g_autofree char *header = fs ? tracefs_header_page(fs, NULL, error) : NULL;
	if (!header)
		return trial_skip(trial);
	return strstr(header, "timestamp") ||
	       error_set(error, ERROR_BAD_DATA, "%s is no tracefs", tracefs_folder(fs));
}

static bool check_adding_kprobes(struct trial *trial, GError **error)
{
	return add_and_remove(trial, "p:test/kprobe vfs_write", NULL, error);
}

/* These uprobes are never enabled, so any offset will do. */
static bool check_adding_uprobes(struct trial *trial, GError **error)
{
	return add_and_remove(trial, "p:test/uprobe " SUBJECT ":0x100", NULL, error);
}

/* For checks whose need is found out by trying the thing itself. */
static bool pass(G_GNUC_UNUSED struct trial *trial, G_GNUC_UNUSED GError **error)
{
	return true;
}

const struct suite access_suite = {
	"tracefs and privileges",
	(const struct check[]){
		{ "tracefs is mounted and readable", NEED_TRACEFS, check_tracefs },
		{ "Adding kprobes", NEED_KPROBES, check_adding_kprobes },
		{ "Adding uprobes", NEED_UPROBES | NEED_SUBJECT, check_adding_uprobes },
		{ "Events of your own processes", NEED_EVENTS, pass },
		{ "Fields of events", NEED_FIELDS, pass },
		{ "Events of whole CPUs", NEED_CPU_EVENTS, pass },
		{ "Addresses of kernel symbols", NEED_ADDRESSES, pass },
		{ 0 },
	},
};

static bool check_values(struct trial *trial, GError **error)
{
	return add_and_remove(trial,
			      "p:test/values vfs_write a=$arg3:u64 b=\\7:s32 c=+0($arg1):x8[4]",
			      NULL, error);
}

static bool check_user_memory(struct trial *trial, GError **error)
{
	return add_and_remove(trial, "p:test/user vfs_write a=+0($arg2):ustring b=+u0($arg2):u8",
			      NULL, error);
}

static bool check_several_sites(struct trial *trial, GError **error)
{
	return add_and_remove(trial, "p:test/sites vfs_write", "p:test/sites vfs_read", error);
}

static bool check_semaphores(struct trial *trial, GError **error)
{
	return add_and_remove(trial, "p:test/semaphore " SUBJECT ":0x100(0x200)", NULL, error);
}

static bool check_lost_counts(struct trial *trial, GError **error)
{
	g_autoptr(owned_event) dummy = event_new("dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	dummy->attr.read_format = PERF_FORMAT_LOST;
	if (!trial_open_event(dummy, -1, 0, error))
		return false;
	if (dummy->attr.read_format & PERF_FORMAT_LOST)
		return true;
	error_set(error, ERROR_UNSUPPORTED,
		  "this kernel does not tell the last losses of a recording");
	error_hint(error, "Linux 6.0 and later do.");
	return trial_skip(trial);
}

const struct suite features_suite = {
	"Kernel features",
	(const struct check[]){
		{ "Numbered arguments, constants and arrays", NEED_KPROBES, check_values },
		{ "User memory from the kernel", NEED_KPROBES, check_user_memory },
		{ "Several sites in one event", NEED_KPROBES, check_several_sites },
		{ "Semaphores of markers", NEED_UPROBES | NEED_SUBJECT, check_semaphores },
		{ "Exact counts of lost samples", NEED_EVENTS, check_lost_counts },
		{ 0 },
	},
};

static image *find_vmlinux(struct trial *trial, GError **error)
{
	g_autoptr(image) kernel = image_find_kernel(&(struct search){ 0 }, error);
	if (kernel && image_need_debug(kernel, error))
		return g_steal_pointer(&kernel);
	trial_skip(trial);
	return NULL;
}

static bool expect_text(const char *text, const char *wanted, GError **error)
{
	return text && (strstr(text, wanted) ||
			error_set(error, ERROR_BAD_DATA, "'%s' is missing from: %s", wanted, text));
}

static bool check_kernel_dwarf(struct trial *trial, GError **error)
{
	g_autoptr(image) kernel = find_vmlinux(trial, error);
	g_autofree char *variables =
		kernel ? trial_kp(trial, error, "probe", "-V", "vfs_write", NULL) : NULL;
	return expect_text(variables, "struct file*", error);
}

static bool check_btf(struct trial *trial, GError **error)
{
	g_autoptr(kernel_btf) types = kernel_btf_open_running(NULL, NULL, error);
	if (!types)
		return error_is(*error, ERROR_NOT_FOUND) ? trial_skip(trial) : false;
	g_auto(prototype) function = { 0 };
	if (kernel_btf_function(types, "vfs_write", &function) != PROTOTYPE_FOUND ||
	    !function.parameters->len)
		return error_set(error, ERROR_BAD_DATA,
				 "the kernel's BTF does not describe vfs_write");
	g_autofree char *name =
		type_name(g_array_index(function.parameters, struct variable, 0).type);
	return expect_text(name, "struct file*", error);
}

static bool check_program_dwarf(struct trial *trial, GError **error)
{
	g_autofree char *variables =
		trial_kp(trial, error, OWN_CACHE, "probe", "-x", SUBJECT, "-V", "inner", NULL);
	return expect_text(variables, "struct item*", error);
}

const struct suite debug_info_suite = {
	"Debug info and BTF",
	(const struct check[]){
		{ "The kernel's debug info", 0, check_kernel_dwarf },
		{ "The kernel's BTF", 0, check_btf },
		{ "A program's debug info", NEED_SUBJECT, check_program_dwarf },
		{ 0 },
	},
};

static bool is_listed(const symbol_table *table, const char *name, uint64_t address)
{
	for (size_t i = symbol_table_seek(table, address);
	     i < symbol_table_count(table) && symbol_table_get(table, i)->address == address; i++)
		if (g_str_equal(symbol_name(table, symbol_table_get(table, i)), name))
			return true;
	return false;
}

/* kallsyms leaves some names out, so each that it has for code is looked up in vmlinux. */
static bool compare_symbols(const symbol_table *live, const symbol_table *file, GError **error)
{
	const struct symbol *start = symbol_table_find(live, "_stext");
	const struct symbol *end = symbol_table_find(live, "_etext");
	const struct symbol *linked = symbol_table_find(file, "_stext");
	if (!start || !end || !linked)
		return error_set(error, ERROR_BAD_DATA, "_stext or _etext is missing");
	size_t first = symbol_table_seek(live, start->address);
	size_t count = symbol_table_seek(live, end->address) - first, wrong = 0;
	const char *example = NULL;
	for (size_t i = first; i < first + count; i++) {
		const struct symbol *symbol = symbol_table_get(live, i);
		const char *name = symbol_name(live, symbol);
		if (!is_listed(file, name, symbol->address - start->address + linked->address)) {
			log_verbose("vmlinux does not have %s at %#" PRIx64, name, symbol->address);
			example = wrong++ ? example : name;
		}
	}
	log_verbose("Compared %zu symbols", count);
	if (count && !wrong)
		return true;
	error_set(error, ERROR_BAD_DATA, "%zu of %zu symbols are elsewhere in vmlinux, such as %s",
		  wrong, count, example ? example : "none");
	return error_hint(error, "Install the debug package of exactly this kernel.");
}

static bool check_kallsyms(struct trial *trial, GError **error)
{
	g_autoptr(image) kernel = find_vmlinux(trial, error);
	g_autoptr(kallsyms) live =
		kernel ? kallsyms_read(KALLSYMS_PATH, KALLSYMS_ADDRESSES, error) : NULL;
	if (!live)
		return false;
	g_autoptr(symbol_table) file = symbol_table_read(kernel->code, kernel->debug);
	return compare_symbols(kallsyms_table(live, NULL), file, error);
}

const struct suite kallsyms_suite = {
	"vmlinux matches kallsyms",
	(const struct check[]){ { NULL, NEED_ADDRESSES, check_kallsyms }, { 0 } },
};

#include "trace/why/roots.h"

#include "base/error.h"
#include "dwarf/read/die_type.h"
#include "perfdata/tracepoint.h"
#include "probe/resolve/resolve.h"
#include "trace/why/decider.h"
#include "tracefs/tracefs.h"

/* The kernel has other names for these. */
static const char *const renamed_syscalls[][2] = {
	{ "stat", "newstat" },	 { "lstat", "newlstat" }, { "fstat", "newfstat" },
	{ "uname", "newuname" }, { "umount2", "umount" }, { "sendfile", "sendfile64" },
};

static const char *cast_of(const struct trace_field *argument)
{
	static const char *const casts[][2] = {
		{ "^const char \\*$", "ustring" },
		{ "\\*", "x64" },
		{ "^(const )?(int|__s32|pid_t|clockid_t|timer_t|mqd_t|key_t|key_serial_t)$",
		  "s32" },
		{ "^(const )?(unsigned|unsigned int|u32|__u32|uid_t|gid_t|umode_t|enum .*)$",
		  "u32" },
		{ "^(long|off_t|loff_t)$", "s64" },
		{ "^(const )?size_t$", "u64" },
	};
	/* These bytes have a length, and no end of their own. */
	bool is_text = !g_regex_match_simple("buf|msg|val", argument->name, G_REGEX_RAW, 0);
	for (size_t i = !is_text; i < G_N_ELEMENTS(casts); i++)
		if (g_regex_match_simple(casts[i][0], argument->type, G_REGEX_RAW, 0))
			return casts[i][1];
	return "x64";
}

/* Its entry takes only the saved registers. The names and types are those of its tracepoint. */
static void append_syscall_arguments(GString *probe, const char *name)
{
	static const char *const registers[] = { "di", "si", "dx", "r10", "r8", "r9" };
	g_autoptr(tracefs) fs = tracefs_open(NULL);
	g_autofree char *file = g_strdup_printf("events/syscalls/sys_enter_%s/format", name);
	g_autofree char *text = fs ? tracefs_read(fs, file, NULL, NULL) : NULL;
	g_autoptr(tracepoint_set) formats = tracepoint_set_new();
	const struct tracepoint *format =
		text ? tracepoint_set_add(formats, "syscalls", text, NULL) : NULL;
	for (unsigned i = 0; format && i < G_N_ELEMENTS(registers) &&
			     format->common_count + 1 + i < format->field_count;
	     i++) {
		const struct trace_field *argument = &format->fields[format->common_count + 1 + i];
		g_string_append_printf(probe, " %s=regs->%s:%s", argument->name, registers[i],
				       cast_of(argument));
	}
}

static bool find_result_type(target *opened, const struct site *entry, struct type *result)
{
	if (entry->function.unit) {
		*result = die_type(&entry->function);
		return !site_is_assembly(entry);
	}
	const char *name = symbol_starting_at(opened->symbols, entry->address);
	g_auto(prototype) function = { 0 };
	if (!name || !target_btf(opened) ||
	    kernel_btf_function(target_btf(opened), name, &function) != PROTOTYPE_FOUND)
		return false;
	*result = function.result;
	return true;
}

static bool read_kind(struct root *asked, const struct site *entry, GError **error)
{
	struct type result;
	if (!find_result_type(asked->opened, entry, &result))
		return error_set(error, ERROR_UNSUPPORTED, "the type of what %s returns is unknown",
				 asked->name);
	struct type_info info;
	type_resolve(result, &info);
	bool is_number = info.kind == TYPE_INTEGER || info.kind == TYPE_ENUM;
	if (info.kind == TYPE_POINTER || info.is_boolean)
		asked->kind = info.is_boolean ? RESULT_BOOLEAN : RESULT_POINTER;
	else if (is_number && (info.size == sizeof(int32_t) || info.size == sizeof(int64_t)))
		asked->kind = info.size == sizeof(int32_t) ? RESULT_INT : RESULT_LONG;
	else {
		g_autofree char *name = type_name(result);
		error_set(error, ERROR_UNSUPPORTED, "%s returns %s, which cannot show a failure",
			  asked->name, name);
		return error_hint(
			error,
			"kp why follows a negative int or long, an error pointer, NULL and false.");
	}
	return true;
}

static bool find_function(struct root *asked, GError **error)
{
	g_autofree char *text = g_strconcat(asked->name, "%return", NULL);
	g_autoptr(probe_spec) spec = probe_spec_parse(text, NULL);
	if (!spec || spec->point.kind != POINT_FUNCTION || spec->argument_count || spec->event ||
	    spec->point.position != POSITION_RETURN || spec->point.pattern)
		return error_set(error, ERROR_USAGE,
				 "'%s' is not the name of one system call or function",
				 asked->name);
	g_autoptr(GArray) sites =
		resolve_point(asked->opened, &spec->point, &(struct resolve_options){ 0 }, error);
	const struct site *body = NULL;
	for (guint i = 0; sites && i < sites->len; i++) {
		const struct site *entry = &g_array_index(sites, struct site, i);
		asked->has_copies |= site_is_inlined(entry);
		if (!site_is_inlined(entry)) {
			body = entry;
			g_array_append_val(asked->entries, entry->address);
		}
	}
	if (sites && !body) {
		error_set(error, ERROR_NOT_FOUND, "%s exists only as inlined code", asked->name);
		return error_hint(error,
				  "Name a function that calls it. kp why looks into inlined code.");
	}
	asked->probe = g_strconcat(text, " $params " RESULT_FIELD "=$retval", NULL);
	return body && read_kind(asked, body, error);
}

static bool find_syscall(struct root *asked)
{
	const char *name = asked->name;
	for (size_t i = 0; i < G_N_ELEMENTS(renamed_syscalls); i++)
		name = g_str_equal(name, renamed_syscalls[i][0]) ? renamed_syscalls[i][1] : name;
	GString *probe = g_string_new(SYSCALL_PREFIX);
	const struct symbol *entry =
		symbol_table_find(asked->opened->symbols, g_string_append(probe, name)->str);
	if (entry) {
		g_array_append_val(asked->entries, entry->address);
		append_syscall_arguments(g_string_append(probe, "%return"), name);
		g_string_append(probe, " " RESULT_FIELD "=$retval");
	}
	asked->probe = g_string_free(probe, !entry);
	return asked->is_syscall = entry;
}

struct root *root_new(target *opened, const char *name, GError **error)
{
	struct root *asked = g_new(struct root, 1);
	*asked = (struct root){ g_strdup(name), .kind = RESULT_LONG, opened,
				g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	if ((opened->image->kind == IMAGE_KERNEL && find_syscall(asked)) ||
	    find_function(asked, error))
		return asked;
	root_free(asked);
	return NULL;
}

void root_free(struct root *asked)
{
	g_free(asked->name);
	g_free(asked->probe);
	g_array_unref(asked->entries);
	g_free(asked);
}

const char *syscall_name(target *kernel, uint64_t number)
{
	const struct symbol *table = symbol_table_find(kernel->symbols, "sys_call_table");
	if (!table || !kernel->image->code || number >= table->size / sizeof(uint64_t))
		return NULL;
	struct reader reader = reader_start(elf_file_bytes_at(kernel->image->code, table->address),
					    number * sizeof(uint64_t));
	uint64_t address = reader_uint(&reader, sizeof(uint64_t));
	for (size_t i = symbol_table_seek(kernel->symbols, address);
	     i < symbol_table_count(kernel->symbols) &&
	     symbol_table_get(kernel->symbols, i)->address == address;
	     i++) {
		const char *name =
			symbol_name(kernel->symbols, symbol_table_get(kernel->symbols, i));
		if (g_str_has_prefix(name, SYSCALL_PREFIX))
			return name + strlen(SYSCALL_PREFIX);
	}
	return NULL;
}

bool root_has_failed(const struct root *asked, uint64_t raw, int64_t *number)
{
	if (asked->kind == RESULT_BOOLEAN)
		return !(*number = (uint8_t)raw);
	*number = asked->kind == RESULT_INT ? (int32_t)raw : (int64_t)raw;
	return (*number < 0 && *number >= -MAX_ERRNO) || (asked->kind == RESULT_POINTER && !raw);
}

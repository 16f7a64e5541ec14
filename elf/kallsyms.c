#include "elf/kallsyms.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"

struct line {
	uint64_t address;
	char type;
	char *name;
	char *module; /* NULL for the kernel. */
};

/* The symbols of the kernel or of one module. */
struct owner {
	symbol_builder *builder;
	symbol_table *table;
};

struct kallsyms {
	struct owner kernel;
	GHashTable *owners; /* By module name. */
	GPtrArray *modules;
	bool has_addresses;
};

/* Cuts "ADDRESS TYPE NAME\t[MODULE]\n" up in place. */
static bool line_parse(char *text, struct line *line)
{
	char *at = text;
	line->address = 0;
	for (; g_ascii_isxdigit(*at); at++)
		line->address = line->address << 4 | (uint64_t)((*at & 0xf) + (*at > '9' ? 9 : 0));
	if (at == text || at[0] != ' ' || !at[1] || at[2] != ' ')
		return false;

	line->type = at[1];
	line->name = at + 3;
	char *end = line->name + strcspn(line->name, "\t \r\n");
	char *bracket = strchr(end, '[');
	*end = 0;
	line->module = bracket ? bracket + 1 : NULL;
	if (bracket)
		bracket[strcspn(bracket, "]\r\n")] = 0;
	return *line->name;
}

struct source {
	FILE *stream;
	char *text;
	size_t capacity;
	unsigned number;
};

static void source_close(struct source *source)
{
	if (source->stream)
		(void)fclose(source->stream);
	free(source->text);
}

typedef struct source source;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source, source_close)

static bool source_open(source *in, const char *path, GError **error)
{
	in->stream = fopen(path, "re");
	if (!in->stream)
		return error_set_errno(error, errno, "cannot read %s", path);
	return true;
}

/* Skips what is not a symbol. */
static bool source_next(source *in, struct line *line)
{
	while (getline(&in->text, &in->capacity, in->stream) > 0) {
		bool has_mark = !in->number++ && g_str_has_prefix(in->text, "\xef\xbb\xbf");
		if (line_parse(in->text + (has_mark ? 3 : 0), line))
			return true;
	}
	return false;
}

static bool fail_hidden(const char *path, GError **error)
{
	error_set(error, ERROR_PERMISSION, "%s shows every kernel address as zero", path);
	if (!g_str_equal(path, KALLSYMS_PATH))
		return error_hint(error, "Copy %s again as root.", KALLSYMS_PATH);

	g_autofree char *restriction = NULL;
	if (g_file_get_contents("/proc/sys/kernel/kptr_restrict", &restriction, NULL, NULL) &&
	    *restriction == '2')
		return error_hint(error, "They are hidden from root too. Run: "
					 "sysctl kernel.kptr_restrict=1");
	return error_hint(error, "Run as root or with CAP_SYSLOG, or run: "
				 "sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

static struct symbol line_symbol(const struct line *line)
{
	char type = g_ascii_tolower(line->type);
	enum symbol_binding binding = type == line->type ? SYMBOL_LOCAL : SYMBOL_GLOBAL;
	return (struct symbol){
		.address = line->address,
		.kind = type == 't' || type == 'w' ? SYMBOL_FUNCTION : SYMBOL_VARIABLE,
		.binding = type == 'w' || type == 'v' ? SYMBOL_WEAK : binding,
	};
}

/*
 * Some kernels list all of their data with the letter for text. @is_past_text says whether the
 * lines so far have left the kernel's code and its init code behind.
 */
static void correct_type(struct line *line, bool *is_past_text)
{
	if (line->module || (*line->name != '_' && !*is_past_text))
		return;
	if (g_str_equal(line->name, "_sinittext"))
		*is_past_text = false;
	if (*is_past_text && g_ascii_tolower(line->type) == 't')
		line->type = line->type == 't' ? 'd' : 'D';
	if (g_str_equal(line->name, "_etext") || g_str_equal(line->name, "_einittext"))
		*is_past_text = true;
}

static symbol_table *owner_table(struct owner *owner)
{
	if (owner->builder)
		owner->table = symbol_builder_finish(g_steal_pointer(&owner->builder));
	return owner->table;
}

static void owner_free(void *owner)
{
	symbol_table_free(owner_table(owner));
	g_free(owner);
}

static struct owner *owner_of(kallsyms *symbols, const char *module)
{
	if (!module)
		return &symbols->kernel;
	struct owner *owner = g_hash_table_lookup(symbols->owners, module);
	if (!owner) {
		char *name = g_strdup(module);
		owner = g_new0(struct owner, 1);
		owner->builder = symbol_builder_new();
		g_ptr_array_add(symbols->modules, name);
		g_hash_table_insert(symbols->owners, name, owner);
	}
	return owner;
}

/* Per-CPU variables come first and may really be at zero; code never is. */
static bool line_is_hidden(const struct line *line)
{
	return !line->address && g_ascii_tolower(line->type) == 't';
}

static kallsyms *kallsyms_new(void)
{
	kallsyms *symbols = g_new0(kallsyms, 1);
	symbols->kernel.builder = symbol_builder_new();
	symbols->owners = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, owner_free);
	symbols->modules = g_ptr_array_new_with_free_func(g_free);
	return symbols;
}

kallsyms *kallsyms_read(const char *path, enum kallsyms_need need, GError **error)
{
	g_auto(source) in = { 0 };
	if (!source_open(&in, path, error))
		return NULL;

	g_autoptr(kallsyms) symbols = kallsyms_new();
	bool is_empty = true, is_past_text = false;
	for (struct line line; source_next(&in, &line); is_empty = false) {
		symbols->has_addresses |= line.address != 0;
		if (!symbols->has_addresses && line_is_hidden(&line)) {
			if (need == KALLSYMS_ADDRESSES) {
				fail_hidden(path, error);
				return NULL;
			}
			line.address = in.number;
		}
		correct_type(&line, &is_past_text);
		symbol_builder_add(owner_of(symbols, line.module)->builder, line.name,
				   line_symbol(&line));
	}
	if (ferror(in.stream))
		error_set_errno(error, errno, "cannot read %s", path);
	else if (is_empty)
		error_set(error, ERROR_BAD_DATA, "%s is not a list of kernel symbols", path);
	else
		return g_steal_pointer(&symbols);
	return NULL;
}

void kallsyms_free(kallsyms *symbols)
{
	if (!symbols)
		return;
	symbol_table_free(owner_table(&symbols->kernel));
	g_hash_table_unref(symbols->owners);
	g_ptr_array_unref(symbols->modules);
	g_free(symbols);
}

bool kallsyms_has_addresses(const kallsyms *symbols)
{
	return symbols->has_addresses;
}

const GPtrArray *kallsyms_modules(const kallsyms *symbols)
{
	return symbols->modules;
}

symbol_table *kallsyms_table(kallsyms *symbols, const char *module)
{
	struct owner *owner =
		module ? g_hash_table_lookup(symbols->owners, module) : &symbols->kernel;
	return owner ? owner_table(owner) : NULL;
}

bool kallsyms_find(const char *path, const char *name, uint64_t *address, GError **error)
{
	g_auto(source) in = { 0 };
	if (!source_open(&in, path, error))
		return false;
	for (struct line line; source_next(&in, &line);) {
		if (line_is_hidden(&line))
			return fail_hidden(path, error);
		if (!line.module && g_str_equal(line.name, name)) {
			*address = line.address;
			return true;
		}
	}
	return error_set(error, ERROR_NOT_FOUND, "%s has no symbol %s", path, name);
}

const char *kallsyms_find_start(const char *path, uint64_t *address, GError **error)
{
	if (kallsyms_find(path, "_text", address, NULL))
		return "_text";
	return kallsyms_find(path, "_stext", address, error) ? "_stext" : NULL;
}

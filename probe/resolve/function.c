#include "probe/resolve/function.h"
#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"
#include "base/similar.h"
#include "base/text.h"
#include "dwarf/index/index.h"
#include "dwarf/sites/entry_sites.h"
#include "elf/demangle.h"
#include "elf/dynamic.h"
#include "elf/ifunc.h"
#include "elf/qualified_name.h"
#include "probe/resolve/go_entries.h"
#include "probe/resolve/go_name.h"
#include "probe/resolve/missing_debug.h"
#include "probe/spec/spec.h"

static bool is_code(const struct symbol *symbol)
{
	return symbol->kind != SYMBOL_VARIABLE;
}

/* Scopes, overloads and instances of a C++ or Rust name, as the symbol table has them. */
static void add_demangled(const symbol_table *symbols, const char *name, GPtrArray *found)
{
	g_autofree char *key = qualified_name_key(name);
	g_autoptr(qualified_name) wanted = qualified_name_parse(name);
	struct demangle_sieve sieve = demangle_sieve_for(key, qualified_name_scope(wanted));
	for (size_t i = 0; i < symbol_table_count(symbols); i++) {
		const struct symbol *symbol = symbol_table_get(symbols, i);
		const char *mangled = symbol_name(symbols, symbol);
		if (!is_code(symbol) || !demangle_sieve_passes(sieve, mangled))
			continue;
		g_autofree char *signature = demangle(mangled, DEMANGLE_SIGNATURE);
		if (signature && qualified_name_matches(wanted, signature) &&
		    (!symbol_is_piece(symbols, mangled) || strstr(name, "[clone")))
			g_ptr_array_add(found, (void *)symbol);
	}
}

static void add_matching(const symbol_table *symbols, const char *pattern, GPtrArray *found)
{
	for (size_t i = 0; i < symbol_table_count(symbols); i++) {
		const struct symbol *symbol = symbol_table_get(symbols, i);
		const char *name = symbol_name(symbols, symbol);
		if (!is_code(symbol) || symbol->kind == SYMBOL_LABEL ||
		    symbol_is_piece(symbols, name) || symbol_is_preamble(symbols, name))
			continue;
		g_autofree char *demangled = demangle(name, DEMANGLE_NAME);
		if (glob_match(pattern, name) || (demangled && glob_match(pattern, demangled)))
			g_ptr_array_add(found, (void *)symbol);
	}
}

/* Without DWARF, only their symbols' names tell what a function's clones are. */
static void add_clones(const symbol_table *symbols, const char *name, GPtrArray *found)
{
	g_autofree char *prefix = g_strconcat(name, ".", NULL);
	size_t length = strlen(prefix);
	for (size_t i = 0; i < symbol_table_count(symbols); i++) {
		const struct symbol *symbol = symbol_table_get(symbols, i);
		const char *clone = symbol_name(symbols, symbol);
		if (is_code(symbol) && !strncmp(clone, prefix, length) &&
		    !symbol_is_piece(symbols, clone) && g_ascii_isdigit(clone[strlen(clone) - 1]) &&
		    strchr(clone + length, '.'))
			g_ptr_array_add(found, (void *)symbol);
	}
}

/* The symbol that NAME@VERSION means, however the @ was typed; or NULL. */
static const struct symbol *find_version(const target *opened, const struct function_query *query)
{
	const char *mark = strrchr(query->name, '@');
	const char *version = mark ? mark + 1 : query->file;
	g_autofree char *name = g_strndup(query->name, strcspn(query->name, "@"));
	uint64_t address;
	if (!version || !target_is_program(opened) ||
	    !dynamic_find_version(opened->image->code, name, version, &address))
		return NULL;
	const struct symbol *symbol = symbol_table_at(opened->symbols, address);
	return symbol && is_code(symbol) ? symbol : NULL;
}

/* Sets *@is_known if the search of the DWARF has looked at these symbols too. */
static GPtrArray *find_symbols(const target *opened, const struct function_query *query,
			       bool *is_known)
{
	GPtrArray *found = symbol_table_named(opened->symbols, query->name);
	for (guint i = found->len; i--;)
		if (!is_code(found->pdata[i]))
			g_ptr_array_remove_index(found, i);
	if (!opened->debug && !strstr(query->name, "::"))
		add_clones(opened->symbols, query->name, found);
	*is_known = true;
	if (target_is_program(opened) && !found->len) {
		add_demangled(opened->symbols, query->name, found);
		*is_known = !found->len;
	}
	if (!found->len && query->pattern)
		add_matching(opened->symbols, query->pattern, found);
	return found;
}

static void add_entry(const target *opened, uint64_t address, GArray *sites)
{
	struct site site = site_at_address(opened->debug, address);
	if (!site.function.unit && !target_starts_fragment(opened, address))
		site.kind = SITE_ENTRY;
	g_array_append_val(sites, site);
}

/* Callers of an indirect function never reach its resolver, only what that picked. */
static bool add_implementations(const target *opened, const struct symbol *resolver, GArray *sites,
				GError **error)
{
	g_autoptr(GArray) addresses =
		ifunc_implementations(opened->image->code, opened->symbols, resolver, error);
	if (!addresses)
		return false;
	for (guint i = sites->len; i--;)
		if (g_array_index(sites, struct site, i).address == resolver->address)
			g_array_remove_index(sites, i);
	for (guint i = 0; i < addresses->len; i++)
		add_entry(opened, g_array_index(addresses, uint64_t, i), sites);
	return true;
}

/* Whether it is a deleting destructor that the search of the DWARF has taken or left. */
static bool is_settled(const target *opened, const struct symbol *symbol, const GArray *instances)
{
	if (!instances || !g_str_has_suffix(symbol_name(opened->symbols, symbol), "D0Ev"))
		return false;
	for (guint i = 0; i < instances->len; i++)
		if (g_array_index(instances, struct site, i).address == symbol->address)
			return true;
	return false;
}

static bool add_symbols(const target *opened, const struct function_query *query,
			const GArray *instances, GArray *sites, GError **error)
{
	bool is_known;
	g_autoptr(GPtrArray) symbols = find_symbols(opened, query, &is_known);
	is_known &= sites->len > 0;
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = symbols->pdata[i];
		struct die function;
		if (symbol->kind != SYMBOL_IFUNC && !is_settled(opened, symbol, instances) &&
		    (!is_known ||
		     !debug_info_function_at(opened->debug, symbol->address, &function)))
			add_entry(opened, symbol->address, sites);
	}
	/* These go last, as a resolver may also match under a name of its own. */
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = symbols->pdata[i];
		if (symbol->kind == SYMBOL_IFUNC &&
		    !add_implementations(opened, symbol, sites, query->pattern ? NULL : error) &&
		    !query->pattern)
			return false;
	}
	return true;
}

static void hint_module(target *opened, const char *name, GError **error)
{
	kallsyms *running =
		opened->image->running && !opened->image->module ? target_kallsyms(opened) : NULL;
	const GPtrArray *modules = running ? kallsyms_modules(running) : NULL;
	for (guint i = 0; modules && i < modules->len; i++)
		if (symbol_table_find(kallsyms_table(running, modules->pdata[i]), name))
			error_hint(error, "It is in a module. Add: -m %s",
				   (const char *)modules->pdata[i]);
}

static bool has_function(const target *opened, const char *name)
{
	return symbol_table_find(opened->symbols, name) ||
	       (opened->debug && index_find(debug_info_index(opened->debug), name).count);
}

static void hint_names(const target *opened, const char *name, GError **error)
{
	/* Since Linux 6.10, kmalloc() and its like are macros. */
	g_autofree char *allocator = g_strconcat(name, "_noprof", NULL);
	if (has_function(opened, allocator)) {
		error_hint(error, "Did you mean %s?", allocator);
		return;
	}
	g_autofree char *key = qualified_name_key(name);
	if (!g_str_equal(key, name) && has_function(opened, key)) {
		error_hint(error, "Did you mean %s?", key);
		return;
	}
	struct similar similar = similar_start(opened->debug ? key : name);
	const struct debug_index *index = opened->debug ? debug_info_index(opened->debug) : NULL;
	for (uint32_t i = 0; index && i < index_name_count(index); i++)
		if (similar_is_near(&similar, index_name(index, i)) &&
		    index_names_function(index, i))
			similar_offer(&similar, index_name(index, i));
	for (size_t i = 0; !index && i < symbol_table_count(opened->symbols); i++)
		if (is_code(symbol_table_get(opened->symbols, i)))
			similar_offer(&similar, symbol_name(opened->symbols,
							    symbol_table_get(opened->symbols, i)));
	similar_hint(&similar, "", error);
}

/* What people know the kernel's code by, and what kp needs in its place. */
static bool hint_kernel_habit(const target *opened, const char *name, GError **error)
{
	enum {
		ADDRESS_DIGITS = 16
	};
	g_autofree char *call = g_str_has_prefix(name, "sys_")
					? g_strconcat("__syscall_meta_", name + strlen("sys"), NULL)
					: NULL;
	if (call && symbol_table_find(opened->symbols, call))
		return !error_hint(
			error,
			"For a system call, the event syscalls:sys_enter%s has the arguments. Its entry is __*_%s.",
			name + strlen("sys"), name);
	if (strspn(name, "0123456789abcdef") == ADDRESS_DIGITS)
		return !error_hint(error, "Write an address as 0x%s.", name);
	return false;
}

/* The functions that have the last name of @name, in other scopes or with other parameters. */
static void hint_overloads(const target *opened, const char *name, GError **error)
{
	enum {
		OVERLOADS_SHOWN_MOST = 6
	};
	g_autofree char *key = qualified_name_key(name);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	if (!g_str_equal(key, name))
		add_demangled(opened->symbols, key, found);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < found->len; i++)
		g_ptr_array_add(names, demangle(symbol_name(opened->symbols, found->pdata[i]),
						DEMANGLE_SIGNATURE));
	g_autofree char *list = text_list(names, OVERLOADS_SHOWN_MOST);
	if (names->len)
		error_hint(error, "Of that name, it has: %s", list);
	else
		hint_names(opened, name, error);
}

static void hint_files(const target *opened, const struct function_query *query, GError **error)
{
	struct function_query anywhere = { query->name, query->pattern };
	g_autoptr(GArray) instances = instances_find(opened->debug, &anywhere);
	const char *path =
		instances->len ? g_array_index(instances, struct site, 0).position.path : NULL;
	if (path)
		error_hint(error, "There is one in %s.", path);
}

static void refuse_missing(target *opened, const struct function_query *query, GError **error)
{
	if (!error)
		return;
	g_autofree char *where = target_describe(opened);
	error_set(error, ERROR_NOT_FOUND, "%s has no function %s'%s'%s%s", where,
		  query->pattern ? "that matches " : "", query->name, query->file ? " in " : "",
		  query->file ? query->file : "");
	const struct symbol *symbol = symbol_table_find(opened->symbols, query->name);
	if (query->file)
		hint_files(opened, query, error);
	else if (symbol)
		error_hint(error,
			   "That is a variable. Name it after a function, to read it there.");
	else if (name_is_source_file(query->name))
		error_hint(error, "A file needs a line: %s:LINE", query->name);
	else if (!query->pattern && !hint_kernel_habit(opened, query->name, error))
		hint_overloads(opened, query->name, error);
	hint_module(opened, query->name, error);
	resolve_hint_damage(opened, error);
	g_autoptr(GError) missing = NULL;
	if (!image_need_debug(opened->image, &missing)) {
		g_auto(GStrv) lines = g_strsplit(missing->message, "\n  ", -1);
		error_hint(error, "kp sees only the functions that have a symbol, as %s.",
			   lines[0]);
		for (guint i = 1; lines[i]; i++)
			error_hint(error, "%s", lines[i]);
	}
	static const char *const elsewhere[] = {
		[IMAGE_KERNEL] = " For those of a module, add -m NAME.",
		[IMAGE_MODULE] = " For the kernel's own, leave out -m.",
		[IMAGE_PROGRAM] = "",
	};
	error_hint(error, "To list the functions, use kp probe -F 'PATTERN'.%s",
		   elsewhere[opened->image->kind]);
}

static GArray *resolve_symbol(const target *opened, const struct symbol *symbol, GError **error)
{
	g_autoptr(GArray) sites = site_array_new();
	if (symbol->kind != SYMBOL_IFUNC)
		add_entry(opened, symbol->address, sites);
	else if (!add_implementations(opened, symbol, sites, error))
		return NULL;
	return g_steal_pointer(&sites);
}

/* A symbol has no file, but the debug info of its function has. */
static void keep_declared_in(const char *file, GArray *sites)
{
	for (guint i = sites->len; i--;) {
		const char *path = g_array_index(sites, struct site, i).position.path;
		if (!path || !path_matches(path, file))
			g_array_remove_index(sites, i);
	}
}

static bool add_function(const target *opened, const struct function_query *query, GArray *all,
			 GError **error)
{
	g_autoptr(GArray) instances = opened->debug ? instances_find(opened->debug, query) : NULL;
	g_autoptr(GArray) sites =
		instances ? entry_sites_find(opened->debug, instances) : site_array_new();
	if (!query->file || !sites->len) {
		if (!add_symbols(opened, query, instances, sites, error))
			return false;
		if (query->file)
			keep_declared_in(query->file, sites);
	}
	go_drop_wrappers(opened, sites);
	g_array_append_vals(all, sites->data, sites->len);
	return true;
}

GArray *resolve_function(target *opened, const struct function_query *query, GError **error)
{
	const struct symbol *versioned = find_version(opened, query);
	if (versioned)
		return resolve_symbol(opened, versioned, error);
	if (query->file && !resolve_need_debug(opened, "@FILE", error))
		return NULL;
	g_autoptr(GArray) sites = site_array_new();
	if (!add_function(opened, query, sites, error))
		return NULL;
	g_autoptr(GPtrArray) longer =
		sites->len || query->pattern ? NULL : go_names_find(opened, query->name);
	for (guint i = 0; longer && i < longer->len; i++)
		if (!add_function(opened,
				  &(struct function_query){ longer->pdata[i], .file = query->file },
				  sites, error))
			return NULL;
	go_add_inlining_wrappers(opened, query, longer != NULL, sites);
	site_array_sort(sites);
	if (sites->len)
		return g_steal_pointer(&sites);
	if (!go_refuse_wrapper(opened, query->name, error))
		refuse_missing(opened, query, error);
	return NULL;
}

GArray *resolve_instances(target *opened, const struct function_query *query, GError **error)
{
	if (!resolve_need_debug(opened, "a source line", error))
		return NULL;
	g_autoptr(GArray) instances = instances_find(opened->debug, query);
	go_drop_wrappers(opened, instances);
	if (instances->len)
		return g_steal_pointer(&instances);
	g_autoptr(GArray) sites = resolve_function(opened, query, error);
	for (guint i = 0; sites && i < sites->len; i++)
		if (g_array_index(sites, struct site, i).frame.unit)
			g_array_append_val(instances, g_array_index(sites, struct site, i));
	go_drop_wrappers(opened, instances);
	if (instances->len)
		return g_steal_pointer(&instances);
	if (sites) {
		error_set(error, ERROR_NOT_FOUND, "the debug info does not describe '%s'",
			  query->name);
		error_hint(error, "It may be written in assembly. Probe its entry, or an offset.");
		resolve_hint_damage(opened, error);
	}
	return NULL;
}

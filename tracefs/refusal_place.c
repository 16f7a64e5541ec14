/*
 * The kernel gives one EINVAL for many kinds of place that it will not probe. This tells them apart
 * from what a running kernel shows, so it needs no vmlinux. It runs only after a refusal.
 */
#include "tracefs/refusal_place.h"

#include <string.h>

#define BLACKLIST "/sys/kernel/debug/kprobes/blacklist"

struct symbol {
	uint64_t address; /* 0 if kptr_restrict hides it. */
	const char *name;
	const char *module;
};

struct symbols {
	char *text;
	GArray *all;
};

static void symbols_clear(struct symbols *symbols)
{
	g_free(symbols->text);
	g_array_unref(symbols->all);
}

typedef struct symbols symbols;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(symbols, symbols_clear)

/* A line is "ADDRESS TYPE NAME", then a tab and "[MODULE]" for a module's symbol. */
static struct symbols symbols_read(void)
{
	struct symbols table = { .all = g_array_new(FALSE, FALSE, sizeof(struct symbol)) };
	if (!g_file_get_contents("/proc/kallsyms", &table.text, NULL, NULL))
		return table;
	char *rest = table.text;
	for (char *line; (line = strsep(&rest, "\n"));) {
		struct symbol symbol = { .address =
						 g_ascii_strtoull(strsep(&line, " "), NULL, 16) };
		strsep(&line, " ");
		symbol.name = strsep(&line, "\t");
		strsep(&line, "[");
		symbol.module = strsep(&line, "]");
		if (symbol.name)
			g_array_append_val(table.all, symbol);
	}
	return table;
}

/* How many symbols have @name, in @module if that is not NULL; and the first one's address. */
static guint symbols_find(const struct symbols *table, const char *module, const char *name,
			  uint64_t *address)
{
	guint count = 0;
	*address = 0;
	for (guint i = 0; i < table->all->len; i++) {
		const struct symbol *symbol = &g_array_index(table->all, struct symbol, i);
		if (g_str_equal(symbol->name, name) &&
		    (!module || !g_strcmp0(symbol->module, module)) && !count++)
			*address = symbol->address;
	}
	return count;
}

static const struct symbol *symbols_at(const struct symbols *table, uint64_t address)
{
	const struct symbol *best = NULL;
	for (guint i = 0; i < table->all->len; i++) {
		const struct symbol *symbol = &g_array_index(table->all, struct symbol, i);
		if (symbol->address && symbol->address <= address &&
		    (!best || symbol->address > best->address))
			best = symbol;
	}
	return best;
}

static bool is_between(const struct symbols *table, const char *first, const char *last,
		       uint64_t address)
{
	uint64_t start;
	uint64_t end;
	return symbols_find(table, NULL, first, &start) && symbols_find(table, NULL, last, &end) &&
	       start <= address && address < end;
}

bool refusal_symbol_is_missing(const char *symbol)
{
	g_auto(symbols) table = symbols_read();
	uint64_t address;
	return table.all->len && !symbols_find(&table, NULL, symbol, &address);
}

/* Whether @name is a word of @list, not counting a "[MODULE]". */
static bool list_names(const char *list, const char *name)
{
	size_t length = strlen(name);
	for (const char *at = list; length && (at = strstr(at, name)); at++)
		if ((at == list || g_ascii_isspace(at[-1])) && g_ascii_isspace(at[length]))
			return true;
	return false;
}

static bool is_untraceable(const tracefs *fs, const char *function)
{
	g_autofree char *list = tracefs_read(fs, "available_filter_functions", NULL, NULL);
	/* f.cold passes if f does. */
	g_autofree char *stem = g_strndup(function, strcspn(function, "."));
	return list && *list && !list_names(list, function) && !list_names(list, stem);
}

static void find(struct place_finding *finding, const char *reason, const char *hint)
{
	finding->reason = reason;
	finding->hint = hint;
}

static void examine_function(const tracefs *fs, const struct symbols *table, uint64_t address,
			     struct place_finding *finding)
{
	static const char elsewhere[] = "Probe a function that calls it, or one that it calls.";
	const char *function = finding->function;
	g_autofree char *blacklist = NULL;
	g_file_get_contents(BLACKLIST, &blacklist, NULL, NULL);
	if (is_between(table, "_sinittext", "_einittext", address))
		find(finding, "is init code, which was freed after boot",
		     "To probe it during boot, see kp probe -D --bootconfig.");
	else if (is_between(table, "__start_rodata", "_end", address))
		find(finding, "is data, not code",
		     "A probe goes on a function, and can read data.");
	else if (g_str_has_prefix(function, "__pfx_") || g_str_has_prefix(function, "__cfi_"))
		find(finding, "is padding before a function", "Probe the function itself.");
	else if (is_between(table, "__noinstr_text_start", "__noinstr_text_end", address) ||
		 is_between(table, "__entry_text_start", "__entry_text_end", address))
		find(finding, "is entry or noinstr code, which is on the kprobe blacklist",
		     elsewhere);
	else if (blacklist && list_names(blacklist, function))
		find(finding, "is on the kprobe blacklist (" BLACKLIST ")", elsewhere);
	else if (is_untraceable(fs, function))
		find(finding, "is not traceable: it is not in available_filter_functions",
		     "Such functions need CONFIG_KPROBE_EVENTS_ON_NOTRACE. Probe a caller instead.");
	else if (blacklist)
		find(finding, NULL,
		     "The instruction may be a jump label, a static call or a BUG or WARN. Try the "
		     "line before or after.");
	else
		find(finding, NULL,
		     "It may be on the kprobe blacklist (mount debugfs to see " BLACKLIST
		     "), or be a jump label, a static call or a BUG or WARN.");
}

static void examine_name(guint count, const struct probe_place *place,
			 struct place_finding *finding)
{
	if (count)
		find(finding, "is the name of several kernel symbols",
		     "With the kernel's debug info, kp probes each of them; FUNC@FILE picks one.");
	else if (place->module)
		find(finding, "is not among the symbols of the loaded module",
		     "Init functions are freed after loading. To probe one, add the probe while the "
		     "module is not loaded.");
	else
		find(finding, "is not a symbol of the running kernel",
		     "It may be inlined, or in a module that is not loaded (-m MODULE).");
}

struct place_finding refusal_examine_place(const tracefs *fs, const struct probe_place *place)
{
	struct place_finding finding = { .function = g_strdup(place->symbol),
					 .offset = place->offset };
	g_auto(symbols) table = symbols_read();
	uint64_t base = 0;
	guint count = place->symbol ? symbols_find(&table, place->module, place->symbol, &base) : 1;
	if (count != 1) {
		if (table.all->len)
			examine_name(count, place, &finding);
		return finding;
	}
	uint64_t address = base || !place->symbol ? base + place->offset : 0;
	const struct symbol *holder = symbols_at(&table, address);
	if (holder && holder->address != base) {
		g_free(finding.function);
		finding.function = g_strdup(holder->name);
		finding.offset = address - holder->address;
	}
	/* With hidden addresses, the function at _text+OFFSET stays unknown. */
	if (finding.function && (holder || !place->offset))
		examine_function(fs, &table, address, &finding);
	return finding;
}

#include "tracefs/definition.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

enum {
	/* The kernel's isspace() is Latin-1, so it splits on this byte even inside UTF-8. */
	NO_BREAK_SPACE = 0xa0
};

/* The length of the character at @at if the kernel and a terminal both take it as text, or 0. */
static size_t plain_length(const char *at)
{
	if (g_ascii_isgraph(*at))
		return *at != '#' && *at != ';';
	gunichar character = g_utf8_get_char_validated(at, -1);
	if (!g_unichar_validate(character) || !g_unichar_isgraph(character))
		return 0;
	size_t length = (size_t)(g_utf8_next_char(at) - at);
	return memchr(at, NO_BREAK_SPACE, length) ? 0 : length;
}

/* In a fetch a backslash starts an immediate; anywhere else it would start an escape. */
static void append_escaped(GString *out, const char *text, bool is_fetch)
{
	for (const char *at = text ? text : ""; *at;) {
		size_t length = *at == '\\' && !is_fetch ? 0 : plain_length(at);
		if (length)
			g_string_append_len(out, at, (gssize)length);
		else
			g_string_append_printf(out, "\\%03o", (unsigned char)*at);
		at += MAX(length, 1);
	}
}

bool probe_text_is_plain(const char *text)
{
	g_autoptr(GString) out = g_string_new(NULL);
	append_escaped(out, text, false);
	return out->len == strlen(text);
}

static void append_place(GString *out, const probe_def *def)
{
	const struct probe_place *place = &def->place;
	if (def->kind == PROBE_USER) {
		append_escaped(out, place->path, false);
		g_string_append_printf(out, ":0x%" PRIx64, place->offset);
		if (place->ref_counter)
			g_string_append_printf(out, "(0x%" PRIx64 ")", place->ref_counter);
		return;
	}
	if (!place->symbol) {
		g_string_append_printf(out, "0x%" PRIx64, place->offset);
		return;
	}
	if (place->module) {
		append_escaped(out, place->module, false);
		g_string_append_c(out, ':');
	}
	append_escaped(out, place->symbol, false);
	g_string_append_printf(out, "+%" PRIu64, place->offset);
}

static void append_argument(GString *out, const struct fetch_argument *argument)
{
	if (argument->name) {
		append_escaped(out, argument->name, false);
		g_string_append_c(out, '=');
	}
	append_escaped(out, argument->fetch, true);
	if (argument->type) {
		g_string_append_c(out, ':');
		append_escaped(out, argument->type, false);
	}
}

static void append_arguments(GString *out, const probe_def *def)
{
	for (guint i = 0; i < def->arguments->len; i++) {
		g_string_append_c(out, ' ');
		append_argument(out, probe_def_argument(def, i));
	}
}

char *probe_def_format_place(const probe_def *def)
{
	GString *out = g_string_new(NULL);
	append_place(out, def);
	return g_string_free(out, FALSE);
}

char *fetch_argument_format(const struct fetch_argument *argument)
{
	GString *out = g_string_new(NULL);
	append_argument(out, argument);
	return g_string_free(out, FALSE);
}

char *probe_def_format(const probe_def *def)
{
	GString *out = g_string_new(def->is_return ? "r" : "p");
	if (def->max_active)
		g_string_append_printf(out, "%u", def->max_active);
	g_string_append_c(out, ':');
	append_escaped(out, def->group, false);
	g_string_append_c(out, '/');
	append_escaped(out, def->event, false);
	g_string_append_c(out, ' ');
	append_place(out, def);
	append_arguments(out, def);
	return g_string_free(out, FALSE);
}

static bool append_bootconfig_value(GString *out, const probe_def *def, GError **error)
{
	if (def->kind != PROBE_KERNEL) {
		error_set(error, ERROR_UNSUPPORTED, "bootconfig can hold only kernel probes");
		return error_hint(error, "Leave out --bootconfig to print uprobe_events lines.");
	}
	g_autoptr(GString) value = g_string_new(NULL);
	append_place(value, def);
	if (def->is_return)
		g_string_append(value, "%return");
	append_arguments(value, def);
	if (strchr(value->str, '\''))
		return error_set(error, ERROR_UNSUPPORTED, "bootconfig cannot hold the ' in: %s",
				 value->str);
	g_string_append_printf(out, "'%s'", value->str);
	return true;
}

char *probe_defs_format_bootconfig(const GPtrArray *defs, GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *first = defs->pdata[i];
		if (!g_hash_table_add(done, first->event))
			continue;
		/* The kernel reads the key "probes"; it ignores the "probe" that perf prints. */
		g_string_append(out, "ftrace.event.kprobes.");
		append_escaped(out, first->event, false);
		g_string_append(out, ".probes = ");
		for (guint j = i; j < defs->len; j++) {
			const probe_def *def = defs->pdata[j];
			if (!g_str_equal(def->event, first->event))
				continue;
			if (j > i)
				g_string_append(out, ", ");
			if (!append_bootconfig_value(out, def, error))
				return NULL;
		}
		g_string_append_c(out, '\n');
	}
	return g_string_free(g_steal_pointer(&out), FALSE);
}

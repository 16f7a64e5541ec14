#include "tracefs/name.h"

#include <string.h>

#include "base/error.h"

enum {
	HASH_DIGITS = 6,
	MOST_SUFFIX_BYTES = 20,
};

static const char *const kind_names[] = {
	[NAME_GROUP] = "group",
	[NAME_EVENT] = "event",
	[NAME_ARGUMENT] = "argument",
};

/* Fields that every probe event has. */
static const char *const reserved_arguments[] = {
	"common_type", "common_flags",	 "common_preempt_count", "common_pid", "common_tgid",
	"__probe_ip",  "__probe_ret_ip", "__probe_func",	 NULL,
};

/* Files that lie beside the folders of groups and events; the kernel does not check for them. */
static const char *const reserved_groups[] = { "enable", "header_event", "header_page", NULL };
static const char *const reserved_events[] = { "enable", "filter", NULL };

static bool is_reserved(enum name_kind kind, const char *name)
{
	if (kind == NAME_ARGUMENT)
		return g_strv_contains(reserved_arguments, name);
	return g_strv_contains(kind == NAME_GROUP ? reserved_groups : reserved_events, name);
}

static size_t most_bytes(enum name_kind kind)
{
	return kind == NAME_ARGUMENT ? NAME_MOST_ARGUMENT_BYTES : NAME_MOST_EVENT_BYTES;
}

static bool is_name_byte(enum name_kind kind, char byte)
{
	return g_ascii_isalnum(byte) || byte == '_' || (byte == '-' && kind == NAME_GROUP);
}

static bool is_identifier(enum name_kind kind, const char *name)
{
	if (!g_ascii_isalpha(*name) && *name != '_')
		return false;
	while (is_name_byte(kind, *name))
		name++;
	return !*name;
}

bool name_check(enum name_kind kind, const char *name, GError **error)
{
	if (!name || !*name)
		return error_set(error, ERROR_USAGE, "the %s name is empty", kind_names[kind]);
	if (!is_identifier(kind, name)) {
		error_set(error, ERROR_USAGE, "'%s' is not a valid %s name", name,
			  kind_names[kind]);
		return error_hint(error,
				  "Use letters, digits and _, and do not start with a digit.");
	}
	if (strlen(name) > most_bytes(kind))
		return error_set(error, ERROR_LIMIT,
				 "the %s name '%s' has %zu bytes, and the kernel allows %zu",
				 kind_names[kind], name, strlen(name), most_bytes(kind));
	if (is_reserved(kind, name)) {
		error_set(error, ERROR_USAGE, "the kernel keeps the %s name '%s' for itself",
			  kind_names[kind], name);
		return error_hint(error, "Choose another, such as %s_.", name);
	}
	return true;
}

static void append_words(GString *out, enum name_kind kind, const char *text)
{
	bool gap = false;
	for (const char *at = text; *at; at++) {
		if (!is_name_byte(kind, *at)) {
			gap = true;
			continue;
		}
		if (gap && out->len)
			g_string_append_c(out, '_');
		gap = false;
		g_string_append_c(out, *at);
	}
}

char *name_make(enum name_kind kind, const char *text, const char *suffix)
{
	g_autofree char *tail = g_strndup(suffix ? suffix : "", MOST_SUFFIX_BYTES);
	g_strcanon(tail, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');

	GString *out = g_string_new(NULL);
	append_words(out, kind, text);
	if (!out->len)
		g_string_append(out, kind == NAME_ARGUMENT ? "arg" : kind_names[kind]);
	if (!g_ascii_isalpha(out->str[0]) && out->str[0] != '_')
		g_string_prepend_c(out, '_');

	size_t room = most_bytes(kind) - strlen(tail);
	if (out->len > room) {
		g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
		g_string_truncate(out, room - HASH_DIGITS - 1);
		g_string_append_printf(out, "_%.*s", HASH_DIGITS, hash);
	}
	g_string_append(out, tail);
	if (is_reserved(kind, out->str))
		g_string_append_c(out, '_');
	return g_string_free(out, FALSE);
}

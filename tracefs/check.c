#include "tracefs/check.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "tracefs/check_argument.h"
#include "tracefs/fetch.h"
#include "tracefs/link.h"
#include "tracefs/name.h"

static bool check_symbol(const char *what, const char *name, GError **error)
{
	/* 9p is a module. */
	size_t digits = g_str_equal(what, "module") ? strspn(name, G_CSET_DIGITS) : 0;
	size_t length = fetch_symbol_length(name + digits);
	return (length && !name[digits + length]) ||
	       error_set(error, ERROR_USAGE, "the %s name '%s' cannot be written in a kprobe", what,
			 name);
}

static bool check_kernel_place(const struct probe_place *place, GError **error)
{
	if (place->ref_counter)
		return error_set(error, ERROR_USAGE, "only a uprobe can have a reference counter");
	if (!place->symbol)
		return (place->offset && !place->module) ||
		       error_set(error, ERROR_USAGE, "the kprobe has no symbol or address");
	if (place->offset > G_MAXUINT32)
		return error_set(error, ERROR_LIMIT, "the offset %" PRIu64 " from %s is too large",
				 place->offset, place->symbol);
	return check_symbol("symbol", place->symbol, error) &&
	       (!place->module || check_symbol("module", place->module, error));
}

static bool check_user_place(const struct probe_place *place,
			     const struct tracefs_features *features, GError **error)
{
	if (!place->path || !strchr(place->path, '/'))
		return error_set(error, ERROR_USAGE, "a uprobe's path must hold a /");
	if (place->ref_counter && !features->ref_counter)
		return error_set(error, ERROR_UNSUPPORTED,
				 "the kernel does not support SDT semaphores (Linux 4.20 does)");
	if (place->ref_counter % 2)
		return error_set(error, ERROR_USAGE,
				 "the semaphore at offset 0x%" PRIx64 " is not aligned to 2 bytes",
				 place->ref_counter);
	return true;
}

static bool check_max_active(const probe_def *def, GError **error)
{
	if (def->max_active && (def->kind != PROBE_KERNEL || !def->is_return))
		return error_set(error, ERROR_USAGE, "only a kernel return probe has a maxactive");
	if (def->max_active > PROBE_MOST_ACTIVE)
		return error_set(error, ERROR_LIMIT, "maxactive is at most %d", PROBE_MOST_ACTIVE);
	return true;
}

/* The length of the line before its arguments, with the longest names where there are none. */
static size_t head_bytes(const probe_def *def)
{
	g_autofree char *place = probe_def_format_place(def);
	size_t bytes = strlen(place);
	if (def->place.path && !probe_text_is_plain(def->place.path))
		bytes = MAX(bytes, LINK_MOST_PLACE_BYTES);
	bytes += def->group ? strlen(def->group) : NAME_MOST_EVENT_BYTES;
	bytes += def->event ? strlen(def->event) : NAME_MOST_EVENT_BYTES;
	return bytes + strlen(def->max_active ? "r4096:/ " : "p:/ ");
}

bool probe_def_check(const probe_def *def, const struct tracefs_features *features, GError **error)
{
	if (!name_check(NAME_GROUP, def->group, error) ||
	    !name_check(NAME_EVENT, def->event, error) || !check_max_active(def, error))
		return false;
	if (def->kind == PROBE_KERNEL ? !check_kernel_place(&def->place, error)
				      : !check_user_place(&def->place, features, error))
		return false;
	struct argument_totals totals = { .line_bytes = head_bytes(def) };
	if (totals.line_bytes > PROBE_MOST_LINE_BYTES)
		return error_set(error, ERROR_LIMIT,
				 "the place of %s:%s is longer than the kernel's line of %d bytes",
				 def->group, def->event, PROBE_MOST_LINE_BYTES);
	for (guint i = 0; i < def->arguments->len; i++) {
		const struct fetch_argument *argument = probe_def_argument(def, i);
		if (argument_check(def, argument, features, &totals, error))
			continue;
		g_autofree char *text = fetch_argument_format(argument);
		g_prefix_error(error, "%s:%s cannot record %s: ", def->group, def->event, text);
		return false;
	}
	return true;
}

bool probe_def_check_argument(const probe_def *def, const struct fetch_argument *argument,
			      const struct tracefs_features *features, GError **error)
{
	struct argument_totals totals = { .line_bytes = head_bytes(def) };
	for (guint i = 0; i < def->arguments->len; i++)
		argument_totals_add(&totals, probe_def_argument(def, i));
	return argument_check(def, argument, features, &totals, error);
}

bool probe_def_check_printable(const probe_def *def, GError **error)
{
	if (!def->place.path || probe_text_is_plain(def->place.path))
		return true;
	error_set(error, ERROR_UNSUPPORTED,
		  "a tracefs line cannot hold the space or special character in the path '%s'",
		  def->place.path);
	return error_hint(error, "Add the probe with kp instead, which goes through a link, or "
				 "give the file a hard link with a plain name.");
}

#include "capture/tally_keys.h"

#include "base/error.h"
#include "base/text.h"

enum {
	MAX_NAMES_SHOWN = 12
};

static bool is_called(const struct plan_field *read, const char *name)
{
	const value_shape *whole = read->field.whole;
	return !read->field.part && g_str_equal(whole ? shape_name(whole) : read->field.name, name);
}

/* Sets *@found to the field, or the first part, that is called @name. False if sites disagree. */
static bool find_in_plan(const probe_plan *plan, const char *name, const struct plan_field **found)
{
	for (guint i = 0; plan && i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		for (guint k = 0; k < site->fields->len; k++) {
			const struct plan_field *read = plan_site_field(site, k);
			if (!is_called(read, name))
				continue;
			if (*found && !shape_equal((*found)->field.whole, read->field.whole))
				return false;
			*found = read;
		}
	}
	return true;
}

static bool refuse_key(const char *name, const char *reason, const struct plan_field *first,
		       GError **error)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new();
	for (unsigned i = 0; first->field.whole && i < shape_part_count(first->field.whole); i++)
		if (!first[i].is_base && !g_str_equal(first[i].field.name, name))
			g_ptr_array_add(parts, first[i].field.name);
	g_autofree char *list = text_list(parts, MAX_NAMES_SHOWN);
	error_set(error, ERROR_USAGE, "--by: '%s' %s", name, reason);
	return parts->len &&
	       error_hint(error,
			  "Lower --max-elements or --max-depth, or name some of its parts: %s",
			  list);
}

static bool add_key(struct capture *capture, const char *name, unsigned later, GError **error)
{
	GPtrArray *names = capture->expanded_names;
	const struct plan_field *first = NULL;
	for (guint i = 0; i < capture->requests->len; i++)
		if (!find_in_plan(((struct capture_request *)capture->requests->pdata[i])->plan,
				  name, &first))
			return refuse_key(name, "has different types at different sites", first,
					  error);
	struct typed_key key = { name, names->len, first ? first->field.whole : NULL };
	g_array_append_val(capture->typed_keys, key);
	if (!key.whole)
		g_ptr_array_add(names, (char *)name);
	for (unsigned i = 0; key.whole && i < shape_part_count(key.whole); i++)
		if (shape_part_use(key.whole, i) == PART_SHOWN)
			g_ptr_array_add(names, first[i].field.name);
	g_autofree char *reason = g_strdup_printf(
		"has too many parts: all keys together hold at most %d values", MAX_KEY_FIELDS);
	return !key.whole || names->len + later <= MAX_KEY_FIELDS ||
	       refuse_key(name, reason, first, error);
}

bool capture_expand_keys(struct capture *capture, GError **error)
{
	const GPtrArray *typed = capture->tally_names;
	struct aggregation *wanted = &capture->aggregation;
	for (guint i = 0; i < wanted->key_count; i++)
		if (!add_key(capture, typed->pdata[i], wanted->key_count - i - 1, error))
			return false;
	guint key_count = capture->expanded_names->len;
	for (guint i = wanted->key_count; i < typed->len; i++)
		g_ptr_array_add(capture->expanded_names, typed->pdata[i]);
	capture->tally_names = capture->expanded_names;
	wanted->key_count = key_count;
	wanted->field_count = capture->tally_names->len;
	return true;
}

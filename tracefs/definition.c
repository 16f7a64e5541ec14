#include "tracefs/definition.h"

static void argument_clear(void *data)
{
	struct fetch_argument *argument = data;
	g_free(argument->name);
	g_free(argument->fetch);
	g_free(argument->type);
}

probe_def *probe_def_new(enum probe_kind kind)
{
	probe_def *def = g_new0(probe_def, 1);
	def->kind = kind;
	def->arguments = g_array_new(FALSE, FALSE, sizeof(struct fetch_argument));
	g_array_set_clear_func(def->arguments, argument_clear);
	return def;
}

probe_def *probe_def_copy(const probe_def *def)
{
	probe_def *copy = probe_def_new(def->kind);
	copy->is_return = def->is_return;
	copy->max_active = def->max_active;
	copy->may_lack_copies = def->may_lack_copies;
	copy->is_optional = def->is_optional;
	copy->group = g_strdup(def->group);
	copy->event = g_strdup(def->event);
	copy->place = (struct probe_place){
		.module = g_strdup(def->place.module),
		.symbol = g_strdup(def->place.symbol),
		.path = g_strdup(def->place.path),
		.offset = def->place.offset,
		.ref_counter = def->place.ref_counter,
		.file_changed = def->place.file_changed,
	};
	for (guint i = 0; i < def->arguments->len; i++) {
		const struct fetch_argument *argument = probe_def_argument(def, i);
		probe_def_add_argument(copy, argument->name, argument->fetch, argument->type);
		g_array_index(copy->arguments, struct fetch_argument, i).lost_sign =
			argument->lost_sign;
	}
	return copy;
}

void probe_def_free(probe_def *def)
{
	if (!def)
		return;
	g_free(def->group);
	g_free(def->event);
	g_free(def->place.module);
	g_free(def->place.symbol);
	g_free(def->place.path);
	g_array_unref(def->arguments);
	g_free(def);
}

GPtrArray *probe_def_array_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)probe_def_free);
}

void probe_def_add_argument(probe_def *def, const char *name, const char *fetch, const char *type)
{
	struct fetch_argument argument = { g_strdup(name), g_strdup(fetch), g_strdup(type) };
	g_array_append_val(def->arguments, argument);
}

bool probe_def_can_share_event(const probe_def *left, const probe_def *right)
{
	if (left->kind != right->kind || left->is_return != right->is_return ||
	    left->arguments->len != right->arguments->len)
		return false;
	for (guint i = 0; i < left->arguments->len; i++) {
		const struct fetch_argument *one = probe_def_argument(left, i);
		const struct fetch_argument *other = probe_def_argument(right, i);
		if (g_strcmp0(one->name, other->name) != 0 ||
		    g_strcmp0(one->type, other->type) != 0)
			return false;
	}
	return true;
}

#include "bpf/watched.h"

#include "base/error.h"
#include "base/text.h"
#include "events/site_condition.h"
#include "tracefs/type.h"

enum {
	LISTED_MOST = 16
};

static void site_clear(void *site)
{
	g_clear_pointer(&((struct watched_site *)site)->meanings, g_array_unref);
}

struct watched_probe *watched_probe_new(const struct event *event)
{
	struct watched_probe *probe = g_new0(struct watched_probe, 1);
	probe->event = event;
	probe->sites = g_array_new(FALSE, FALSE, sizeof(struct watched_site));
	g_array_set_clear_func(probe->sites, site_clear);
	return probe;
}

static void probe_free(void *probe)
{
	g_array_unref(((struct watched_probe *)probe)->sites);
	g_free(probe);
}

GPtrArray *watched_probes_new(void)
{
	return g_ptr_array_new_with_free_func(probe_free);
}

bool watched_probe_has_steps(const struct watched_probe *probe)
{
	for (guint i = 0; i < probe->sites->len; i++)
		if (watched_site(probe, i)->step)
			return true;
	return false;
}

int watched_site_find(const struct watched_site *site, const char *name)
{
	for (guint i = 0; i < site->def->arguments->len; i++)
		if (!g_strcmp0(probe_def_argument(site->def, i)->name, name))
			return (int)i;
	for (guint i = 0; site->meanings && i < site->meanings->len; i++)
		if (!g_strcmp0(g_array_index(site->meanings, struct argument_meaning, i).expression,
			       name))
			return (int)i;
	return -1;
}

bool watched_site_is_string(const struct watched_site *site, guint index)
{
	const struct fetch_argument *argument = probe_def_argument(site->def, index);
	struct fetch_type type;
	return !g_ascii_strcasecmp(argument->fetch, "$comm") ||
	       (argument->type && fetch_type_parse(argument->type, &type, NULL) &&
		fetch_type_is_string(&type));
}

const struct watched_site *watched_probe_find(const struct watched_probe *probe, const char *name)
{
	for (guint i = 0; i < probe->sites->len; i++)
		if (watched_site_find(watched_site(probe, i), name) >= 0)
			return watched_site(probe, i);
	return NULL;
}

static void add_names(const struct watched_site *site, GPtrArray *names)
{
	for (guint i = 0; i < site->def->arguments->len; i++) {
		const struct argument_meaning *meaning =
			site->meanings ? &g_array_index(site->meanings, struct argument_meaning, i)
				       : &(struct argument_meaning){ 0 };
		char *name = probe_def_argument(site->def, i)->name;
		name = name ? name : (char *)meaning->expression;
		if (name && !meaning->is_hidden && !site_condition_is_field(name) &&
		    !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, name);
	}
}

bool watched_probes_hint(const GPtrArray *probes, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < probes->len; i++) {
		const struct watched_probe *probe = probes->pdata[i];
		for (guint j = 0; j < probe->sites->len; j++)
			add_names(watched_site(probe, j), names);
	}
	g_autofree char *list = text_list(names, LISTED_MOST);
	if (names->len)
		error_hint(error, "The arguments are: %s", list);
	return error_hint(error, "A probe reads what is named after its place: 'vfs_read count'");
}

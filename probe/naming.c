#include "probe/naming.h"

#include "base/error.h"
#include "base/text.h"
#include "tracefs/name.h"
#include "tracefs/probes.h"

enum {
	NAMES_SHOWN_MOST = 6
};

struct event_namer {
	tracefs *fs;
	bool force;
	GHashTable *given; /* "GROUP/EVENT" to the last number that was added to it. */
};

/* The sites that will be one event. */
struct event_set {
	GPtrArray *sites;
	guint order;
};

event_namer *event_namer_new(tracefs *fs, bool force)
{
	event_namer *namer = g_new(event_namer, 1);
	*namer = (event_namer){ fs, force,
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	return namer;
}

void event_namer_free(event_namer *namer)
{
	if (!namer)
		return;
	g_hash_table_unref(namer->given);
	g_free(namer);
}

static probe_def *def_of(const struct event_set *set, guint index)
{
	return ((struct plan_site *)set->sites->pdata[index])->def;
}

static void event_set_free(void *data)
{
	struct event_set *set = data;
	g_ptr_array_unref(set->sites);
	g_free(set);
}

/* The set with the most arguments keeps the plain name. */
static int compare_sets(const void *left, const void *right)
{
	const struct event_set *a = *(void *const *)left;
	const struct event_set *b = *(void *const *)right;
	guint a_count = def_of(a, 0)->arguments->len;
	guint b_count = def_of(b, 0)->arguments->len;
	if (a_count != b_count)
		return a_count > b_count ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void add_to_set(GPtrArray *sets, struct plan_site *site, bool append)
{
	for (guint i = 0; append && i < sets->len; i++) {
		struct event_set *set = sets->pdata[i];
		if (probe_def_can_share_event(def_of(set, 0), site->def)) {
			g_ptr_array_add(set->sites, site);
			return;
		}
	}
	struct event_set *set = g_new(struct event_set, 1);
	*set = (struct event_set){ g_ptr_array_new(), sets->len };
	g_ptr_array_add(set->sites, site);
	g_ptr_array_add(sets, set);
}

static char *take_name(event_namer *namer, const char *group, const char *wanted, GError **error)
{
	g_autofree char *base = g_strconcat(group, "/", wanted, NULL);
	void *last = NULL;
	bool is_given = g_hash_table_lookup_extended(namer->given, base, NULL, &last);
	if (!is_given && !namer->force && namer->fs &&
	    tracefs_event_exists(namer->fs, group, wanted)) {
		error_set(error, ERROR_EXISTS, "the event %s:%s exists already", group, wanted);
		error_hint(
			error,
			"Add it under a numbered name with -f, name it with NAME=, or first remove the other:");
		error_hint(error, "kp probe -d %s:%s", group, wanted);
		return NULL;
	}
	for (guint number = GPOINTER_TO_UINT(last);; number++) {
		g_autofree char *suffix = number ? g_strdup_printf("_%u", number) : NULL;
		g_autofree char *name = name_make(NAME_EVENT, wanted, suffix);
		g_autofree char *key = g_strconcat(group, "/", name, NULL);
		if (g_hash_table_contains(namer->given, key) ||
		    (namer->fs && tracefs_event_exists(namer->fs, group, name)))
			continue;
		g_hash_table_insert(namer->given, g_steal_pointer(&key), NULL);
		g_hash_table_insert(namer->given, g_steal_pointer(&base), GUINT_TO_POINTER(number));
		return g_steal_pointer(&name);
	}
}

static bool name_sets(event_namer *namer, probe_plan *plan, GPtrArray *sets, bool append,
		      GError **error)
{
	g_ptr_array_sort(sets, compare_sets);
	g_autofree char *wanted = g_strdup(def_of(sets->pdata[0], 0)->event);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < sets->len; i++) {
		const struct event_set *set = sets->pdata[i];
		char *name = take_name(namer, def_of(set, 0)->group, wanted, error);
		if (!name)
			return false;
		g_ptr_array_add(names, name);
		for (guint k = 0; k < set->sites->len; k++) {
			g_free(def_of(set, k)->event);
			def_of(set, k)->event = g_strdup(name);
		}
	}
	g_autofree char *list = text_list(names, NAMES_SHOWN_MOST);
	if (names->len > 1)
		probe_plan_note(
			plan, "%s, so these are sibling events: %s. Use them all to see every hit.",
			append ? "The sites differ in their arguments"
			       : "This kernel takes one site for each event",
			list);
	return true;
}

bool event_namer_apply(event_namer *namer, probe_plan *plan, bool append, GError **error)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) families =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	for (guint i = 0; i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		g_autofree char *key = g_strconcat(site->def->group, "/", site->def->event, NULL);
		GPtrArray *sets = g_hash_table_lookup(by_name, key);
		if (!sets) {
			sets = g_ptr_array_new_with_free_func(event_set_free);
			g_ptr_array_add(families, sets);
			g_hash_table_insert(by_name, g_steal_pointer(&key), sets);
		}
		add_to_set(sets, site, append);
	}
	for (guint i = 0; i < families->len; i++)
		if (!name_sets(namer, plan, families->pdata[i], append, error))
			return false;
	return true;
}

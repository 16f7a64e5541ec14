#include "probe/plan/naming.h"

#include "base/error.h"
#include "base/text.h"
#include "tracefs/name.h"
#include "tracefs/probes.h"
#include "tracefs/tail_event.h"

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

/* A return and its tail calls must not be taken for those of another probe. */
static char *name_twin(const char *event)
{
	char *tail = tail_event_of_return(event);
	return tail ? tail : return_event_of_tail(event);
}

/* The name under which @event or its twin exists, or NULL. */
static char *find_existing(const event_namer *namer, const char *group, const char *event)
{
	if (!namer->fs || tracefs_event_exists(namer->fs, group, event))
		return namer->fs ? g_strdup(event) : NULL;
	g_autofree char *twin = name_twin(event);
	return twin && tracefs_event_exists(namer->fs, group, twin) ? g_steal_pointer(&twin) : NULL;
}

static char *take_name(event_namer *namer, const char *group, const char *wanted, GError **error)
{
	g_autofree char *base = g_strconcat(group, "/", wanted, NULL);
	void *last = NULL;
	bool is_given = g_hash_table_lookup_extended(namer->given, base, NULL, &last);
	g_autofree char *existing =
		is_given || namer->force ? NULL : find_existing(namer, group, wanted);
	if (existing) {
		error_set(error, ERROR_EXISTS, "the event %s:%s exists already", group, existing);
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
		g_autofree char *taken = find_existing(namer, group, name);
		if (taken || g_hash_table_contains(namer->given, key))
			continue;
		g_autofree char *twin = name_twin(name);
		if (twin)
			g_hash_table_insert(namer->given, g_strconcat(group, "/", twin, NULL),
					    NULL);
		g_hash_table_insert(namer->given, g_steal_pointer(&key), NULL);
		g_hash_table_insert(namer->given, g_steal_pointer(&base), GUINT_TO_POINTER(number));
		return g_steal_pointer(&name);
	}
}

static void rename_set(const struct event_set *set, const char *name)
{
	for (guint i = 0; i < set->sites->len; i++) {
		g_free(def_of(set, i)->event);
		def_of(set, i)->event = g_strdup(name);
	}
}

/* @own is the name that is kept for the first set, or NULL. */
static bool name_sets(event_namer *namer, probe_plan *plan, GPtrArray *sets, bool append,
		      const char *own, GError **error)
{
	g_ptr_array_sort(sets, compare_sets);
	g_autofree char *wanted = g_strdup(def_of(sets->pdata[0], 0)->event);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < sets->len; i++) {
		const struct event_set *set = sets->pdata[i];
		char *name = own && !i ? g_strdup(own)
				       : take_name(namer, def_of(set, 0)->group, wanted, error);
		if (!name)
			return false;
		g_ptr_array_add(names, name);
		rename_set(set, name);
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
	g_autoptr(GHashTable) kept = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (guint i = 0; i < families->len; i++) {
		GPtrArray *sets = families->pdata[i];
		const probe_def *def = def_of(sets->pdata[0], 0);
		g_autofree char *twin = name_twin(def->event);
		g_autofree char *key = twin ? g_strconcat(def->group, "/", twin, NULL) : NULL;
		if (!name_sets(namer, plan, sets, append, g_hash_table_lookup(kept, sets), error))
			return false;
		if (key)
			g_hash_table_insert(kept, g_hash_table_lookup(by_name, key),
					    name_twin(def_of(sets->pdata[0], 0)->event));
	}
	return true;
}

#include "events/tracepoints.h"

#include "base/error.h"
#include "base/similar.h"
#include "tracefs/events.h"

bool tracepoints_find(const tracefs *fs, const char *group, const char *name, GPtrArray *events,
		      GError **error)
{
	g_autoptr(GArray) names = tracefs_list_events(fs, group, name, error);
	if (!names)
		return false;
	for (guint i = 0; i < names->len; i++) {
		const struct event_name *found = &g_array_index(names, struct event_name, i);
		struct event *made = event_new_tracepoint(fs, found->group, found->event,
							  found->group, found->event, error);
		if (!made)
			return false;
		g_ptr_array_add(events, made);
	}
	return true;
}

bool tracepoints_refuse(const tracefs *fs, const char *group, const char *name, GError **error)
{
	g_autofree char *typed = g_strconcat(group, ":", name, NULL);
	error_set(error, ERROR_NOT_FOUND, "there is no event '%s'", typed);

	g_autoptr(GArray) all = tracefs_list_events(fs, "*", "*", NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	struct similar similar = similar_start(typed);
	for (guint i = 0; all && i < all->len; i++) {
		const struct event_name *known = &g_array_index(all, struct event_name, i);
		g_ptr_array_add(names, g_strconcat(known->group, ":", known->event, NULL));
		similar_offer(&similar, names->pdata[i]);
	}
	similar_hint(&similar, "", error);
	if (g_str_has_prefix(group, "probe"))
		return error_hint(error, "Add it with kp probe, or for this run with --probe.");
	return error_hint(error, "See: kp list");
}

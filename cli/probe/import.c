/* kp probe --import */
#include "base/error.h"
#include "cli/probe/planned.h"
#include "probe/saved/export.h"

/* What became of one -x or -m. */
struct offer {
	bool used;
	GError *refusal;
};

struct import {
	const struct probe_request *request;
	GArray *offers;	     /* struct offer, for each of the request's `named`. */
	GHashTable *located; /* For each target that is here: its path if it is a program. */
};

static void clear_offer(void *data)
{
	g_clear_error(&((struct offer *)data)->refusal);
}

static bool locate(struct import *state, const saved_probe *saved, char **program, GError **error)
{
	const struct probe_request *request = state->request;
	const GError *refusal = NULL;
	for (guint i = 0; i < state->offers->len; i++) {
		struct target_name name = g_array_index(request->named, struct target_name, i);
		struct offer *offer = &g_array_index(state->offers, struct offer, i);
		if (name.kind != saved->kind)
			continue;
		g_clear_error(&offer->refusal);
		if (saved_probe_locate(saved, &request->search, name.name, program,
				       &offer->refusal))
			return offer->used = true;
		refusal = offer->used ? refusal : offer->refusal;
	}
	if (saved_probe_locate(saved, &request->search, NULL, program, refusal ? NULL : error))
		return true;
	if (refusal)
		g_propagate_error(error, g_error_copy(refusal));
	return false;
}

static bool import_probe(struct import *state, const saved_probe *saved, GArray *all,
			 GError **error)
{
	g_autofree char *key =
		g_strdup_printf("%d %s %s %s", saved->kind, saved->build_id,
				saved->module ? saved->module : "", saved->path ? saved->path : "");
	char *program = NULL;
	if (!g_hash_table_lookup_extended(state->located, key, NULL, (void **)&program)) {
		if (!locate(state, saved, &program, error))
			return false;
		g_hash_table_insert(state->located, g_steal_pointer(&key), program);
	}
	return planned_add_saved(all, saved, program, error);
}

static bool check_offers(const struct import *state, GError **error)
{
	for (guint i = 0; i < state->offers->len; i++) {
		struct offer *offer = &g_array_index(state->offers, struct offer, i);
		if (offer->used)
			continue;
		if (!offer->refusal)
			return error_set(
				error, ERROR_NOT_FOUND, "no imported probe is for %s",
				g_array_index(state->request->named, struct target_name, i).name);
		g_propagate_error(error, g_steal_pointer(&offer->refusal));
		return false;
	}
	return true;
}

bool probe_import(const struct probe_request *request, GArray *all, GError **error)
{
	g_autoptr(GArray) offers = g_array_new(FALSE, TRUE, sizeof(struct offer));
	g_array_set_clear_func(offers, clear_offer);
	g_array_set_size(offers, request->named->len);
	g_autoptr(GHashTable) located =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct import state = { request, offers, located };
	for (guint i = 0; i < request->items->len; i++) {
		g_autoptr(GPtrArray) probes =
			export_read(probe_request_item(request, i)->text, error);
		if (!probes)
			return false;
		for (guint k = 0; k < probes->len; k++)
			if (!import_probe(&state, probes->pdata[k], all, error))
				return false;
	}
	if (!all->len)
		return error_set(error, ERROR_BAD_DATA, "there is no probe to import");
	return check_offers(&state, error);
}

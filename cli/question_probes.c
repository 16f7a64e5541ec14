#include "cli/question_probes.h"

#include "base/error.h"
#include "cli/capture_bpf.h"
#include "cli/capture_watch.h"
#include "cli/question_fields.h"

/* What became of a site of a plan. */
struct placement {
	const probe_def *def; /* With its arguments. */
	unsigned table;
	enum probe_side side;
};

struct installer {
	question_probes *result;
	struct capture *capture;
	GHashTable *placements; /* By struct plan_site. */
	GHashTable *places;	/* The group and place of each definition so far. */
	GHashTable *sources;	/* From each definition with arguments to its struct plan_site. */
};

static unsigned add_table(question_probes *result, char *name)
{
	g_array_append_vals(result->tables, &(struct question_table){ name }, 1);
	return result->tables->len - 1;
}

/*
 * The group only sorts sites into events, and is never shown. Inlined copies can share an address,
 * and then need an event each, or BPF could not tell them apart.
 */
static char *choose_group(struct installer *installer, const probe_def *def,
			  const struct placement *placement)
{
	g_autofree char *place = probe_def_format_place(def);
	for (unsigned layer = 0;; layer++) {
		char *group = g_strdup_printf("t%u_%d_%d_%u", placement->table, placement->side,
					      def->is_return, layer);
		if (g_hash_table_add(installer->places, g_strconcat(group, " ", place, NULL)))
			return group;
		g_free(group);
	}
}

static void strip_site(struct installer *installer, struct plan_site *site, unsigned table,
		       enum probe_side side)
{
	struct placement placement = { site->def, table, side };
	g_hash_table_insert(installer->placements, site, g_memdup2(&placement, sizeof(placement)));
	g_hash_table_insert(installer->sources, site->def, site);
	g_ptr_array_add(installer->capture->watched_defs, site->def);

	probe_def *bare = probe_def_copy(site->def);
	g_array_set_size(bare->arguments, 0);
	g_free(bare->group);
	g_free(bare->event);
	bare->group = choose_group(installer, bare, &placement);
	bare->event = g_strdup("stat");
	site->def = bare;
}

static char *name_table(const struct capture_request *request, const struct plan_site *site,
			bool is_timed)
{
	const probe_point *point = &request->spec->point;
	if (point->kind == POINT_MARKER)
		return g_strconcat(site->def->group, ":", site->def->event, NULL);
	g_autofree char *name = site->function && (is_timed || point->pattern)
					? g_strdup(site->function)
					: probe_point_format(point);
	return g_strconcat(name, site->is_shared ? SHARED_MARK : "", NULL);
}

/* A table for each function or marker that the probe names. */
static void strip_probe(struct installer *installer, const struct capture_request *request,
			bool is_timed)
{
	question_probes *result = installer->result;
	unsigned first = result->tables->len;
	for (guint i = 0; i < request->plan->sites->len; i++) {
		struct plan_site *site = request->plan->sites->pdata[i];
		g_autofree char *name = name_table(request, site, is_timed);
		unsigned table = first;
		while (table < result->tables->len &&
		       !g_str_equal(question_table(result, table)->name, name))
			table++;
		if (table == result->tables->len)
			add_table(result, g_steal_pointer(&name));
		strip_site(installer, site, table, capture_side_of(request->plan, site));
	}
}

static void strip_end_of_pair(struct installer *installer, const struct capture_request *request,
			      unsigned table, enum probe_side side)
{
	for (guint i = request->plan ? request->plan->sites->len : 0; i--;) {
		struct plan_site *site = request->plan->sites->pdata[i];
		if (site->role == ROLE_PAIRED_ENTRY)
			g_ptr_array_remove_index(request->plan->sites, i);
		else
			strip_site(installer, site, table, side);
	}
}

static char *name_request(const struct capture_request *request)
{
	if (!request->spec)
		return g_strdup(request->text);
	bool is_shared = false;
	for (guint i = 0; i < request->plan->sites->len; i++)
		is_shared |= ((const struct plan_site *)request->plan->sites->pdata[i])->is_shared;
	g_autofree char *name = probe_point_format(&request->spec->point);
	return g_strconcat(name, is_shared ? SHARED_MARK : "", NULL);
}

/* Events that -e named go in @table, or in one each if that is negative. */
static bool watch_request(struct installer *installer, const struct capture_request *request,
			  int table, enum probe_side side, GError **error)
{
	question_probes *result = installer->result;
	for (guint i = 0; i < request->events->len; i++) {
		struct event *event = request->events->pdata[i];
		g_autoptr(GPtrArray) sites =
			request->is_probe ? capture_list_sites(request, event) : NULL;
		struct watched_probe *probe =
			sites ? watched_probe_new(event)
			      : capture_watch_event(installer->capture, event, error);
		if (!probe)
			return false;
		g_ptr_array_add(result->probes, probe);
		if (!sites) {
			probe->table = table < 0 ? add_table(result, g_strdup(event->name))
						 : (unsigned)table;
			probe->side = side;
		}
		for (guint j = 0; sites && j < sites->len; j++) {
			const struct placement *placement =
				g_hash_table_lookup(installer->placements, sites->pdata[j]);
			capture_watch_site(probe, request->opened, sites->pdata[j], placement->def);
			probe->table = placement->table;
			probe->side = placement->side;
		}
		event->runs_last = probe->side == SIDE_END;
		struct question_table *own = question_table(result, probe->table);
		own->cgroup = probe->side == SIDE_BEGIN ? event->cgroup : own->cgroup;
		g_free(event->name);
		event->name = g_strdup(own->name);
	}
	return true;
}

static bool install_timings(struct installer *installer, const GArray *timings, GError **error)
{
	g_autofree int *tables = g_new0(int, timings->len);
	for (guint i = 0; i < timings->len; i++) {
		const struct timing *timing = &g_array_index(timings, struct timing, i);
		if (!timing->end) {
			strip_probe(installer, timing->begin, true);
			continue;
		}
		g_autofree char *begin = name_request(timing->begin);
		g_autofree char *end = name_request(timing->end);
		unsigned table =
			add_table(installer->result, g_strconcat(begin, " -> ", end, NULL));
		strip_end_of_pair(installer, timing->begin, table, SIDE_BEGIN);
		strip_end_of_pair(installer, timing->end, table, SIDE_END);
		tables[i] = (int)table;
	}
	if (!capture_install(installer->capture, error))
		return false;
	for (guint i = 0; i < timings->len; i++) {
		const struct timing *timing = &g_array_index(timings, struct timing, i);
		if (!watch_request(installer, timing->begin, tables[i], SIDE_BEGIN, error) ||
		    (timing->end &&
		     !watch_request(installer, timing->end, tables[i], SIDE_END, error)))
			return false;
	}
	return true;
}

static bool install_probes(struct installer *installer, GError **error)
{
	const GPtrArray *requests = installer->capture->requests;
	for (guint i = 0; i < requests->len; i++)
		if (((const struct capture_request *)requests->pdata[i])->is_probe)
			strip_probe(installer, requests->pdata[i], false);
	if (!capture_install(installer->capture, error))
		return false;
	for (guint i = 0; i < requests->len; i++)
		if (!watch_request(installer, requests->pdata[i], -1, SIDE_BEGIN, error))
			return false;
	return true;
}

static void clear_table(void *table)
{
	g_free(((struct question_table *)table)->name);
}

question_probes *question_probes_install(const struct question *question, struct capture *capture,
					 GError **error)
{
	g_autoptr(question_probes) result = g_new0(question_probes, 1);
	result->tally.fields = g_array_new(FALSE, FALSE, sizeof(struct tally_field));
	result->probes = watched_probes_new();
	result->tables = g_array_new(FALSE, FALSE, sizeof(struct question_table));
	result->signs = g_array_new(FALSE, TRUE, sizeof(struct table_signs));
	g_array_set_clear_func(result->tables, clear_table);

	g_autoptr(GHashTable) placements = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
	struct installer installer = { result, capture, placements, places, sources };
	bool is_ready =
		(question->timings->len ? install_timings(&installer, question->timings, error)
					: install_probes(&installer, error)) &&
		question_fields_resolve(result, question, sources, error) &&
		(!capture->filter || capture_place_filter(capture, result->probes, error));
	return is_ready ? g_steal_pointer(&result) : NULL;
}

void question_probes_free(question_probes *installed)
{
	if (!installed)
		return;
	g_array_unref(installed->tally.fields);
	g_ptr_array_unref(installed->probes);
	g_array_unref(installed->tables);
	g_array_unref(installed->signs);
	g_free(installed);
}

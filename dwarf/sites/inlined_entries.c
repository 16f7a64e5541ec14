#include "dwarf/sites/inlined_entries.h"

#include "dwarf/sites/placing.h"

/* The node of @site if other paths join there, else NO_NODE. Decodes only where they might. */
static guint find_join(debug_info *info, const struct site *site)
{
	if (!flow_may_jump_to(info, &site->function, 0, site->address))
		return NO_NODE;
	const struct flow *flow = flow_of(info, debug_info_body(info, &site->function));
	guint node = flow ? graph_find(flow_graph(flow), site->address) : NO_NODE;
	return node != NO_NODE && flow_predecessors(flow, node).count >
					  (node != graph_entry(flow_graph(flow)))
		       ? node
		       : NO_NODE;
}

struct way_back {
	const struct code_map *map;
	int frame;
	uint64_t head;
	bool has_met_head;
};

static bool is_in_frame(const struct way_back *way, uint64_t address)
{
	return code_map_is_of_frame(way->map, graph_find(flow_graph(way->map->flow), address),
				    way->frame);
}

static enum flow_verdict stay_in_frame(uint64_t address, void *data)
{
	struct way_back *way = data;
	way->has_met_head |= address == way->head;
	return !way->has_met_head && is_in_frame(way, address) ? FLOW_GO_ON : FLOW_STOP;
}

/* Whether the copy's own code leads from @head round to @node. */
static bool closes_own_loop(const struct code_map *map, int frame, uint64_t head, guint node)
{
	struct way_back way = { map, frame, head };
	uint64_t address = graph_node(flow_graph(map->flow), node)->address;
	if (stay_in_frame(address, &way) == FLOW_GO_ON)
		flow_walk_back(map->flow, address, stay_in_frame, &way);
	return way.has_met_head;
}

/* Without markers, the entry is a copy's first instruction. If that starts a loop, go before it. */
static bool add_ways_in(const struct line_query *query, const struct code_map *map, int frame,
			const struct site *entry, GArray *sites)
{
	guint head = find_join(query->info, entry);
	struct nodes before =
		head == NO_NODE ? (struct nodes){ 0 } : flow_predecessors(map->flow, head);
	g_autoptr(GArray) moved = site_array_new();
	bool is_loop = false, are_placed = true;
	for (guint i = 0; i < before.count; i++) {
		struct placement place = { 0 };
		if (closes_own_loop(map, frame, entry->address, before.items[i])) {
			is_loop = true;
			continue;
		}
		are_placed &=
			place_between(query->info, map->flow, before.items[i], head, &place) &&
			(query->conditions || !place.condition.reg);
		struct site site = *entry;
		site_move(&site, &place);
		g_array_append_val(moved, site);
	}
	if (!is_loop)
		g_array_append_vals(sites, entry, 1);
	else
		g_array_append_vals(sites, moved->data, moved->len);
	return !is_loop || (are_placed && moved->len);
}

/* clang counts the NOPs that align a block as code of whatever comes before them. */
static struct site skip_padding(const struct code_map *map, int frame, struct site entry)
{
	const graph *code = flow_graph(map->flow);
	guint node = graph_find(code, entry.address);
	while (node < graph_size(code) &&
	       (graph_node(code, node)->is_padding || !code_map_is_of_frame(map, node, frame)))
		node++;
	if (node < graph_size(code) && !map->body->has_markers)
		entry.address = graph_node(code, node)->address;
	return entry;
}

/* @entries are all of one copy. False if it has no exact ones. */
static bool add_exact_entries(const struct line_query *query, const struct site *entries,
			      guint count, GArray *sites)
{
	struct body *body = debug_info_body(query->info, &entries->function);
	const struct code_map *map = code_map_of(query->info, body);
	if (!map)
		return true;
	int frame = (int)body->frames->len - 1;
	while (frame && !die_equal(&body_frame(body, frame)->die, &entries->frame))
		frame--;
	enum line_fit fit = body_is_optimized(body) ? entry_places_add(query, body, frame, sites)
						    : LINE_UNFOLLOWED;
	if (fit != LINE_UNFOLLOWED)
		return fit == LINE_EXACT;
	for (guint i = 0; i < count; i++) {
		struct site entry = skip_padding(map, frame, entries[i]);
		if (!add_ways_in(query, map, frame, &entry, sites))
			return false;
	}
	return true;
}

/* Only GCC marks an entry. Others give the lowest address, which may be padding or one of several
 * ways in. */
static bool is_in_doubt(const struct line_query *query, const struct site *entry)
{
	if (entry->kind != SITE_ENTRY || !site_is_inlined(entry))
		return false;
	const struct unit *unit = entry->function.unit;
	struct code code = { debug_info_arch(query->info)->machine, entry->address,
			     elf_file_bytes_at(debug_info_code(query->info), entry->address) };
	bool is_unmarked = !unit_is_from_gcc(unit) && unit->language != DW_LANG_Go;
	if (is_unmarked && (instruction_entry_padding(&code, 0) ||
			    (unit_is_c_or_cxx(unit) && entry->position.path &&
			     query->reader.read(query->reader.data, entry->position.path, unit))))
		return true;
	return find_join(query->info, entry) != NO_NODE;
}

static void add_copy(const struct line_query *query, const struct site *entries, guint count,
		     GArray *sites)
{
	bool has_doubt = false;
	for (guint i = 0; i < count && !has_doubt; i++)
		has_doubt = is_in_doubt(query, &entries[i]);
	guint length = sites->len;
	bool is_exact = !has_doubt || add_exact_entries(query, entries, count, sites);
	if (is_exact && sites->len > length)
		return;
	g_array_set_size(sites, length);
	for (guint i = 0; i < count; i++) {
		struct site site = entries[i];
		site.is_shared |= !is_exact;
		site_leave_nop(query->info, &site, query->conditions);
		g_array_append_val(sites, site);
	}
}

static int compare_copies(const void *left, const void *right)
{
	const struct site *a = left;
	const struct site *b = right;
	uint64_t one = a->frame.unit ? (uint64_t)a->frame.unit->number << 32 | a->frame.offset : 0;
	uint64_t other =
		b->frame.unit ? (uint64_t)b->frame.unit->number << 32 | b->frame.offset : 0;
	return (one > other) - (one < other);
}

void inlined_entries_settle(const struct line_query *query, GArray *sites)
{
	g_autoptr(GArray) entries = g_array_copy(sites);
	g_array_sort(entries, compare_copies);
	g_array_set_size(sites, 0);
	const struct site *all = (const void *)entries->data;
	for (guint start = 0, end = 0; start < entries->len; start = end) {
		while (end < entries->len && !compare_copies(&all[start], &all[end]))
			end++;
		add_copy(query, &all[start], end - start, sites);
		debug_info_shed_pages(query->info);
	}
	site_array_sort(sites);
}

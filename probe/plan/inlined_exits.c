#include "probe/plan/inlined_exits.h"

#include "dwarf/sites/inlined_entries.h"
#include "probe/plan/site_checks.h"
#include "probe/resolve/source_text.h"

#define NO_EXACT_ENTRY "no instruction runs exactly once as each call begins"

enum {
	MAX_RUN = 32 /* Of instructions, when looking at what follows an exit. */
};

/* What is known of a node. */
enum {
	IS_OWN = 1 << 0,
	IS_ENTRY = 1 << 1,	 /* A call begins whenever it runs... */
	BRANCHES_IN = 1 << 2,	 /* ...or when it branches, */
	FALLS_IN = 1 << 3,	 /* or does not. */
	IS_OUTSIDE = 1 << 4,	 /* It can be reached with no call begun. */
	IS_AFTER_ENTRY = 1 << 5, /* It cannot. */
	IS_INSIDE = 1 << 6,	 /* And it is the copy's own, or leads to one that is. */
	IS_UNSEEN = 1 << 7,	 /* It follows a landing pad or the like... */
	IS_UNSEEN_OWN = 1 << 8,	 /* ...and an instruction of the copy's. */
	FOLLOWS_EXIT = 1 << 9,
};

struct region {
	target *opened;
	const struct plan_options *options;
	struct code_map *map;
	const struct flow *flow;
	const graph *code;
	int frame;
	uint16_t *marks;
	GArray *starts; /* The first node of each call. */
};

static const struct graph_node *node_at(const struct region *region, guint node)
{
	return graph_node(region->code, node);
}

static bool has(const struct region *region, guint node, unsigned marks)
{
	return region->marks[node] & marks;
}

static bool begins_call(const struct region *region, guint from, guint to)
{
	return has(region, to, IS_ENTRY) ||
	       has(region, from, to == from + 1 ? FALLS_IN : BRANCHES_IN);
}

/* Marks @first and all that follows it before the next call begins, but for what is in @barred. */
static void spread(const struct region *region, guint first, unsigned mark, unsigned barred)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(pending, first);
	while (pending->len) {
		guint node = g_array_index(pending, guint, --pending->len);
		if (has(region, node, mark | barred))
			continue;
		region->marks[node] |= mark;
		struct nodes next = flow_successors(region->flow, node);
		for (guint i = 0; i < next.count; i++)
			if (!begins_call(region, node, next.items[i]))
				g_array_append_val(pending, next.items[i]);
	}
}

static void mark_inside(const struct region *region)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	for (guint node = 0; node < graph_size(region->code); node++)
		if (has(region, node, IS_OWN))
			g_array_append_val(pending, node);
	while (pending->len) {
		guint node = g_array_index(pending, guint, --pending->len);
		if (has(region, node, IS_INSIDE) || !has(region, node, IS_AFTER_ENTRY))
			continue;
		region->marks[node] |= IS_INSIDE;
		struct nodes before = flow_predecessors(region->flow, node);
		for (guint i = 0; i < before.count; i++)
			if (!begins_call(region, before.items[i], node))
				g_array_append_val(pending, before.items[i]);
	}
}

static bool mark_entry(const struct region *region, const struct site *entry)
{
	guint node = graph_find(region->code, site_place(entry));
	if (node == NO_NODE || entry->is_shared || has(region, node, IS_ENTRY))
		return false;
	if (!entry->condition.reg) {
		region->marks[node] |= IS_ENTRY;
		g_array_append_val(region->starts, node);
		return true;
	}
	struct code bytes = graph_code(region->code, node);
	struct condition taken = { 0 };
	condition_of_branch(bytes.machine, bytes.bytes, true, &taken);
	bool branches = taken.test == entry->condition.test;
	guint start = branches ? graph_find(region->code, node_at(region, node)->target) : node + 1;
	if (start >= graph_size(region->code) ||
	    has(region, node, branches ? BRANCHES_IN : FALLS_IN))
		return false;
	region->marks[node] |= branches ? BRANCHES_IN : FALLS_IN;
	g_array_append_val(region->starts, start);
	return true;
}

static void mark_nodes(const struct region *region)
{
	guint size = graph_size(region->code);
	for (guint node = 0; node < size; node++)
		if (code_map_is_of_frame(region->map, node, region->frame) &&
		    !node_at(region, node)->is_padding)
			region->marks[node] |= IS_OWN;
	spread(region, graph_entry(region->code), IS_OUTSIDE, IS_ENTRY);
	for (guint i = 0; i < region->starts->len; i++)
		spread(region, g_array_index(region->starts, guint, i), IS_AFTER_ENTRY, IS_OUTSIDE);
	mark_inside(region);
	for (guint node = 0; node < size; node++)
		if (flow_starts_unseen(region->flow, node))
			spread(region, node, IS_UNSEEN, IS_ENTRY);
	for (guint node = 0; node < size; node++)
		if (has(region, node, IS_UNSEEN) && has(region, node, IS_OWN))
			spread(region, node, IS_UNSEEN_OWN, 0);
}

/* The kernel returns through a thunk. */
static bool returns_at(const struct region *region, guint node)
{
	const struct graph_node *last = node_at(region, node);
	const char *callee = last->kind == INSTRUCTION_JUMP && last->target
				     ? symbol_starting_at(region->opened->symbols, last->target)
				     : NULL;
	return last->kind == INSTRUCTION_RETURN || !g_strcmp0(callee, "__x86_return_thunk");
}

static bool calls_at(const struct region *region, guint node)
{
	return node_at(region, node)->kind == INSTRUCTION_CALL ||
	       (flow_leaves_at(region->flow, node) && !returns_at(region, node));
}

/* It may well have been moved ahead of the entry, or merged with another path's. */
static bool is_slight(const struct region *region, guint node)
{
	return !calls_at(region, node) && flow_successors(region->flow, node).count <= 1 &&
	       !(node_at(region, node)->traits & TRAIT_STORE);
}

static bool closes_foreign_loop(const struct region *region, guint node)
{
	struct nodes next = flow_successors(region->flow, node);
	for (guint i = 0; i < next.count; i++)
		if (has(region, next.items[i], IS_INSIDE) && !has(region, next.items[i], IS_OWN) &&
		    !begins_call(region, node, next.items[i]) &&
		    flow_goes_back(region->flow, node, next.items[i]))
			return true;
	return false;
}

static const char *check_node(const struct region *region, guint node)
{
	bool is_own = has(region, node, IS_OWN), is_inside = has(region, node, IS_INSIDE);
	if ((is_inside && has(region, node, IS_UNSEEN)) ||
	    (has(region, node, IS_UNSEEN_OWN) && flow_leaves_at(region->flow, node)))
		return "it can be entered where the code shows no way in, as after an exception";
	if (is_own && has(region, node, IS_OUTSIDE) && !is_slight(region, node))
		return "the compiler has merged some of its code with that of other paths";
	if (is_inside && !is_own && (calls_at(region, node) || closes_foreign_loop(region, node)))
		return "the compiler has moved a call or a loop of the caller's into its code";
	if (is_inside && calls_at(region, node) && flow_leaves_at(region->flow, node))
		return "it leaves its caller by a tail call";
	return NULL;
}

/* The call or dead end that the code comes to from @node with no branch; or NO_NODE. */
static guint run_to_stop(const struct region *region, guint node)
{
	for (unsigned i = 0; i < MAX_RUN && !has(region, node, IS_ENTRY); i++) {
		struct nodes next = flow_successors(region->flow, node);
		if (calls_at(region, node) || (!next.count && !flow_leaves_at(region->flow, node)))
			return node;
		if (next.count != 1)
			break;
		node = next.items[0];
	}
	return NO_NODE;
}

/* Equal endings are kept only once, and then count as those of just one of their paths. */
static bool may_go_on_at(const struct region *region, guint last, guint node)
{
	struct line_query query = line_query_of(region->opened, true);
	guint stop = run_to_stop(region, node);
	return stop != NO_NODE && has(region, stop, IS_OUTSIDE) &&
	       copy_may_own_call(&query, region->map, region->frame, last, stop);
}

static bool can_probe(const struct region *region, guint node)
{
	return site_is_allowed(region->opened, node_at(region, node)->address, region->options,
			       NULL);
}

/* On one instruction, the probes that begin a call run before those that end one. */
static bool place_exit(const struct region *region, guint from, guint to, struct inlined_exit *way)
{
	bool takes_probe = !begins_call(region, from, to) &&
			   !has(region, to, BRANCHES_IN | FALLS_IN) && can_probe(region, to);
	*way = (struct inlined_exit){ node_at(region, to)->address };
	if (takes_probe && flow_predecessors(region->flow, to).count == 1 &&
	    to != graph_entry(region->code))
		return true;
	const struct graph_node *last = node_at(region, from);
	struct code bytes = graph_code(region->code, from);
	struct inlined_exit early = { last->address };
	changes_add(&early.changes, &bytes);
	bool is_decided = flow_successors(region->flow, from).count == 1
				  ? is_slight(region, from)
				  : last->kind == INSTRUCTION_BRANCH &&
					    last->target != last->address + last->size &&
					    condition_of_branch(bytes.machine, bytes.bytes,
								to != from + 1, &early.condition);
	if (is_decided && !has(region, from, BRANCHES_IN | FALLS_IN) && can_probe(region, from)) {
		*way = early;
		return true;
	}
	way->is_join = true;
	return takes_probe;
}

static const char *add_exits_of(const struct region *region, guint from, GArray *exits)
{
	static const char unprobed[] = "no probe can sit on one of its exits";
	struct inlined_exit way = { node_at(region, from)->address };
	if (flow_leaves_at(region->flow, from)) {
		g_array_append_val(exits, way);
		return can_probe(region, from) ? NULL : unprobed;
	}
	struct nodes next = flow_successors(region->flow, from);
	for (guint i = 0; i < next.count; i++) {
		guint to = next.items[i];
		if (has(region, to, IS_INSIDE) && !begins_call(region, from, to))
			continue;
		if (!place_exit(region, from, to, &way))
			return unprobed;
		if (may_go_on_at(region, from, to))
			return "the compiler may have merged its last call with another path's";
		if (!way.is_join || !has(region, to, FOLLOWS_EXIT))
			g_array_append_val(exits, way);
		region->marks[to] |= way.is_join ? FOLLOWS_EXIT : 0;
	}
	return NULL;
}

static bool is_beside_inside(const struct region *region, guint node)
{
	struct nodes before = flow_predecessors(region->flow, node);
	for (guint i = 0; i < before.count; i++)
		if (has(region, before.items[i], IS_INSIDE))
			return true;
	return has(region, node, IS_INSIDE | BRANCHES_IN | FALLS_IN);
}

/* GCC marks where each statement starts. One on a path that passes no entry is of an unseen call.
 */
static bool has_stray_statement(const struct region *region)
{
	const struct body *body = region->map->body;
	for (guint i = 0; body->has_markers && i < body->rows->len; i++) {
		guint node = region->map->marker_frames[i] == region->frame
				     ? graph_find(region->code, body_row(body, i)->address)
				     : NO_NODE;
		if (node != NO_NODE && has(region, node, IS_OUTSIDE) &&
		    !is_beside_inside(region, node))
			return true;
	}
	return false;
}

/* A call that only computes may be worked out in advance or shared, and leave no copy at all. */
static bool has_effect(const struct region *region)
{
	for (guint node = 0; node < graph_size(region->code); node++)
		if (has(region, node, IS_OWN) &&
		    (calls_at(region, node) || node_at(region, node)->traits & TRAIT_STORE))
			return true;
	return !body_is_optimized(region->map->body);
}

static bool has_landing_pads(const struct region *region)
{
	for (guint node = 0; node < graph_size(region->code); node++)
		if (has(region, node, IS_UNSEEN))
			return true;
	return false;
}

static const char *find_exits(const struct region *region, GArray *exits)
{
	const char *reason = NULL;
	mark_nodes(region);
	if (!has_effect(region))
		return "it only computes a value, so other calls of it may have left no code";
	for (guint i = 0; i < region->starts->len; i++)
		if (!has(region, g_array_index(region->starts, guint, i), IS_INSIDE))
			return "the compiler has left it no code of its own on some path";
	for (guint node = 0; !reason && node < graph_size(region->code); node++)
		reason = check_node(region, node);
	if (!reason && has_stray_statement(region))
		reason = "some of its statements run on a path that passes none of its entries";
	for (guint node = 0; !reason && node < graph_size(region->code); node++)
		reason = has(region, node, IS_INSIDE) ? add_exits_of(region, node, exits) : NULL;
	for (guint i = 0; !reason && i < exits->len; i++)
		if (g_array_index(exits, struct inlined_exit, i).is_join &&
		    has_landing_pads(region))
			reason = "an exception could lead to its exit too";
	return reason || exits->len ? reason : "it never returns";
}

/* The debug info's own entries serve only where the source cannot be laid beside the code. */
static const char *settle_entries(const struct line_query *query, struct body *body, int frame,
				  GArray *entries)
{
	g_autoptr(GArray) exact = site_array_new();
	enum line_fit fit = body_is_optimized(body) ? entry_places_add(query, body, frame, exact)
						    : LINE_UNFOLLOWED;
	if (fit == LINE_UNFOLLOWED) {
		inlined_entries_settle(query, entries);
		return NULL;
	}
	if (fit != LINE_EXACT || !exact->len)
		return NO_EXACT_ENTRY;
	g_array_set_size(entries, 0);
	g_array_append_vals(entries, exact->data, exact->len);
	return copy_may_lack_a_sibling(query, body->map, frame)
		       ? "another call of it in the same function may have been optimized away"
		       : NULL;
}

GArray *inlined_exits_find(target *opened, GArray *entries, const struct plan_options *options,
			   const char **reason)
{
	struct site first = g_array_index(entries, struct site, 0);
	struct line_query query = line_query_of(opened, true);
	struct body *body = debug_info_body(opened->debug, &first.function);
	struct code_map *map = code_map_of(opened->debug, body);
	int frame = (int)body->frames->len - 1;
	while (frame && !die_equal(&body_frame(body, frame)->die, &first.frame))
		frame--;
	*reason = !map || !frame || !graph_is_sound(flow_graph(map->flow))
			  ? "its caller cannot be decoded"
			  : settle_entries(&query, body, frame, entries);
	if (*reason)
		return NULL;
	g_autofree uint16_t *marks = g_new0(uint16_t, graph_size(flow_graph(map->flow)));
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(guint));
	struct region region = { opened, options, map,	 map->flow, flow_graph(map->flow),
				 frame,	 marks,	  starts };
	*reason = NO_EXACT_ENTRY;
	for (guint i = 0; i < entries->len; i++)
		if (!mark_entry(&region, &g_array_index(entries, struct site, i)))
			return NULL;
	g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(struct inlined_exit));
	*reason = find_exits(&region, exits);
	return *reason ? NULL : g_steal_pointer(&exits);
}

#include "dwarf/lines/anchors.h"

#include "code/effects.h"

enum {
	MAX_TABLE_CODE = 8 /* Instructions. */
};

static enum node_effect effect_of(const struct flow *flow, guint node)
{
	const struct graph_node *one = graph_node(flow_graph(flow), node);
	guint ways = flow_successors(flow, node).count;
	if (one->kind == INSTRUCTION_BRANCH || ways > 1)
		return EFFECT_DECISION;
	if (one->kind == INSTRUCTION_CALL ||
	    (one->kind == INSTRUCTION_JUMP && flow_leaves_at(flow, node)))
		return EFFECT_CALL;
	if (!ways && one->kind == INSTRUCTION_PLAIN && !one->is_padding)
		return EFFECT_TRAP;
	return one->traits & TRAIT_STORE ? EFFECT_STORE : EFFECT_NONE;
}

/* The deepest level that @node has code or a marker of. Sets *@starts_call if it starts @call. */
static guint depth_at(const struct routes *routes, const struct node_role *roles, guint node,
		      guint call, bool *starts_call)
{
	const struct mapped_node *mapped = &routes->map->nodes[node];
	guint depth = roles[node].step == NO_STEP ? 0 : routes->steps[roles[node].step].level;
	*starts_call = false;
	for (guint i = 0; i < mapped->own_rows; i++) {
		guint step = routes_step_of_marker(routes, mapped->row - i);
		if (step != NO_STEP && !*starts_call)
			depth = MAX(depth, routes->steps[step].level);
		*starts_call |= step == call;
	}
	return depth;
}

/* Whether the inlined call of @level can run before @from, with no other statement between. */
static bool follows_call(const struct routes *routes, const struct node_role *roles, guint from,
			 const struct level *level)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	g_array_append_val(pending, from);
	for (guint i = 0; i < pending->len; i++) {
		guint node = g_array_index(pending, guint, i);
		bool starts_call;
		if (depth_at(routes, roles, node, level->call, &starts_call) >
		    routes->steps[level->call].level)
			return true;
		if (starts_call ||
		    (role_is_anchor(&roles[node]) && roles[node].step != level->call &&
		     roles[node].step != level->rest))
			continue;
		struct nodes before = flow_predecessors(routes->map->flow, node);
		for (guint k = 0; k < before.count; k++)
			if (g_hash_table_add(seen, GUINT_TO_POINTER(before.items[k])))
				g_array_append_val(pending, before.items[k]);
	}
	return false;
}

/* The code of a statement with an inlined call runs before that call, or after it. */
static void split_at_calls(const struct routes *routes, struct node_role *roles, guint count)
{
	for (guint node = 0; node < count; node++) {
		struct node_role *role = &roles[node];
		if (!role_is_anchor(role))
			continue;
		const struct step *step = &routes->steps[role->step];
		const struct level *level = &routes->levels[step->level];
		bool decides = step->statement->kind == STATEMENT_TEST &&
			       !step->statement->has_choice && role->is_own &&
			       role->effect == EFFECT_DECISION;
		if (role->step == level->call &&
		    (decides || follows_call(routes, roles, node, level)))
			role->step = level->rest;
	}
}

/* clang gives a switch's line to the test of its range, and none to the jump that follows. */
static void name_table_jump(const struct routes *routes, struct node_role *roles, guint jump)
{
	for (guint node = jump, count = 0; count < MAX_TABLE_CODE; count++) {
		struct nodes before = flow_predecessors(routes->map->flow, node);
		if (before.count != 1)
			return;
		node = before.items[0];
		if (roles[node].step != NO_STEP &&
		    routes->steps[roles[node].step].statement->is_switch) {
			roles[jump].step = roles[node].step;
			roles[jump].is_own = roles[node].is_own;
			return;
		}
		if (role_is_anchor(&roles[node]))
			return;
	}
}

static void note_code(struct routes *routes, const struct node_role *roles, guint count)
{
	for (const struct node_role *role = roles; role < roles + count; role++) {
		if (role->step == NO_STEP)
			continue;
		struct step *step = &routes->steps[role->step];
		step->has_code = true;
		step->has_store |= role->effect == EFFECT_STORE && role->is_own;
		step->has_call |= role->effect == EFFECT_CALL && role->is_own;
		step->has_branch |= role->effect == EFFECT_DECISION && role->is_own;
		step->has_inlined_anchor |= role_is_anchor(role) && !role->is_own;
	}
}

struct node_role *anchors_find(struct routes *routes)
{
	guint count = graph_size(flow_graph(routes->map->flow));
	struct node_role *roles = g_new0(struct node_role, count);
	for (guint node = 0; node < count; node++) {
		struct node_role *role = &roles[node];
		role->step = routes_step_of_node(routes, node, &role->is_own);
		role->effect = effect_of(routes->map->flow, node);
	}
	for (guint node = 0; node < count; node++)
		if (roles[node].step == NO_STEP && roles[node].effect == EFFECT_DECISION)
			name_table_jump(routes, roles, node);
	split_at_calls(routes, roles, count);
	note_code(routes, roles, count);
	return roles;
}

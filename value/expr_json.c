#include "value/expr_json.h"

enum {
	WORD_BITS = 64,
	WORD_BYTES = 8,
	MAX_DEPTH = 1024,
};

/* Those without a name exist only while kp resolves, or only after it. */
static const char *const op_names[] = {
	[EXPR_CONSTANT] = "constant",
	[EXPR_REGISTER] = "register",
	[EXPR_ENTRY_REGISTER] = "entry_register",
	[EXPR_LINK_ADDRESS] = "link_address",
	[EXPR_SYMBOL] = "symbol",
	[EXPR_INPUT] = "input",
	[EXPR_LOAD] = "load",
	[EXPR_EXTEND] = "extend",
	[EXPR_SWAP] = "swap",
	[EXPR_PER_CPU] = "per_cpu",
	[EXPR_AT_ENTRY] = "at_entry",
	[EXPR_SELECT] = "select",
	[EXPR_ADD] = "add",
	[EXPR_SUBTRACT] = "subtract",
	[EXPR_MULTIPLY] = "multiply",
	[EXPR_DIVIDE] = "divide",
	[EXPR_MODULO] = "modulo",
	[EXPR_AND] = "and",
	[EXPR_OR] = "or",
	[EXPR_XOR] = "xor",
	[EXPR_SHIFT_LEFT] = "shift_left",
	[EXPR_SHIFT_RIGHT] = "shift_right",
	[EXPR_EQUAL] = "equal",
	[EXPR_LESS] = "less",
};
static const char *const input_names[INPUT_COUNT] = {
	[INPUT_CPU] = "cpu",   [INPUT_PID] = "pid",   [INPUT_TID] = "tid",
	[INPUT_TASK] = "task", [INPUT_COMM] = "comm", [INPUT_THREAD_POINTER] = "thread_pointer",
};
static const char *const space_names[] = { [SPACE_USER] = "user", [SPACE_KERNEL] = "kernel" };

unsigned expr_to_json(const expr *tree, json_object *list, GHashTable *known)
{
	void *place;
	if (g_hash_table_lookup_extended(known, tree, NULL, &place))
		return GPOINTER_TO_UINT(place);
	json_object *node = json_object_new_object();
	json_set_text(node, "op", op_names[tree->op]);
	if (tree->name || tree->op == EXPR_INPUT)
		json_set_text(node, "name", tree->name ? tree->name : input_names[tree->number]);
	else if (tree->number)
		json_set_number(node, "number", (int64_t)tree->number);
	if (tree->is_signed)
		json_set_bool(node, "signed", true);
	if (tree->space)
		json_set_text(node, "space", space_names[tree->space]);
	json_object *operands = tree->operands[0] ? json_set_array(node, "of") : NULL;
	for (int i = 0; i < MAX_EXPR_OPERANDS && tree->operands[i]; i++)
		json_object_array_add(operands, json_object_new_int64(expr_to_json(
							tree->operands[i], list, known)));
	unsigned index = (unsigned)json_object_array_length(list);
	json_object_array_add(list, node);
	g_hash_table_insert(known, (void *)tree, GUINT_TO_POINTER(index));
	return index;
}

static size_t count_operands(enum expr_op op)
{
	return op < EXPR_LOAD ? 0 : op < EXPR_SELECT ? 1 : op == EXPR_SELECT ? 3 : 2;
}

static const expr *make_node(json_object *node, enum expr_op op, const expr *const *of)
{
	uint64_t number = (uint64_t)json_get_number(node, "number");
	const char *name = json_get_text(node, "name"), *space = json_get_text(node, "space");
	bool is_signed = json_get_number(node, "signed");
	int input = json_find_name(name, input_names, G_N_ELEMENTS(input_names));
	int where = space ? json_find_name(space, space_names, G_N_ELEMENTS(space_names)) : 0;
	switch (op) {
	case EXPR_SYMBOL:
		return name && *name ? expr_symbol(name) : NULL;
	case EXPR_INPUT:
		return input < 0 ? NULL : expr_leaf(op, (uint64_t)input);
	case EXPR_LOAD:
		return number - 1 < WORD_BYTES && where >= 0
			       ? expr_load(of[0], (unsigned)number, (enum memory_space)where)
			       : NULL;
	case EXPR_EXTEND:
		return number < WORD_BITS ? expr_extend(of[0], (unsigned)number, is_signed) : NULL;
	case EXPR_SWAP:
		return number == 2 || number == 4 || number == WORD_BYTES
			       ? expr_unary(op, number, of[0])
			       : NULL;
	case EXPR_AT_ENTRY:
		return expr_needs_entry(of[0]) ? NULL : expr_unary(op, 0, of[0]);
	case EXPR_PER_CPU:
		return expr_unary(op, 0, of[0]);
	case EXPR_SELECT:
		return expr_select(of[0], of[1], of[2]);
	default:
		return op < EXPR_LOAD ? expr_leaf(op, number)
				      : (is_signed ? expr_signed : expr_binary)(op, of[0], of[1]);
	}
}

GPtrArray *exprs_from_json(json_object *list)
{
	g_autoptr(GPtrArray) trees = g_ptr_array_new();
	size_t count = json_length(list);
	g_autofree unsigned *depths = g_new0(unsigned, count + 1);
	for (size_t i = 0; i < count; i++) {
		json_object *node = json_object_array_get_idx(list, i);
		json_object *places = json_object_object_get(node, "of");
		int op =
			json_find_name(json_get_text(node, "op"), op_names, G_N_ELEMENTS(op_names));
		if (op < 0 || json_length(places) != count_operands(op))
			return NULL;
		const expr *operands[MAX_EXPR_OPERANDS] = { NULL };
		for (size_t k = 0; k < count_operands(op); k++) {
			json_object *item = json_object_array_get_idx(places, k);
			uint64_t place = (uint64_t)json_object_get_int64(item);
			if (!json_object_is_type(item, json_type_int) || place >= i)
				return NULL;
			operands[k] = trees->pdata[place];
			depths[i] = MAX(depths[i], depths[place] + 1);
		}
		const expr *made = make_node(node, op, operands);
		if (!made || made->size > MAX_STORED_EXPR_NODES || depths[i] > MAX_DEPTH)
			return NULL;
		g_ptr_array_add(trees, (void *)made);
	}
	return g_steal_pointer(&trees);
}

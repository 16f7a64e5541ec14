#include "trace/why/suspects.h"

#include "trace/why/decider.h"
#include "trace/why/region.h"
#include "trace/why/source.h"

enum {
	MAX_CARRIERS = 64, /* The registers, and then places on the stack. */
	MAX_RECALLED = 4,
	/* With nothing seen, callees are probed in advance while these allow it. */
	MAX_GUESSED_KPROBES = 100,
	MAX_GUESSED_UPROBES = 400,
	MAX_GUESSED_DEPTH = 12,
};

struct suspects {
	atlas *map;
	GPtrArray *trees;
};

/* One search, through all of its functions. */
struct hunt {
	suspects *all;
	uint64_t number;
	struct cause *found; /* NULL if only the probes are of interest. */
	GHashTable *guessed;
	guint most_wanted, depth;
	bool is_vague, is_new;
};

/* What a function may return. */
struct verdict {
	bool has_error;
	uint16_t arguments; /* The registers that it may give back. */
};

/* Just before the instruction `op`, the value is in `carrier`. */
struct clue {
	guint stretch, op, carrier;
};

/* The part of a hunt that lies in one function. */
struct search_back {
	struct hunt *hunt;
	const region *area;
	const struct callers *outer;
	GArray *pending, *slots;
	uint64_t *tried;      /* The carriers, for each stretch and instruction. */
	GHashTable *verdicts; /* For each call that has been looked into. */
	struct verdict verdict;
	bool is_own;
};

static struct verdict examine(struct hunt *hunt, struct address function, const char *name,
			      const struct sighting *seen, const struct callers *outer);

static void add_clue(const struct search_back *back, struct clue added)
{
	uint64_t *tried =
		&back->tried[(size_t)added.stretch * back->area->code->ops->len + added.op];
	if (!(*tried >> added.carrier & 1))
		g_array_append_val(back->pending, added);
	*tried |= UINT64_C(1) << added.carrier;
}

/* MAX_CARRIERS if the operand is neither a register nor on the stack. */
static guint carrier_of(const struct search_back *back, const struct x86_operand *operand,
			bool may_add)
{
	if (operand->kind == X86_OPERAND_REGISTER && operand->reg < X86_REGISTERS)
		return operand->reg;
	if (operand->kind != X86_OPERAND_MEMORY || operand->index != X86_NO_REGISTER ||
	    (operand->reg != X86_SP && operand->reg != X86_BP))
		return MAX_CARRIERS;
	uint64_t key = operand->number * 2 + (operand->reg == X86_SP);
	guint index = 0;
	while (index < back->slots->len && g_array_index(back->slots, uint64_t, index) != key)
		index++;
	if (index == back->slots->len && (!may_add || X86_REGISTERS + index == MAX_CARRIERS))
		return MAX_CARRIERS;
	if (index == back->slots->len)
		g_array_append_val(back->slots, key);
	return X86_REGISTERS + index;
}

static bool fits(const struct hunt *hunt, uint64_t number)
{
	if (hunt->number == ANY_FAILURE)
		return !number || number_is_error(number);
	return (uint32_t)number == (uint32_t)hunt->number;
}

static void want_passage(struct hunt *hunt, const struct sighting *seen)
{
	const char *obstacle;
	atlas *map = hunt->all->map;
	struct routine *code = atlas_routine(map, atlas_locate(map, seen->function), &obstacle);
	g_autoptr(region) area = code ? region_new(map, code, seen, true) : NULL;
	hunt->is_new |= area && region_want(area, map);
}

/* The last of a group has given the result, by way of those that have jumped to it. */
static struct verdict examine_group(struct hunt *hunt, const struct sighting *seen, guint first,
				    guint count, const struct callers *outer)
{
	const struct sighting *last = sighting_call(seen, first + count - 1);
	struct verdict found = examine(hunt, atlas_locate(hunt->all->map, last->function),
				       last->name, last, outer);
	for (guint i = first + count - 1;
	     i-- > first && sighting_call(seen, i)->name != last->name;) {
		if (found.has_error || found.arguments)
			want_passage(hunt, sighting_call(seen, i));
		hunt->is_vague |= found.arguments;
	}
	return found;
}

/* @part is the stretch that ends in the call, if the tracer has seen it. */
static void follow_call(struct search_back *back, struct clue at, const struct stretch *part)
{
	struct hunt *hunt = back->hunt;
	const struct routine *code = back->area->code;
	const struct op *one = routine_op(code, at.op);
	struct callers link = { code, at.op, back->outer };
	const void *key = part ? (const void *)part : one;
	struct verdict *found = g_hash_table_lookup(back->verdicts, key);
	if (!found) {
		found = g_new0(struct verdict, 1);
		g_hash_table_insert(back->verdicts, (void *)key, found);
		if (part)
			*found = examine_group(hunt, back->area->seen, part->first, part->count,
					       &link);
		else if (one->callee_name || !back->area->seen)
			*found = examine(hunt, atlas_callee(hunt->all->map, code, one),
					 one->callee_name, NULL, &link);
	}
	back->verdict.has_error |= found->has_error;
	for (at.carrier = 0; at.carrier < X86_REGISTERS; at.carrier++)
		if (found->arguments >> at.carrier & 1)
			add_clue(back, at);
}

static void follow_move(struct search_back *back, struct clue at, const struct x86_operand *from)
{
	at.carrier = carrier_of(back, from, true);
	if (at.carrier < MAX_CARRIERS)
		add_clue(back, at);
	else
		back->is_own |= from->kind != X86_OPERAND_NUMBER || fits(back->hunt, from->number);
}

/* The value is in its carrier after the instruction of @at. */
static void step_back(struct search_back *back, struct clue at, const struct stretch *part)
{
	const struct op *one = routine_op(back->area->code, at.op);
	const struct x86_operation *operation = &one->operation;
	enum x86_action action = operation->action;
	bool is_stacked = at.carrier >= X86_REGISTERS;
	bool is_written = is_stacked ? carrier_of(back, &operation->to, false) == at.carrier &&
					       action != X86_COMPARE && action != X86_TEST
				     : operation->written >> at.carrier & 1;
	if (one->kind == OP_CALL && at.carrier == one->result) {
		follow_call(back, at, part);
	} else if (one->kind == OP_CALL || action == X86_NOTHING || !is_written) {
		/* A callee may have been given the address. */
		back->hunt->is_vague |= one->kind == OP_CALL && is_stacked;
		add_clue(back, at);
	} else if (action == X86_MOVE || action == X86_MOVE_SIGNED || action == X86_MOVE_UNSIGNED ||
		   action == X86_MOVE_IF) {
		follow_move(back, at, &operation->from);
		if (action == X86_MOVE_IF)
			add_clue(back, at);
	} else if (action == X86_XOR && carrier_of(back, &operation->from, false) == at.carrier) {
		back->is_own |= fits(back->hunt, 0);
	} else {
		back->is_own = true;
		back->hunt->is_vague = true;
		add_clue(back, at);
	}
}

static void follow_clue(struct search_back *back, struct clue at)
{
	const region *area = back->area;
	const struct stretch *before = at.stretch ? region_stretch(area, at.stretch - 1) : NULL;
	if (!at.stretch && at.op == area->code->entry) {
		bool is_argument = memchr(argument_registers, (int)at.carrier, ARGUMENT_REGISTERS);
		back->verdict.arguments |= is_argument ? 1U << at.carrier : 0;
		back->is_own |= at.carrier >= X86_REGISTERS;
	}
	const GArray *previous = routine_op(area->code, at.op)->previous;
	for (guint i = 0; i < previous->len; i++) {
		guint op = op_link(previous, i);
		if (before && before->end == op)
			step_back(back, (struct clue){ at.stretch - 1, op, at.carrier }, before);
		if (region_stretch(area, at.stretch)->is_live[op] && region_passes(area, op))
			step_back(back, (struct clue){ at.stretch, op, at.carrier }, NULL);
	}
}

static void add_candidate(struct hunt *hunt, const char *name, const struct routine *code,
			  const struct callers *outer)
{
	if (hunt->found)
		cause_add_function(hunt->found, name ? name : "a function", code, outer);
}

static struct verdict search_region(struct hunt *hunt, const region *area,
				    const struct callers *outer)
{
	guint size = area->code->ops->len, last = area->stretches->len - 1;
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct clue));
	g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree uint64_t *tried = g_new0(uint64_t, (size_t)size * (last + 1));
	g_autoptr(GHashTable) verdicts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct search_back back = { hunt, area, outer, pending, slots, tried, verdicts };
	for (guint op = 0; op < size; op++) {
		if (!region_stretch(area, last)->is_live[op] || !region_leaves_at(area, op))
			continue;
		if (routine_op(area->code, op)->exit == EXIT_RETURN)
			add_clue(&back, (struct clue){ last, op, X86_AX });
		else
			follow_call(&back, (struct clue){ last, op }, NULL);
	}
	for (guint i = 0; i < pending->len; i++)
		follow_clue(&back, g_array_index(pending, struct clue, i));
	if (back.is_own)
		add_candidate(hunt, area->code->name, area->code, outer);
	back.verdict.has_error |= back.is_own;
	return back.verdict;
}

/* Nothing was seen of it, so all of its paths count, and its callees as far as there is room. */
static struct verdict guess(struct hunt *hunt, struct routine *code, const struct callers *outer)
{
	atlas *map = hunt->all->map;
	add_candidate(hunt, code->name, code, outer);
	hunt->is_vague = true;
	guint cost = 0;
	for (guint i = 0; i < code->ops->len; i++)
		cost += routine_needs_probe(code, i) && !routine_op(code, i)->is_wanted;
	if ((outer && map->wanted + cost > hunt->most_wanted) || hunt->depth > MAX_GUESSED_DEPTH ||
	    !g_hash_table_add(hunt->guessed, code))
		return (struct verdict){ true };
	g_autoptr(region) area = region_new(map, code, NULL, false);
	hunt->is_new |= atlas_want_from(map, code, code->entry);
	struct cause *found = g_steal_pointer(&hunt->found);
	hunt->depth++;
	if (area)
		search_region(hunt, area, outer);
	hunt->depth--;
	hunt->found = found;
	return (struct verdict){ true };
}

static struct verdict examine(struct hunt *hunt, struct address function, const char *name,
			      const struct sighting *seen, const struct callers *outer)
{
	const char *obstacle;
	atlas *map = hunt->all->map;
	struct routine *code = atlas_routine(map, function, &obstacle);
	if (!code) {
		add_candidate(hunt, name, NULL, outer);
		hunt->is_vague = true;
		return (struct verdict){ true };
	}
	g_autoptr(region) area = seen ? region_new(map, code, seen, false) : NULL;
	if (!area)
		return guess(hunt, code, outer);
	struct verdict found = search_region(hunt, area, outer);
	if (found.has_error || found.arguments || !outer)
		hunt->is_new |= region_want(area, map);
	return found;
}

static struct hunt hunt_start(suspects *all, uint64_t number, GHashTable *guessed)
{
	guint room = target_is_program(all->map->home) ? MAX_GUESSED_UPROBES : MAX_GUESSED_KPROBES;
	return (struct hunt){ all, number, .guessed = guessed, all->map->wanted + room };
}

struct cause *suspects_add_sighting(suspects *all, struct sighting *top, uint64_t number)
{
	g_autoptr(GHashTable) guessed = g_hash_table_new(NULL, NULL);
	struct hunt hunt = hunt_start(all, number, guessed);
	struct cause *found = hunt.found = cause_new();
	g_ptr_array_add(all->trees, top);
	struct verdict verdict = examine_group(&hunt, top, 0, sighting_group_size(top, 0), NULL);
	if (!verdict.has_error)
		want_passage(&hunt, sighting_call(top, 0));
	found->is_certain = !hunt.is_vague && !verdict.arguments && found->culprits->len == 1;
	found->is_open = hunt.is_new;
	return found;
}

/* The latest calls of @code under @seen come first. */
static void recall(const suspects *all, const struct sighting *seen, const char *name,
		   GPtrArray *places, GArray *indexes)
{
	for (guint i = seen->calls->len; i-- && places->len < MAX_RECALLED;) {
		if (sighting_call(seen, i)->name == name) {
			g_ptr_array_add(places, (void *)seen);
			g_array_append_val(indexes, i);
		}
		recall(all, sighting_call(seen, i), name, places, indexes);
	}
}

/* Each call of @code is the one at that index among the calls of that place. */
static void recall_all(const suspects *all, const struct routine *code, GPtrArray *places,
		       GArray *indexes)
{
	const char *name =
		g_intern_string(symbol_starting_at(code->opened->symbols, code->address));
	for (guint i = all->trees->len; i--;)
		recall(all, all->trees->pdata[i], name, places, indexes);
}

bool suspects_add_routine(suspects *all, struct routine *code, uint64_t number)
{
	g_autoptr(GHashTable) guessed = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) places = g_ptr_array_new();
	g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(guint));
	struct hunt hunt = hunt_start(all, number, guessed);
	recall_all(all, code, places, indexes);
	for (guint i = 0; i < places->len; i++) {
		guint first = op_link(indexes, i);
		examine_group(&hunt, places->pdata[i], first,
			      sighting_group_size(places->pdata[i], first), NULL);
	}
	if (!routine_op(code, code->first_probe)->is_wanted)
		guess(&hunt, code, NULL);
	return !routine_op(code, code->first_probe)->is_probed &&
	       routine_op(code, code->first_probe)->is_wanted;
}

struct address suspects_recall_callee(const suspects *all, const struct routine *code, guint op)
{
	g_autoptr(GPtrArray) places = g_ptr_array_new();
	g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(guint));
	const struct op *one = routine_op(code, op);
	recall_all(all, code, places, indexes);
	for (guint i = 0; i < places->len; i++) {
		guint index = op_link(indexes, i);
		const struct sighting *seen = sighting_call(places->pdata[i], index);
		if (one->exit && sighting_group_size(places->pdata[i], index) > 1)
			return atlas_locate(all->map,
					    sighting_call(places->pdata[i], index + 1)->function);
		for (guint k = 0; k < seen->calls->len; k++) {
			struct address from =
				atlas_locate(all->map, sighting_call(seen, k)->return_address);
			if (from.opened == code->opened && op_returns_to(one, from.at))
				return atlas_locate(all->map, sighting_call(seen, k)->function);
		}
	}
	return (struct address){ 0 };
}

suspects *suspects_new(atlas *map)
{
	suspects *all = g_new(suspects, 1);
	*all = (suspects){ map, g_ptr_array_new_with_free_func((GDestroyNotify)sighting_free) };
	return all;
}

void suspects_free(suspects *all)
{
	if (!all)
		return;
	g_ptr_array_unref(all->trees);
	g_free(all);
}

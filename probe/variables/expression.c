#include "probe/variables/expression.h"

#include "dwarf/sites/entry_sites.h"
#include "probe/variables/access.h"
#include "probe/variables/arithmetic.h"
#include "probe/variables/at_entry.h"
#include "probe/variables/elements.h"
#include "probe/variables/this_cpu.h"
#include "probe/variables/types.h"
#include "value/made_type.h"

static const struct walker *walker_of(const struct evaluator *evaluator)
{
	return &evaluator->scope->walker;
}

static bool find_type(const struct walker *walker, const term *tree, struct type *type,
		      failure *why)
{
	if (!types_find(walker->target, walker->site, tree->type, type, why))
		return false;
	for (unsigned i = 0; i < tree->stars; i++)
		*type = type_make_pointer(*type, walker->target->arch->address_size);
	return true;
}

static struct object object_of_number(const struct walker *walker, const term *tree)
{
	bool fits = tree->number <= (tree->is_unsigned ? UINT32_MAX : INT32_MAX);
	unsigned size = tree->is_long ? walker->target->arch->address_size : sizeof(int32_t);
	struct type type = type_make_integer(fits ? size : sizeof(int64_t),
					     !tree->is_unsigned && tree->number <= INT64_MAX);
	return object_of_value(type, expr_constant(tree->number));
}

/* Here a name may be an enumerator too. Looking for one takes long if there is none. */
static bool evaluate_operand(const struct evaluator *evaluator, const term *tree,
			     struct object *object, failure *why)
{
	if (term_evaluate(evaluator, tree, object, why))
		return true;
	const struct walker *walker = walker_of(evaluator);
	if (tree->kind != TERM_NAME || why->code != FAILURE_UNKNOWN)
		return false;
	g_auto(failure) other = { 0 };
	if (types_find_enumerator(walker->target, walker->site, tree->text, object, &other)) {
		failure_clear(why);
		return true;
	}
	if (other.code)
		return failure_move(why, &other);
	char *hint = g_steal_pointer(&why->hint);
	failure_set(why, FAILURE_UNKNOWN, "names '%s', which is no variable or enumerator",
		    tree->text);
	why->hint = hint;
	return failure_add_hint(why, "Debug info has no macros, so write the number for one.");
}

static const expr *evaluate_number(const struct evaluator *evaluator, const term *tree,
				   failure *why)
{
	struct object object;
	return evaluate_operand(evaluator, tree, &object, why)
		       ? arithmetic_value(walker_of(evaluator), &object, why)
		       : NULL;
}

static bool evaluate_member(const struct evaluator *evaluator, const term *tree,
			    struct object *object, failure *why)
{
	const term *owner = tree->operands[0];
	g_autofree char *path = term_format(owner);
	if (term_evaluate(evaluator, owner, object, why))
		return access_member(walker_of(evaluator), object, tree->text,
				     tree->kind == TERM_ARROW, path, why);
	/* Go's main.count has been read as the variable "main" and a member. */
	const struct unit *unit = walker_of(evaluator)->site->function.unit;
	if (!unit || unit->language != DW_LANG_Go || tree->kind != TERM_DOT ||
	    owner->kind != TERM_NAME || why->code != FAILURE_UNKNOWN)
		return false;
	failure_clear(why);
	g_autofree char *whole = g_strconcat(owner->text, ".", tree->text, NULL);
	return roots_find_name(evaluator, whole, object, why);
}

static bool evaluate_elements(const struct evaluator *evaluator, const term *tree,
			      struct object *object, failure *why)
{
	if (!term_evaluate(evaluator, tree->operands[0], object, why))
		return false;
	g_autofree char *path = term_format(tree->operands[0]);
	const expr *index = evaluate_number(evaluator, tree->operands[1], why);
	if (!index || tree->kind == TERM_INDEX)
		return index && elements_pick(walker_of(evaluator), object, index, path, why);
	const expr *end = evaluate_number(evaluator, tree->operands[2], why);
	return end && elements_slice(walker_of(evaluator), object, index, end, path, why);
}

static bool evaluate_unary(const struct evaluator *evaluator, const term *tree,
			   struct object *object, failure *why)
{
	const struct walker *walker = walker_of(evaluator);
	const term *operand = tree->operands[0];
	if (!strchr("*&", *tree->text))
		return evaluate_operand(evaluator, operand, object, why) &&
		       arithmetic_unary(walker, *tree->text, object, why);
	if (!term_evaluate(evaluator, operand, object, why))
		return false;
	g_autofree char *path = term_format(operand);
	return *tree->text == '*' ? access_pointee(walker, object, path, why)
				  : arithmetic_take_address(walker, object, why);
}

static bool evaluate_infix(const struct evaluator *evaluator, const term *tree,
			   struct object *object, failure *why)
{
	struct object second, third;
	if (!evaluate_operand(evaluator, tree->operands[0], object, why) ||
	    !evaluate_operand(evaluator, tree->operands[1], &second, why))
		return false;
	if (tree->kind == TERM_BINARY)
		return arithmetic_binary(walker_of(evaluator), tree->text, object, &second, why);
	return evaluate_operand(evaluator, tree->operands[2], &third, why) &&
	       arithmetic_choose(walker_of(evaluator), object, &second, &third, why);
}

static bool evaluate_cast(const struct evaluator *evaluator, const term *tree,
			  struct object *object, failure *why)
{
	struct type type;
	return find_type(walker_of(evaluator), tree, &type, why) &&
	       evaluate_operand(evaluator, tree->operands[0], object, why) &&
	       arithmetic_cast(walker_of(evaluator), object, type, why);
}

static bool evaluate_container(const struct evaluator *evaluator, const term *tree,
			       struct object *object, failure *why)
{
	const struct walker *walker = walker_of(evaluator);
	struct type outer;
	if (!find_type(walker, tree, &outer, why))
		return false;
	struct object member = object_in_memory(outer, expr_constant(0));
	g_auto(GStrv) names = g_strsplit(tree->text, ".", 0);
	for (char **name = names; *name; name++)
		if (!access_member(walker, &member, *name, false, tree->type, why))
			return false;
	const expr *offset = object_address(walker, &member, why);
	if (offset->op != EXPR_CONSTANT)
		return failure_set(why, FAILURE_TYPE,
				   "cannot be found: '%s' has no address within %s", tree->text,
				   tree->type);
	struct type pointer = type_make_pointer(outer, walker->target->arch->address_size);
	if (!term_evaluate(evaluator, tree->operands[0], object, why) ||
	    !arithmetic_cast(walker, object, pointer, why))
		return false;
	const expr *guard = object->guard;
	*object = object_of_value(pointer,
				  expr_offset(object_number(walker, object, why), -offset->number));
	object->guard = guard;
	return !why->code;
}

/* `sizeof(name)` may mean a variable or a typedef. */
static bool evaluate_size(const struct evaluator *evaluator, const term *tree,
			  struct object *object, failure *why)
{
	const struct walker *walker = walker_of(evaluator);
	const term *operand = tree->operands[0];
	bool is_found = operand ? term_evaluate(evaluator, operand, object, why)
				: find_type(walker, tree, &object->type, why);
	if (!is_found && operand && operand->kind == TERM_NAME && why->code == FAILURE_UNKNOWN) {
		failure_clear(why);
		is_found =
			types_find(walker->target, walker->site, operand->text, &object->type, why);
	}
	if (!is_found)
		return false;
	struct type_info info;
	type_resolve_defined(object->type, &info);
	if (info.kind == TYPE_REFERENCE)
		type_resolve_defined(info.target, &info);
	*object = object_of_value(type_make_integer(walker->target->arch->address_size, false),
				  expr_constant(info.size));
	return info.size ||
	       failure_set(why, FAILURE_TYPE, "needs a size that the debug info does not give");
}

static bool evaluate_this_cpu(const struct evaluator *evaluator, const term *operand,
			      struct object *object, failure *why)
{
	const struct walker *walker = walker_of(evaluator);
	if (target_is_program(walker->target))
		return failure_set(why, FAILURE_PER_CPU,
				   "is for the kernel: a program has no per-CPU variables");
	if (!term_evaluate(evaluator, operand, object, why) &&
	    (operand->kind != TERM_NAME ||
	     !this_cpu_find_by_symbol(walker->target, operand->text, object, why)))
		return false;
	return this_cpu_take(walker, object, why);
}

static bool evaluate_at_entry(const struct evaluator *evaluator, const term *operand,
			      struct object *object, failure *why)
{
	const struct walker *walker = walker_of(evaluator);
	const struct site *site = walker->site;
	if (!evaluator->is_return && site->kind == SITE_ENTRY)
		return term_evaluate(evaluator, operand, object, why);
	struct site entry = *site;
	if (!evaluator->is_return &&
	    (!site->function.unit || site_is_inlined(site) ||
	     !site_at_entry(walker->target->debug, &site->function, &site->function, &entry)))
		return failure_set(why, FAILURE_NO_SCOPE, "needs the entry of a call, which %s",
				   site->function.unit ? "an inlined copy does not have"
						       : "only debug info shows");
	g_auto(visible) scope = { 0 };
	visible_init(&scope, walker->target, &entry);
	return term_evaluate(&(struct evaluator){ &scope }, operand, object, why) &&
	       at_entry_keep(walker, object, why);
}

static bool evaluate(const struct evaluator *evaluator, const term *tree, struct object *object,
		     failure *why)
{
	switch (tree->kind) {
	case TERM_NAME:
		return roots_find_name(evaluator, tree->text, object, why);
	case TERM_RESULT:
		return roots_find_result(evaluator, (unsigned)tree->number, object, why);
	case TERM_NUMBER:
		*object = object_of_number(walker_of(evaluator), tree);
		return true;
	case TERM_SIZEOF:
		return evaluate_size(evaluator, tree, object, why);
	case TERM_ARROW:
	case TERM_DOT:
		return evaluate_member(evaluator, tree, object, why);
	case TERM_INDEX:
	case TERM_SLICE:
		return evaluate_elements(evaluator, tree, object, why);
	case TERM_AT_ENTRY:
		return evaluate_at_entry(evaluator, tree->operands[0], object, why);
	case TERM_UNARY:
		return evaluate_unary(evaluator, tree, object, why);
	case TERM_CAST:
		return evaluate_cast(evaluator, tree, object, why);
	case TERM_THIS_CPU:
		return evaluate_this_cpu(evaluator, tree->operands[0], object, why);
	case TERM_CONTAINER_OF:
		return evaluate_container(evaluator, tree, object, why);
	default:
		return evaluate_infix(evaluator, tree, object, why);
	}
}

bool term_evaluate(const struct evaluator *evaluator, const term *tree, struct object *object,
		   failure *why)
{
	*object = (struct object){ 0 };
	if (!evaluate(evaluator, tree, object, why))
		return false;
	const expr *parts[] = { object->location.pieces[0].value, object->guard, object->length };
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i] && parts[i]->size > MAX_EXPR_NODES)
			return failure_set(why, FAILURE_LIMIT,
					   "takes more than %d steps to compute", MAX_EXPR_NODES);
	return true;
}

unsigned term_needs(const struct evaluator *evaluator, const term *tree)
{
	if (tree->kind == TERM_RESULT || tree->kind == TERM_AT_ENTRY)
		return NEEDS_RETURN;
	if (tree->kind == TERM_NAME) {
		enum root_kind kind = roots_classify(evaluator, tree->text);
		return kind == ROOT_PARAMETER  ? NEEDS_ENTRY
		       : kind == ROOT_CONSTANT ? 0
					       : NEEDS_RETURN;
	}
	unsigned needs = 0;
	for (int i = 0; i < MAX_TERM_OPERANDS && tree->operands[i]; i++)
		needs |= term_needs(evaluator, tree->operands[i]);
	return needs;
}

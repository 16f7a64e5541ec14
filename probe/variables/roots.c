#include "probe/variables/roots.h"

#include "dwarf/location/result_use.h"
#include "probe/resolve/resolve.h"
#include "probe/variables/at_entry.h"
#include "probe/variables/go_results.h"
#include "probe/variables/thread_local.h"
#include "probe/variables/types.h"
#include "value/made_type.h"

static bool is_static(const struct object *object)
{
	const struct piece *piece = object->location.pieces;
	return piece->kind == PIECE_MEMORY && (piece_form(piece).base >= LINEAR_ADDRESS ||
					       expr_has(piece->value, EXPR_THREAD_LOCAL));
}

static bool find_current(const struct walker *walker, struct object *object, failure *why)
{
	struct type task;
	if (!types_find(walker->target, walker->site, "struct task_struct", &task, why))
		return false;
	*object = object_of_value(type_make_pointer(task, walker->target->arch->address_size),
				  expr_leaf(EXPR_INPUT, INPUT_TASK));
	return true;
}

static bool is_errno(const struct walker *walker, const char *name)
{
	return g_str_equal(name, "errno") && target_is_program(walker->target);
}

/* These two are macros, so no debug info has them. A variable of the same name comes first, unless
 * it is libc's own. */
static bool find_variable(const visible *scope, const char *name, struct object *object,
			  failure *why)
{
	const struct walker *walker = &scope->walker;
	bool is_current = g_str_equal(name, "current") && !target_is_program(walker->target);
	bool is_found = visible_find(scope, name, object, why);
	const struct piece *piece = object->location.pieces;
	bool is_own = is_found && (object->is_local ||
				   (piece->kind != PIECE_ABSENT &&
				    !(piece->value && expr_has(piece->value, EXPR_THREAD_LOCAL))));
	if ((!is_current && !is_errno(walker, name)) || visible_local(scope, name) || is_own)
		return is_found;
	failure_clear(why);
	return is_current ? find_current(walker, object, why)
			  : thread_local_find_errno(walker->target, object, why);
}

static bool check_declared(const struct evaluator *evaluator, const struct local *local,
			   const struct object *object, failure *why)
{
	const struct piece *piece = object->location.pieces;
	if (!object->is_local || !local || !local->is_later)
		return true;
	if (evaluator->is_named && evaluator->notes && piece->kind == PIECE_MEMORY &&
	    piece_form(piece).base == LINEAR_REGISTER)
		g_ptr_array_add(
			evaluator->notes,
			g_strdup_printf(
				"'%s' is declared further down, at line %u, so it has no value yet.",
				local->name, local->line));
	return object->location.count != 1 || piece->absence != ABSENCE_OPTIMIZED_OUT ||
	       failure_set(why, FAILURE_NOT_DECLARED,
			   "has no value yet: it is declared further down");
}

/* A Go result is moved to where the return has it. */
static enum root_kind classify(const visible *scope, const struct local *local,
			       struct object *object, bool *is_gone)
{
	*is_gone = false;
	if (!object->is_local || is_static(object))
		return object->location.pieces[0].value->op == EXPR_CONSTANT ? ROOT_CONSTANT
									     : ROOT_OF_RETURN;
	if (go_find_result(scope, local, object))
		return ROOT_OF_RETURN;
	*is_gone = local && !local->is_parameter;
	return *is_gone ? ROOT_OF_RETURN : ROOT_PARAMETER;
}

enum root_kind roots_classify(const struct evaluator *evaluator, const char *name)
{
	const visible *scope = evaluator->scope;
	g_auto(failure) unused = { 0 };
	struct object object;
	bool is_gone;
	return find_variable(scope, name, &object, &unused)
		       ? classify(scope, visible_local(scope, name), &object, &is_gone)
		       : ROOT_CONSTANT;
}

bool roots_find_name(const struct evaluator *evaluator, const char *name, struct object *object,
		     failure *why)
{
	const visible *scope = evaluator->scope;
	if (!find_variable(scope, name, object, why))
		return false;
	if (scope->walker.site->lacks_values)
		return failure_set(why, FAILURE_MOVED,
				   "is unknown: the line has no code of its own there");
	const struct local *local = visible_local(scope, name);
	if (!evaluator->is_return)
		return check_declared(evaluator, local, object, why);
	bool is_gone;
	if (classify(scope, local, object, &is_gone) == ROOT_PARAMETER)
		return at_entry_keep(&scope->walker, object, why);
	if (!is_gone)
		return true;
	failure_set(why, FAILURE_OUT_OF_SCOPE_AT_RETURN,
		    "is a local variable, and is gone when the function returns");
	return failure_hint(why, "Probe the line of the return statement instead.");
}

static bool check_result_kept(const struct evaluator *evaluator, const struct object *object,
			      failure *why)
{
	const struct walker *walker = &evaluator->scope->walker;
	const struct die *function = &walker->site->function;
	enum result_fate fate = function->unit && object->location.pieces[0].kind == PIECE_VALUE
					? result_fate_of(walker->target->debug, function)
					: RESULT_KEPT;
	if (fate == RESULT_DROPPED) {
		failure_set(why, FAILURE_UNUSED_RESULT,
			    "may be optimized out: no caller uses the result");
		return failure_hint(why, "Probe the line of the return statement instead.");
	}
	if (fate == RESULT_IN_DOUBT && evaluator->notes) {
		const symbol_table *symbols = walker->target->symbols;
		const struct symbol *symbol = symbol_table_at(symbols, walker->site->address);
		g_ptr_array_add(
			evaluator->notes,
			g_strdup_printf(
				"If no caller uses the result of %s, it may not be computed.",
				symbol ? symbol_name(symbols, symbol) : "the function"));
	}
	return true;
}

bool roots_find_result(const struct evaluator *evaluator, unsigned number, struct object *object,
		       failure *why)
{
	const visible *scope = evaluator->scope;
	const struct arch *arch = scope->walker.target->arch;
	if (!evaluator->is_return)
		return failure_set(why, FAILURE_VOID,
				   "needs $retval, which exists only at a return");
	if (!go_check_result(scope, why))
		return false;
	if (number)
		return go_find_numbered_result(scope, number, object) ||
		       failure_set(why, FAILURE_VOID,
				   "does not exist: the function has fewer than %u results",
				   number + 1);
	if (!visible_result(scope, object) || site_is_assembly(scope->walker.site)) {
		*object = object_of_value(type_make_integer(arch->address_size, true),
					  expr_register(arch->result_registers[0], 0));
		return true;
	}
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind == TYPE_VOID)
		return failure_set(why, FAILURE_VOID, "does not exist: the function returns void");
	return check_result_kept(evaluator, object, why);
}

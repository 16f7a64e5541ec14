#include "probe/variables/go_results.h"

#include "dwarf/location/go_abi.h"
#include "dwarf/location/go_locate.h"
#include "elf/go_code.h"

bool go_find_result(const visible *scope, const struct local *local, struct object *object)
{
	if (!local || local->die.unit->language != DW_LANG_Go)
		return false;
	/* The name of a result that escapes also belongs to a local, the pointer to it. */
	for (guint i = 0; i < scope->locals->len; i++) {
		const struct local *other = &g_array_index(scope->locals, struct local, i);
		if (g_strcmp0(other->name, local->name) != 0 ||
		    !die_number(&other->die, DW_AT_variable_parameter, 0))
			continue;
		object->bit_offset = 0;
		object->type =
			go_locate_result(scope->walker.target->debug, &scope->walker.site->function,
					 &other->die, &object->location);
		return true;
	}
	return false;
}

bool go_find_numbered_result(const visible *scope, unsigned number, struct object *object)
{
	debug_info *info = scope->walker.target->debug;
	const struct die *function = &scope->walker.site->function;
	g_autoptr(GArray) arguments = function->unit && function->unit->language == DW_LANG_Go
					      ? go_abi_arguments(info, function)
					      : NULL;
	for (guint i = 0; arguments && i < arguments->len; i++) {
		const struct go_argument *argument =
			&g_array_index(arguments, struct go_argument, i);
		if (!argument->is_result || number--)
			continue;
		*object = (struct object){ 0 };
		object->type = go_locate_result(info, function, &argument->die, &object->location);
		return true;
	}
	return false;
}

bool go_check_result(const visible *scope, failure *why)
{
	const target *opened = scope->walker.target;
	struct go_table table;
	struct go_function function;
	const struct unit *unit = scope->walker.site->function.unit;
	if (unit && unit->language == DW_LANG_Go && !go_abi_lists_results(unit)) {
		failure_set(why, FAILURE_CONVENTION, "is left out of the debug info of Go 1.17");
		return failure_hint(why,
				    "If it is an integer or a pointer, read it as result=%%ax.");
	}
	if (scope->locals->len || !target_is_program(opened) ||
	    !go_table_open(&table, opened->image->code, opened->symbols) ||
	    !go_table_find(&table, scope->walker.site->address, &function) ||
	    !function.argument_bytes ||
	    !go_code_uses_stack_convention(opened->symbols, function.entry))
		return true;
	if (function.is_assembly && !opened->debug &&
	    !elf_file_section_named(opened->image->code, ".symtab")) {
		failure_set(why, FAILURE_CONVENTION,
			    "is in a place that a stripped program does not record");
		return failure_hint(
			why,
			"The function is in assembly. See its source, and give the register or the place on the stack.");
	}
	failure_set(why, FAILURE_CONVENTION, "is on the stack, and no debug info says where");
	return failure_hint(why,
			    "Results follow the arguments, which start at +%u(%%sp). "
			    "Give the place, as in result=+%u(%%sp):s%u.",
			    table.pointer_size, table.pointer_size * 2, table.pointer_size * 8);
}

#include "dwarf/location/passing.h"

#include "dwarf/location/convention.h"
#include "dwarf/read/die_type.h"
#include "dwarf/scope/scope.h"

/* GCC records its options. Link-time optimization keeps the source's in the abstract unit. */
static bool was_built_with(const struct die *function, const char *option)
{
	const char *producer = die_abstract(function).unit->producer;
	return producer && strstr(producer, option);
}

static bool options_change_convention(debug_info *info, const struct die *function)
{
	bool is_i386 = debug_info_arch(info)->machine == EM_386;
	struct type_info result;
	type_resolve(die_type(function), &result);
	if ((result.kind == TYPE_STRUCT || result.kind == TYPE_UNION) &&
	    was_built_with(function, is_i386 ? " -freg-struct-return" : " -fpcc-struct-return"))
		return true;
	return was_built_with(function, is_i386 ? " -mregparm=" : " -mabi=ms");
}

/* A compiler that sees every caller may pass arguments as it likes. GCC then renames the function.
 */
bool passing_is_standard(debug_info *info, const struct site *site)
{
	const struct die *function = &site->function;
	const symbol_table *symbols = debug_info_symbols(info);
	const struct symbol *symbol = symbol_table_at(symbols, site->address);
	struct attribute attribute;
	if (!unit_is_c_or_cxx(die_abstract(function).unit) || !symbol ||
	    options_change_convention(info, function) ||
	    strchr(symbol_name(symbols, symbol), '.') ||
	    die_number(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
		return false;
	if (symbol->binding != SYMBOL_LOCAL)
		return true;
	if (unit_is_from_gcc(function->unit))
		return debug_info_arch(info)->machine != EM_386 ||
		       !unit_was_optimized(function->unit);
	return !die_own_attribute(function, DW_AT_call_all_calls, &attribute) &&
	       !die_own_attribute(function, DW_AT_GNU_all_call_sites, &attribute);
}

void passing_locate(debug_info *info, const struct site *site, const struct die *parameter,
		    struct location *location)
{
	g_autoptr(GArray) locals = scope_locals(info, site);
	g_autoptr(GArray) parameters = g_array_new(FALSE, TRUE, sizeof(struct variable));
	guint wanted = G_MAXUINT;
	for (guint i = 0; i < locals->len; i++) {
		const struct local *local = &g_array_index(locals, struct local, i);
		/* The abstract form of a constructor has hidden parameters that this one may lack.
		 */
		bool is_copied = local->die.unit == parameter->unit &&
				 local->die.abbrev->flags & ABBREV_ORIGIN;
		bool is_dropped = parameter->abbrev->flags & ABBREV_ORIGIN && !is_copied &&
				  local->name && g_str_has_prefix(local->name, "__") &&
				  die_number(&local->die, DW_AT_artificial, 0);
		if (!local->is_parameter || is_dropped)
			continue;
		if (die_equal(&local->die, parameter))
			wanted = parameters->len;
		g_array_set_size(parameters, parameters->len + 1);
		g_array_index(parameters, struct variable, parameters->len - 1).type =
			die_type(&local->die);
	}
	if (wanted == G_MAXUINT)
		return;
	convention_place_parameters(debug_info_arch(info), die_type(&site->function), parameters);
	*location = g_array_index(parameters, struct variable, wanted).location;
}

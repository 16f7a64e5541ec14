#include "dwarf/location/result.h"

#include "dwarf/location/convention.h"
#include "dwarf/location/go_locate.h"
#include "dwarf/location/locate.h"
#include "dwarf/location/passing.h"
#include "dwarf/location/rust_result.h"
#include "dwarf/read/die_type.h"
#include "dwarf/scope/scope.h"

static bool is_plain_register(const struct piece *piece)
{
	return piece->kind == PIECE_VALUE && piece_form(piece).base == LINEAR_REGISTER &&
	       !piece_form(piece).loads;
}

/* GCC does not record attributes such as ms_abi and regparm, but they move the parameters. */
static bool parameters_disagree(debug_info *info, const struct site *site)
{
	struct site entry = { SITE_ENTRY, .function = site->function, .frame = site->function };
	if (!site_at_entry(info, &site->function, &site->function, &entry))
		return false;
	g_autoptr(GArray) locals = scope_locals(info, &entry);
	for (guint i = 0; i < locals->len; i++) {
		const struct local *local = &g_array_index(locals, struct local, i);
		if (!local->is_parameter)
			continue;
		struct location described;
		variable_locate(info, &entry, &local->die, &described);
		struct location usual = described;
		passing_locate(info, &entry, &local->die, &usual);
		const struct piece *is = described.pieces;
		const struct piece *should = usual.pieces;
		if (is->absence == ABSENCE_CONVENTION && is_plain_register(should))
			return true;
		if (is_plain_register(is) && should->kind != PIECE_ABSENT &&
		    piece_form(is).reg != piece_form(should).reg)
			return true;
	}
	return false;
}

struct type result_locate(debug_info *info, const struct site *site, struct location *location)
{
	if (site->function.unit->language == DW_LANG_Go)
		return go_locate_result(info, &site->function, NULL, location);
	struct type type = die_type(&site->function);
	struct type_info described;
	type_resolve(type, &described);
	bool is_aggregate = described.kind == TYPE_STRUCT || described.kind == TYPE_UNION ||
			    described.kind == TYPE_ARRAY;
	if (is_aggregate && site->function.unit->language == DW_LANG_Rust)
		rust_place_result(info, site, type, location);
	else if (is_aggregate &&
		 (!passing_is_standard(info, site) || parameters_disagree(info, site)))
		location_set(location, piece_absent(ABSENCE_CONVENTION));
	else
		convention_place_result(debug_info_arch(info), type, location);
	return type;
}

#include "dwarf/read/unit.h"

bool unit_is_c(const struct unit *unit)
{
	enum {
		LANGUAGE_C17 = 0x2c
	};
	unsigned language = unit->language;
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17;
}

bool unit_is_cxx(const struct unit *unit)
{
	unsigned language = unit->language;
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool unit_is_c_or_cxx(const struct unit *unit)
{
	return unit_is_c(unit) || unit_is_cxx(unit);
}

bool unit_is_from_clang(const struct unit *unit)
{
	/* GCC's has its options, which are long and may hold any word. */
	return unit->producer && !unit_is_from_gcc(unit) && strstr(unit->producer, "clang");
}

bool unit_is_from_gcc(const struct unit *unit)
{
	return unit->producer && g_str_has_prefix(unit->producer, "GNU ");
}

bool unit_was_optimized(const struct unit *unit)
{
	const char *level = unit_is_from_gcc(unit) ? g_strrstr(unit->producer, " -O") : NULL;
	return level && level[strlen(" -O")] != '0';
}

uint64_t unit_address(const struct unit *unit, uint64_t index)
{
	struct reader reader = reader_start(unit->set->sections->data[SECTION_ADDR],
					    unit->addr_base + index * unit->encoding.address_size);
	return reader_uint(&reader, unit->encoding.address_size);
}

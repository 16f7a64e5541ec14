#include "dwarf/sites/coroutine.h"

#include <string.h>

/* GCC gives those functions one parameter, the coroutine's frame. */
static bool takes_frame(const struct die *function)
{
	struct die abstract = die_abstract(function), child;
	if (!unit_is_from_gcc(abstract.unit) || !die_number(function, DW_AT_artificial, 0))
		return false;
	for (bool more = die_child(&abstract, &child); more; more = die_next(&child))
		if (die_tag(&child) == DW_TAG_formal_parameter)
			return !g_strcmp0(die_name(&child), "frame_ptr");
	return false;
}

/* clang inlines one where it can see which coroutine a handle has. */
static bool is_inlined_in_handle(const struct site *site)
{
	g_autoptr(GArray) frames = site_frames(site);
	const char *caller =
		frames && frames->len > 1
			? die_linkage_name(&g_array_index(frames, struct die, frames->len - 2))
			: NULL;
	const char *own = die_linkage_name(&site->frame);
	return caller &&
	       g_regex_match_simple("^_ZNK?St.*16coroutine_handleI.*(6resume|7destroy|cl)(B.*)?Ev$",
				    caller, G_REGEX_RAW, 0) &&
	       !(own && strstr(own, "16coroutine_handleI"));
}

bool site_resumes_coroutine(debug_info *info, const struct site *site)
{
	if (!site->frame.unit || unit_is_c(site->frame.unit))
		return false;
	if (takes_frame(&site->frame))
		return true;
	const symbol_table *symbols = debug_info_symbols(info);
	return site_is_inlined(site) ? is_inlined_in_handle(site)
				     : symbol_resumes_coroutine(
					       symbols, symbol_starting_at(symbols, site->address));
}

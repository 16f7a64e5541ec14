#include "probe/resolve/missing_debug.h"

#include "base/error.h"

bool resolve_need_debug(target *opened, const char *what, GError **error)
{
	if (opened->debug)
		return true;
	image_need_debug(opened->image, error);
	g_prefix_error(error, "%s needs debug info: ", what);
	return false;
}

void resolve_hint_damage(const target *opened, GError **error)
{
	const GError *damage = opened->debug ? debug_info_damage(opened->debug) : NULL;
	g_auto(GStrv) lines = damage ? g_strsplit(damage->message, "\n", 0) : NULL;
	for (guint i = 0; lines && lines[i]; i++)
		error_hint(error, i ? "%s" : "Some debug info could not be read: %s.",
			   g_strstrip(lines[i]));
}

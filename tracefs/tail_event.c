#include "tracefs/tail_event.h"

#include <string.h>

#include "base/filter.h"

static char *swap_suffix(const char *event, const char *own, const char *other)
{
	const char *suffix = g_strrstr(event, own);
	const char *rest = suffix ? suffix + strlen(own) : NULL;
	if (!rest ||
	    (*rest && (*rest != '_' || !rest[1] || rest[1 + strspn(rest + 1, G_CSET_DIGITS)])))
		return NULL;
	return g_strdup_printf("%.*s%s%s", (int)(suffix - event), event, other, rest);
}

char *tail_event_of_return(const char *event)
{
	return swap_suffix(event, RETURN_SUFFIX, TAIL_SUFFIX);
}

char *return_event_of_tail(const char *event)
{
	return swap_suffix(event, TAIL_SUFFIX, RETURN_SUFFIX);
}

bool filter_match_probe(const filter *wanted, const char *group, const char *event)
{
	g_autofree char *returns = return_event_of_tail(event);
	bool is_named = filter_match_event(wanted, group, event);
	if (!returns)
		return is_named;
	/* A filter that takes a name which it cannot know works by excluding. */
	bool excludes = filter_match_event(wanted, group, "");
	return excludes ? is_named && filter_match_event(wanted, group, returns)
			: is_named || filter_match_event(wanted, group, returns);
}

#include "cli/probe/request.h"

bool probe_request_filter(const struct probe_request *request, const char *otherwise,
			  filter **wanted, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; i < request->items->len && request->action != ACTION_VARIABLES; i++) {
		const char *one = probe_request_item(request, i)->text;
		g_autoptr(filter) alone = filter_new(one, error);
		if (!alone)
			return false;
		g_string_append_printf(text, "%s(%s)", i ? "|" : "", one);
	}
	*wanted = filter_new(request->filter ? request->filter
			     : text->len     ? text->str
					     : otherwise,
			     error);
	if (*wanted && request->filter && text->len) {
		g_autofree char *both = g_strdup_printf("(%s)&(%s)", text->str, request->filter);
		filter_free(*wanted);
		*wanted = filter_new(both, error);
	}
	return *wanted;
}

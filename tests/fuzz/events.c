/* A list of events gives whole events or an error, and never some of each. */
#include "base/error.h"
#include "events/parse.h"
#include "tests/fuzz/fuzz.h"

/* A glob matches three events, and the group "none" nothing. */
static bool find(G_GNUC_UNUSED void *context, const char *group, const char *name,
		 GPtrArray *events, GError **error)
{
	if (g_str_equal(group, "none"))
		return error_set(error, ERROR_NOT_FOUND, "there is no event '%s'", name);
	for (int i = strchr(name, '*') ? 3 : 1; i; i--)
		g_ptr_array_add(events, event_new(name, PERF_TYPE_TRACEPOINT, (uint64_t)i));
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) events = event_array_new();
	bool is_valid = events_parse(text ? text : "", find, NULL, events, &error);
	g_assert_true(is_valid == !error && is_valid == (events->len > 0));
	g_assert_true(is_valid || g_utf8_validate(error->message, -1, NULL));
	g_assert_cmpuint(events->len, <=, EVENTS_MOST);

	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		const struct event *before = i ? events->pdata[i - 1] : NULL;
		g_assert_true(*event->name);
		g_assert_false(event->attr.exclude_user && event->attr.exclude_kernel &&
			       event->attr.exclude_hv);
		/* A group's members follow their leader without a gap. */
		g_assert_true(!event->leader || event->leader == event ||
			      (before && before->leader == event->leader));
	}
	return 0;
}

#include "events/event.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "events/site_condition.h"
#include "perfdata/format.h"
#include "tracefs/events.h"
#include "tracefs/probes.h"
#include "tracefs/tail_event.h"

struct event *event_new(const char *name, uint32_t type, uint64_t config)
{
	struct event *made = g_new0(struct event, 1);
	made->name = g_strdup(name);
	made->attr.size = PERF_ATTR_SIZE_WRITTEN;
	made->attr.type = type;
	made->attr.config = config;
	made->scale = 1;
	made->descriptors = g_array_new(FALSE, FALSE, sizeof(struct event_descriptor));
	made->offline_cpus = g_array_new(FALSE, FALSE, sizeof(int));
	made->late_cpus = g_array_new(FALSE, FALSE, sizeof(int));
	if (event_is_clock(made)) {
		made->unit = g_strdup("msec");
		made->scale = 1e-6;
	}
	return made;
}

static bool apply_conditions(const tracefs *fs, struct event *event, GError **error)
{
	struct event_tracepoint *point = &event->tracepoint;
	g_autoptr(GPtrArray) defs = tracefs_list_probes(fs, error);
	if (!defs)
		return false;
	for (guint i = defs->len; i--;) {
		const probe_def *def = defs->pdata[i];
		if (!g_str_equal(def->group, point->kernel_group) ||
		    !g_str_equal(def->event, point->kernel_name))
			g_ptr_array_remove_index_fast(defs, i);
	}
	event->site_filter = site_conditions_filter(defs);
	g_autofree char *whole = point->format;
	point->format = site_conditions_hide(whole);
	return true;
}

struct event *event_new_tracepoint(const tracefs *fs, const char *kernel_group,
				   const char *kernel_name, const char *group, const char *name,
				   GError **error)
{
	uint64_t id;
	if (!tracefs_event_id(fs, kernel_group, kernel_name, &id, error))
		return NULL;
	g_autofree char *format = tracefs_event_format(fs, kernel_group, kernel_name, NULL, error);
	if (!format)
		return NULL;

	g_autofree char *shown = g_strconcat(group, ":", name, NULL);
	struct event *made = event_new(shown, PERF_TYPE_TRACEPOINT, id);
	made->tracepoint = (struct event_tracepoint){
		.group = g_strdup(group),
		.name = g_strdup(name),
		.kernel_group = g_strdup(kernel_group),
		.kernel_name = g_strdup(kernel_name),
		.format = g_strconcat("name: ", name, format + strcspn(format, "\n"), NULL),
	};
	made->runs_last =
		event_is_probe(made) && (strstr(name, RETURN_SUFFIX) || strstr(name, TAIL_SUFFIX));
	if (site_conditions_in_format(format) && !apply_conditions(fs, made, error))
		g_clear_pointer(&made, event_free);
	return made;
}

void event_close(struct event *event)
{
	for (guint i = 0; i < event->descriptors->len; i++)
		if (event_descriptor(event, i)->fd >= 0)
			close(event_descriptor(event, i)->fd);
	g_array_set_size(event->descriptors, 0);
}

void event_free(struct event *event)
{
	if (!event)
		return;
	event_close(event);
	g_array_unref(event->descriptors);
	g_array_unref(event->offline_cpus);
	g_array_unref(event->late_cpus);
	g_free(event->tracepoint.group);
	g_free(event->tracepoint.name);
	g_free(event->tracepoint.kernel_group);
	g_free(event->tracepoint.kernel_name);
	g_free(event->tracepoint.format);
	g_free(event->tracepoint.schema);
	g_free(event->name);
	g_free(event->filter);
	g_free(event->site_filter);
	g_free(event->cgroup);
	g_free(event->unit);
	g_free(event->doubt);
	g_free(event);
}

GPtrArray *event_array_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
}

GPtrArray *event_array_shown(const GPtrArray *events)
{
	GPtrArray *shown = g_ptr_array_new();
	for (guint i = 0; i < events->len; i++)
		if (!((const struct event *)events->pdata[i])->is_hidden)
			g_ptr_array_add(shown, events->pdata[i]);
	return shown;
}

GHashTable *event_array_index(const GPtrArray *events)
{
	GHashTable *by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		if (event->is_virtual)
			g_hash_table_insert(by_id, &event->virtual_id, event);
		for (guint j = 0; j < event->descriptors->len; j++)
			if (event_descriptor(event, j)->fd >= 0)
				g_hash_table_insert(by_id, &event_descriptor(event, j)->id, event);
	}
	return by_id;
}

bool event_read(const struct event *event, guint index, uint64_t words[EVENT_READ_WORDS])
{
	const struct event_descriptor *descriptor = event_descriptor(event, index);
	uint64_t now[EVENT_READ_WORDS] = { 0 };
	bool is_read = descriptor->fd < 0 || read(descriptor->fd, now, sizeof(now)) >= 0;
	for (int i = 0; i < EVENT_READ_WORDS; i++)
		words[i] = descriptor->earlier[i] + now[i];
	return is_read;
}

bool event_zero_is_unsure(const struct event *event)
{
	const struct event_counter *counter = &event->counter;
	if (event->virtual_hits ||
	    (counter->read && counter->read(counter->context, counter->index, -1)))
		return false;
	for (guint i = 0; event->may_lack_copies && i < event->descriptors->len; i++) {
		uint64_t words[EVENT_READ_WORDS];
		if (event_read(event, i, words) && words[0])
			return false;
	}
	return event->may_lack_copies;
}

void event_set_doubt(struct event *event, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_free(event->doubt);
	event->doubt = g_strdup_vprintf(format, args);
	va_end(args);
}

bool event_is_probe(const struct event *event)
{
	const char *format = event->tracepoint.format;
	return format && (strstr(format, " __probe_ip;") || strstr(format, " __probe_func;"));
}

bool event_is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

void filter_narrow(char **filter, const char *more)
{
	g_autofree char *before = *filter;
	*filter = before ? g_strdup_printf("(%s) && (%s)", before, more) : g_strdup(more);
}

GPtrArray *event_field_names(const struct event *event)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GRegex) field =
		g_regex_new("^\tfield:[^;]*?\\b(?!common_|__probe_)(\\w+)(\\[[^;]*\\])?;",
			    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_regex_match(field, event->tracepoint.format, 0, &match);
	for (; g_match_info_matches(match); g_match_info_next(match, NULL))
		g_ptr_array_add(names, g_match_info_fetch(match, 1));
	return names;
}

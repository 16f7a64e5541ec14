#include "cli/capture_bpf.h"

#include "base/error.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "events/bpf/programs.h"
#include "tracefs/check.h"
#include "tracefs/probes.h"

enum {
	/* x86 has endbr64 and the call of __fentry__ there, which leave the stack alone. */
	KERNEL_ENTRY_BYTES = 9
};

void capture_watch_site(struct watched_probe *probe, const struct plan_site *site,
			const probe_def *def)
{
	uint64_t padding = def->kind == PROBE_KERNEL ? KERNEL_ENTRY_BYTES : 0;
	struct watched_site watched = {
		.def = def,
		.meanings = g_array_new(FALSE, FALSE, sizeof(struct argument_meaning)),
		.is_function_entry = !def->is_return && site->role != ROLE_RETURN_INSTRUCTION &&
				     site->address - site->function_address <= padding,
	};
	for (guint i = 0; i < site->arguments->len; i++) {
		const struct plan_argument *planned =
			&g_array_index(site->arguments, struct plan_argument, i);
		struct argument_meaning meaning = { planned->expression,
						    planned->kind == VALUE_KIND_RAW ? 0 : planned->bits,
						    planned->is_signed, planned->scale, planned->addend };
		g_array_append_val(watched.meanings, meaning);
	}
	g_array_append_val(probe->sites, watched);
}

/* The definitions of @event, under the name that it is shown by. @capture keeps them. */
static GPtrArray *list_definitions(struct capture *capture, const struct event *event,
				   GError **error)
{
	const struct event_tracepoint *point = &event->tracepoint;
	g_autoptr(GPtrArray) all =
		point->name ? tracefs_list_probes(capture->fs, error) : g_ptr_array_new();
	if (!all)
		return NULL;
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	for (guint i = 0; i < all->len; i++) {
		const probe_def *def = all->pdata[i];
		if (!g_str_equal(def->group, point->kernel_group) ||
		    !g_str_equal(def->event, point->kernel_name))
			continue;
		probe_def *copy = probe_def_copy(def);
		g_free(copy->group);
		g_free(copy->event);
		copy->group = g_strdup(point->group);
		copy->event = g_strdup(point->name);
		if (copy->is_return && copy->kind == PROBE_KERNEL)
			copy->max_active = PROBE_MOST_ACTIVE;
		g_ptr_array_add(capture->watched_defs, copy);
		g_ptr_array_add(found, copy);
	}
	if (found->len)
		return g_steal_pointer(&found);
	error_set(error, ERROR_UNSUPPORTED, "'%s' is no kprobe or uprobe, so kp puts no BPF on it",
		  event->name);
	if (point->name)
		error_hint(error, "A program on a shared event can hide hits from its other users.");
	return NULL;
}

static bool swap_for_copy(struct capture *capture, struct event *event, const GPtrArray *defs,
			  GError **error)
{
	const struct probe_place *place = &((const probe_def *)defs->pdata[0])->place;
	if (!place->symbol && !place->path) {
		error_set(error, ERROR_REFUSED,
			  "cannot copy '%s' for BPF: the kernel hides its address", event->name);
		return error_hint(error, "Give the place itself with --probe.");
	}
	g_autoptr(GPtrArray) copies = event_array_new();
	if (!temporary_probes_add(capture->probes, defs, copies, error))
		return false;
	struct event *copy = copies->pdata[0];
	struct event_tracepoint shared = event->tracepoint;
	event->tracepoint = copy->tracepoint;
	event->attr.config = copy->attr.config;
	copy->tracepoint = shared;
	return true;
}

struct watched_probe *capture_watch_event(struct capture *capture, struct event *event,
					  GError **error)
{
	g_autoptr(GPtrArray) defs = list_definitions(capture, event, error);
	if (!defs)
		return NULL;
	bool is_shared = g_str_equal(event->tracepoint.group, event->tracepoint.kernel_group);
	if (is_shared && !swap_for_copy(capture, event, defs, error))
		return NULL;
	struct watched_probe *probe = watched_probe_new(event);
	for (guint i = 0; i < defs->len; i++)
		g_array_append_vals(probe->sites, &(struct watched_site){ defs->pdata[i] }, 1);
	return probe;
}

bool capture_check_filter(const struct capture *capture, const GPtrArray *probes, GError **error)
{
	const GPtrArray *names = user_filter_arguments(capture->filter);
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		bool is_found = false;
		for (guint j = 0; j < probes->len; j++) {
			const struct watched_probe *probe = probes->pdata[j];
			is_found |= probe->side == SIDE_BEGIN && watched_probe_find(probe, name);
		}
		if (!is_found) {
			error_set(error, ERROR_NOT_FOUND,
				  "the filter '%s' reads '%s', which no probe has where it runs",
				  capture->filter_path, name);
			return watched_probes_hint(probes, error);
		}
	}
	return true;
}

static bool watch_for_filter(struct capture *capture, const struct capture_request *request,
			     struct event *event, GPtrArray *passed, GError **error)
{
	g_autoptr(GPtrArray) sites = capture_list_sites(request, event);
	g_autoptr(GError) failure = NULL;
	if (sites->len && ((const struct plan_site *)sites->pdata[0])->role == ROLE_PAIRED_ENTRY)
		return true;
	struct watched_probe *probe =
		sites->len ? watched_probe_new(event) : capture_watch_event(capture, event, &failure);
	if (error_is(failure, ERROR_UNSUPPORTED)) {
		g_ptr_array_add(passed, event->name);
		return true;
	}
	if (!probe) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}
	for (guint i = 0; i < sites->len; i++) {
		const struct plan_site *site = sites->pdata[i];
		capture_watch_site(probe, site, site->def);
	}
	g_ptr_array_add(capture->filtered, probe);
	return true;
}

bool capture_prepare_filter(struct capture *capture, GError **error)
{
	g_autoptr(GPtrArray) passed = g_ptr_array_new();
	capture->filtered = watched_probes_new();
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		for (guint j = 0; j < request->events->len; j++)
			if (!watch_for_filter(capture, request, request->events->pdata[j], passed, error))
				return false;
	}
	if (!capture->filtered->len) {
		error_set(error, ERROR_USAGE, "--bpf-filter needs a probe or a marker to filter");
		return error_hint(error, "On a shared tracepoint it would hide hits from other "
					 "tools; use --filter there.");
	}
	for (guint i = 0; i < passed->len; i++)
		message_warning("%s is no probe, so the BPF filter does not apply to it.",
				(const char *)passed->pdata[i]);
	return capture_check_filter(capture, capture->filtered, error);
}

bool capture_attach_filter(struct capture *capture, struct session *session, GError **error)
{
	if (!capture->filtered)
		return true;
	capture->filtering = programs_new(session, capture->filtered, NULL, capture->filter, error);
	return capture->filtering;
}

void capture_detach_filter(struct capture *capture)
{
	g_autoptr(programs) loaded = g_steal_pointer(&capture->filtering);
	g_autoptr(tallies) counted = loaded ? programs_take(loaded, NULL) : NULL;
	if (!counted)
		return;
	g_autoptr(GPtrArray) losses = losses_describe_bpf(counted->mishaps, programs_skipped_hits(loaded));
	losses_report_sentences(losses);
}

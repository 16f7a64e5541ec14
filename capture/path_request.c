#include "capture/path_request.h"

#include "base/error.h"
#include "bpf/bind.h"
#include "capture/request.h"

static probe_spec *parse_function(const char *text, GError **error)
{
	g_autoptr(probe_spec) spec = probe_spec_parse(text, error);
	if (!spec)
		return NULL;
	const probe_point *point = &spec->point;
	if (point->kind == POINT_FUNCTION && !point->pattern &&
	    (point->position == POSITION_ENTRY || point->position == POSITION_RETURN)) {
		spec->point.position = POSITION_RETURN;
		return g_steal_pointer(&spec);
	}
	error_set(error, ERROR_USAGE, "--path takes one function, not '%s'", text);
	error_hint(error, "Give its name, with no line or pattern, and then any values to show.");
	return NULL;
}

static bool plan_stops(struct capture *capture, struct capture_request *request, GError **error)
{
	struct capture_request *stops = capture_request_new(request->text, true);
	g_ptr_array_add(capture->implied_requests, stops);
	request->stops = stops;
	stops->spec = parse_function(request->text, NULL);
	stops->spec->point.position = POSITION_ENTRY;
	probe_spec_truncate(stops->spec, 0);
	stops->opened = request->opened;
	stops->backend = &bpf_backend;
	struct plan_options options = capture->plan_options;
	options.backend = stops->backend;
	request->path = path_plan_new(stops->opened, stops->spec, &options, &stops->plan, error);
	return request->path;
}

bool capture_plan_path(struct capture *capture, struct capture_request *request, GError **error)
{
	request->spec = parse_function(request->text, error);
	if (!request->spec || !capture_request_parse_filter(request, error))
		return false;
	request->opened = capture_open_target(capture, request, error);
	if (!request->opened || !plan_stops(capture, request, error) ||
	    !capture_check_bpf(capture, request, "--path", error) ||
	    !capture_tracefs(capture, error) || !capture_plan_opened(capture, request, error))
		return false;
	for (guint i = 0; i < request->plan->sites->len; i++) {
		struct plan_site *site = request->plan->sites->pdata[i];
		site->shows_frame = site->frame != NULL;
	}
	capture_tell_warnings(capture, request->stops->plan);
	return true;
}

#include "capture/watch/request.h"

#include "base/error.h"
#include "capture/request.h"
#include "capture/tracefs/inputs.h"

bool capture_plan_watch(struct capture *capture, struct capture_request *request, GError **error)
{
	request->spec = watch_spec_parse(request->text, error);
	if (!request->spec || !capture_request_parse_filter(request, error))
		return false;
	request->opened = capture_open_target(capture, request, error);
	if (!request->opened)
		return false;
	request->plan = watch_plan_new(request->opened, request->spec, &capture->plan_options,
				       &request->watched, error);
	if (!request->plan)
		return false;
	if (!capture_check_bpf(capture, request, "--watch", error))
		return false;
	/* kp computes its fields and tests its filter, as for a probe without BPF. */
	request->backend = &tracefs_backend;
	capture_tell_warnings(capture, request->plan);
	return true;
}

#include "cli/capture_probes.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/message.h"

tracefs *capture_tracefs(struct capture *capture, GError **error)
{
	if (capture->fs)
		return capture->fs;
	capture->fs = tracefs_open(error);
	if (!capture->fs)
		return NULL;
	capture->probes = temporary_probes_new(capture->fs);
	guint swept = temporary_probes_sweep(capture->fs);
	if (swept)
		message_info("Removed %u temporary probe%s of a kp that was killed.", swept,
			     text_plural(swept));
	return capture->fs;
}

bool capture_plan_probe(G_GNUC_UNUSED struct capture *capture, struct capture_request *request,
			GError **error)
{
	return error_set(error, ERROR_UNSUPPORTED, "cannot resolve '%s' in this build",
			 request->text);
}

bool capture_install_probe(struct capture *capture, const struct capture_request *request,
			   GPtrArray *events, GError **error)
{
	g_autoptr(GPtrArray) defs = g_ptr_array_new();
	for (guint i = 0; i < request->plan->sites->len; i++)
		g_ptr_array_add(defs, ((struct plan_site *)request->plan->sites->pdata[i])->def);
	return capture_tracefs(capture, error) &&
	       temporary_probes_add(capture->probes, defs, events, error);
}

bool capture_install_markers(G_GNUC_UNUSED struct capture *capture,
			     G_GNUC_UNUSED const struct capture_request *request, const char *group,
			     const char *name, G_GNUC_UNUSED GPtrArray *events, GError **error)
{
	return error_set(error, ERROR_NOT_FOUND, "there is no event '%s:%s'", group, name);
}

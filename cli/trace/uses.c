#include "cli/trace/uses.h"

#include "base/error.h"

/* NULL if there is none. */
static const char *find_misfit(const struct capture *capture, enum request_use use)
{
	const struct plan_options *plan = &capture->plan_options;
	bool watches = use == USE_WATCH;
	const struct {
		bool is_given;
		const char *name;
	} misfits[] = {
		{ watches && capture_has_use(capture, USE_PATH), "--path" },
		{ capture->graph_root != NULL, "--graph" },
		{ capture_has_use(capture, USE_HITS), "a probe or an event" },
		{ capture->user_filter_path != NULL, "--bpf-filter" },
		{ plan->shared, "--shared" },
		{ plan->uretprobe, "--uretprobe" },
		{ watches && plan->no_inlines, "--no-inlines" },
		{ watches && plan->limits.follow, "--follow" },
		{ watches && plan->limits.bytes, "--max-bytes" },
		{ watches && capture->all_results, "--errno" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(misfits); i++)
		if (misfits[i].is_given)
			return misfits[i].name;
	return NULL;
}

bool uses_prepare(struct capture *capture, struct trace_options *options, GError **error)
{
	options->has_writers = capture_has_use(capture, USE_WATCH);
	if (!options->has_writers && !capture_has_use(capture, USE_PATH))
		return true;
	const char *misfit = find_misfit(capture, options->has_writers ? USE_WATCH : USE_PATH);
	if (misfit)
		return error_set(error, ERROR_USAGE, "%s cannot be combined with %s", misfit,
				 options->has_writers ? "--watch" : "--path");
	if (!options->has_writers)
		options->followed = paths_new(capture);
	return !options->has_writers || capture->requests->len <= MAX_WATCHES ||
	       error_set(error, ERROR_LIMIT,
			 "--watch can be given %d times, as the processor has no more breakpoints",
			 MAX_WATCHES);
}

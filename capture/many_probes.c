#include "capture/many_probes.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "bpf/programs.h"
#include "events/signals.h"

enum {
	ANNOUNCED_SITES = 256,
	MAX_NAMES_SHOWN = 5,
	TIMED_WAITS = 4,
	USUAL_WAIT_US = 20000, /* For kernels booted with nohz_full, which lack the barrier. */
	/* Arming a kprobe and disarming it take about as long as one more wait. */
	WAITS_FOR_KPROBE = 2,
	WAITS_FOR_EVENT = 6,
	WAITS_FOR_LINK = 20,
};

static bool holds_kprobes(const struct attachment *attached)
{
	const struct hit_site *first = attachment_site(attached, 0);
	return attached->way == ATTACH_EVENT && !first->tracepoint && !hit_site_is_user(first);
}

static unsigned count_kprobes(const GPtrArray *attachments)
{
	unsigned count = 0;
	for (guint i = 0; i < attachments->len; i++) {
		const struct attachment *attached = attachments->pdata[i];
		count += holds_kprobes(attached) ? attached->sites->len : 0;
	}
	return count;
}

/* In microseconds. This barrier is one RCU grace period, which is what each wait is. */
static gint64 time_one_wait(void)
{
	gint64 start = g_get_monotonic_time();
	for (int i = 0; i < TIMED_WAITS; i++)
		if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
			return USUAL_WAIT_US;
	return (g_get_monotonic_time() - start) / TIMED_WAITS;
}

static gint64 estimate_seconds(const GPtrArray *attachments)
{
	gint64 waits = (gint64)count_kprobes(attachments) * WAITS_FOR_KPROBE;
	for (guint i = 0; i < attachments->len; i++)
		waits += ((const struct attachment *)attachments->pdata[i])->way == ATTACH_EVENT
				 ? WAITS_FOR_EVENT
				 : WAITS_FOR_LINK;
	return waits * time_one_wait() / G_USEC_PER_SEC + 1;
}

bool many_probes_announce(const struct capture *capture, const GPtrArray *attachments,
			  GError **error)
{
	unsigned sites = capture->bpf_tables->sites->len, kprobes = count_kprobes(attachments);
	if (!capture->plan_options.most_sites && kprobes > PLAN_DEFAULT_MOST_SITES) {
		error_set(error, ERROR_LIMIT,
			  "the kernel would have to add %u probes one by one, which is more than "
			  "the limit of %d and takes about %" G_GINT64_FORMAT " s",
			  kprobes, PLAN_DEFAULT_MOST_SITES, estimate_seconds(attachments));
		return error_hint(error,
				  "Narrow the pattern, add --no-inlines, or use --max-probes=%u.",
				  sites);
	}
	if (sites >= ANNOUNCED_SITES && log_verbosity >= 0)
		capture->inform("Attaching to %u sites. With their removal, that takes about "
				"%" G_GINT64_FORMAT " s.",
				sites, estimate_seconds(attachments));
	return true;
}

void many_probes_report_refused(const struct capture *capture, const GPtrArray *sites)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < sites->len; i++)
		g_ptr_array_add(
			names,
			plan_site_describe(((const struct hit_site *)sites->pdata[i])->planned));
	g_autofree char *list = text_list(names, MAX_NAMES_SHOWN);
	if (names->len)
		capture->warn(
			"the kernel refused %u of the %u sites, so their hits are missing: %s.",
			names->len, capture->bpf_tables->sites->len, list);
}

bool many_probes_arm(const GPtrArray *attachments, GArray *held, GError **error)
{
	unsigned total = count_kprobes(attachments), done = 0;
	bool is_interrupted = false;
	for (guint i = 0; total > FEW_SITES && !is_interrupted && i < attachments->len; i++) {
		const struct attachment *attached = attachments->pdata[i];
		if (!holds_kprobes(attached) || !attached->event)
			continue;
		log_count_progress("Attaching probes", done, total);
		/* If it fails, so does the session, and says why. */
		int fd = programs_open_idle(attached->event);
		if (fd >= 0)
			g_array_append_val(held, fd);
		done += attached->sites->len;
		is_interrupted = signals_ask_to_end();
	}
	log_count_progress(NULL, 0, 0);
	return !is_interrupted ||
	       error_set(error, ERROR_INTERRUPTED, "interrupted while attaching");
}

void many_probes_disarm(GArray *held)
{
	for (guint i = 0; i < held->len; i++) {
		log_count_progress("Detaching groups of probes", i, held->len);
		close(g_array_index(held, int, i));
	}
	log_count_progress(NULL, 0, 0);
	g_array_set_size(held, 0);
}

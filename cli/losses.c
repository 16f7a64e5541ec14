#include "cli/losses.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cpu_list.h"
#include "base/text.h"

void losses_warn(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = text_vformat(format, args);
	va_end(args);
	fprintf(stderr, "Warning: %s\n", text);
}

void losses_report_doubts(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		if (event->doubt)
			losses_warn("%s %s", event->name, event->doubt);
	}
	for (guint i = 0; i < events->len; i++) {
		if (!((const struct event *)events->pdata[i])->may_lack_hits)
			continue;
		fputs("Warning: hits in child processes may be missing: before Linux 6.12, a child "
		      "can lose its uprobes when a related task exits.\n"
		      "  Use -G or -a, or name the child with -p.\n",
		      stderr);
		return;
	}
}

char *losses_describe_unsure_zeros(const GPtrArray *names)
{
	enum {
		MAX_NAMES_SHOWN = 5
	};
	g_autofree char *list = text_list(names, MAX_NAMES_SHOWN);
	return g_strdup_printf(
		"%s had no hit, yet %s may have run, inlined into callers. Only debug "
		"info shows those copies: install it, or build with -g.",
		list, names->len == 1 ? "its function" : "their functions");
}

static void report_late_cpus(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		if (!event->late_cpus->len || event->is_helper)
			continue;
		g_autofree char *cpus = cpu_list_format(event->late_cpus);
		losses_warn("CPU%s %s came online during the run. Hits there are missing until kp "
			    "could open its events.",
			    text_plural(event->late_cpus->len), cpus);
		return;
	}
}

void losses_report_misses(const GPtrArray *events)
{
	losses_report_doubts(events);
	report_late_cpus(events);
	g_autoptr(GPtrArray) unsure = g_ptr_array_new();
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		if (event_zero_is_unsure(event))
			g_ptr_array_add(unsure, event->name);
		if (event->missed)
			losses_warn("%s missed %" PRIu64
				    " hit%s, in any task: too many calls were under way "
				    "at once, or it was hit inside another probe.",
				    event->name, event->missed, text_plural(event->missed));
	}
	g_autofree char *sentence = unsure->len ? losses_describe_unsure_zeros(unsure) : NULL;
	if (sentence)
		losses_warn("%s", sentence);
}

uint64_t losses_report(const GPtrArray *events, uint64_t noted)
{
	uint64_t total = 0;
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		uint64_t lost;
		if (!sampler_count_lost(event, &lost) || !lost)
			continue;
		total += lost;
		if (event->attr.task)
			losses_warn("lost %" PRIu64
				    " record%s of tasks and their maps, so names may be missing.",
				    lost, text_plural(lost));
		else
			losses_warn("lost %" PRIu64 " sample%s of %s.", lost, text_plural(lost),
				    event->name);
	}
	if (!total && noted)
		losses_warn("lost at least %" PRIu64 " record%s.", noted, text_plural(noted));
	if (total || noted)
		fputs("  Give a larger buffer with --mmap-pages, or keep fewer hits with --filter.\n",
		      stderr);
	losses_report_misses(events);
	return MAX(total, noted);
}

GPtrArray *losses_describe_bpf(const uint64_t *counts, uint64_t missed)
{
	static const struct {
		const char *noun, *rest;
	} texts[LOSS_KINDS + 1] = {
		[LOSS_MAP_FULL] = { "hit", "found the map full. Raise --max-keys." },
		[LOSS_FAILED_READ] = { "read", "failed." },
		[LOSS_UNMATCHED_END] = { "end", "came with no beginning seen." },
		[LOSS_CALLS_FULL] = { "call", "went untimed, as too many were open at once." },
		[LOSS_STACKS_FULL] = { "stack", "found the map full. Raise --max-keys." },
		[LOSS_TASKS_FULL] = { "new task",
				      "could not be followed, as there were too many." },
		[LOSS_UNKNOWN_SITE] = { "hit", "came from a site that kp could not identify." },
		[LOSS_TAIL_CALL] = { "call",
				     "went untimed, having left by a tail call that kp cannot follow. Time the callee, or end at the caller's next line." },
		[LOSS_STEPS_FULL] = { "call",
				      "could not be followed, as too many were open at once." },
		[LOSS_NO_ROOM] = { "hit", "found no room in kp's BPF maps." },
		[LOSS_FILTER_FAULT] = { "hit",
					"did not pass the filter, as a tested value is (fault)." },
		[LOSS_FILTER_TAIL_CALL] = { "call",
					    "did not pass the filter, having left by a tail call, with no result or duration to test." },
		[LOSS_FILTER_NO_ROOT] = { "tree",
					  "did not pass the filter, as the end of the root was not seen." },
		[LOSS_STILL_WAITING] = { "hit",
					 "had not been counted yet, waiting for a string to be in memory." },
		[LOSS_RING_FULL] = { "hit",
				     "found kp's buffer full, so the counts are too low. Watch fewer tasks or CPUs." },
		[LOSS_KINDS] = { "hit",
				 "in any task went unseen: too many calls were open, or another "
				 "probe or BPF program was running." },
	};
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	for (int i = 0; i <= LOSS_KINDS; i++) {
		uint64_t count = i < LOSS_KINDS ? counts[i] : missed;
		if (count)
			g_ptr_array_add(sentences,
					g_strdup_printf("%" PRIu64 " %s%s %s", count, texts[i].noun,
							text_plural(count), texts[i].rest));
	}
	return sentences;
}

void losses_report_sentences(const GPtrArray *sentences)
{
	for (guint i = 0; i < sentences->len; i++)
		losses_warn("%s", (const char *)sentences->pdata[i]);
}

void losses_report_capture(const struct capture *capture, const struct capture_losses *losses,
			   bool has_all_hits)
{
	g_autoptr(GPtrArray) sentences = losses_describe_bpf(losses->counts, losses->skipped);
	losses_report_sentences(sentences);
	/* With -C, calls that returned on another CPU would seem to be open. */
	if (losses->open_calls && has_all_hits && !capture->target.cpus)
		losses_warn(
			"%" PRIu64
			" call%s not shown, having thrown, called longjmp or exit, or not ended yet.%s",
			losses->open_calls, losses->open_calls == 1 ? " is" : "s are",
			capture->plan_options.uretprobe
				? " With --uretprobe, Linux also follows at most 64 nested calls in a thread."
				: "");
}

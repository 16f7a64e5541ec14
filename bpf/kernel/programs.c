/* kp's BPF programs: bpf/layout.h has an overview. */
#include "bpf/kernel/calls.h"
#include "bpf/kernel/filter.h"
#include "bpf/kernel/output.h"
#include "bpf/kernel/stack.h"
#include "bpf/kernel/tally.h"
#include "bpf/kernel/target.h"
#include "bpf/kernel/trees.h"
#include "bpf/kernel/watch.h"

/* The kernel lets a program read memory only if it says this. */
char LICENSE[] SEC("license") = "GPL";

static long clear_slot(__u32 index, struct string_job *job)
{
	*slot_at(job->hit, index) = (struct slot){ .state = DATUM_UNSEEN };
	return 0;
}

/* The site's own code then writes the slots of its end of a pair, or else all of them. */
INLINE void start_record(struct hit_scratch *hit, const struct site_settings *site)
{
	struct string_job job = { .hit = hit };
	hit->record = (struct hit_record){ .size = sizeof(struct hit_record) +
						   site->slot_count * sizeof(struct slot) };
	if (settings.has_pairs && site->slot_count)
		bpf_loop(site->slot_count, clear_slot, &job, 0);
}

INLINE void stamp_record(struct hit_scratch *hit, const struct site_settings *site)
{
	struct hit_record *record = &hit->record;
	record->site = site->index;
	if (settings.has_pairs || settings.has_retries)
		record->time = bpf_ktime_get_ns();
	if (settings.sink == SINK_OUTPUT) {
		if (settings.has_retries)
			stamp_as_perf_does(record);
		record->ip = hit->registers[REGISTER_IP];
		record->owner = work_value(hit, WORK_OWNER);
		record->frame = work_value(hit, WORK_FRAME);
	}
	if (settings.sink != SINK_TALLY)
		record->cpu = bpf_get_smp_processor_id();
	set_input(hit, INPUT_DURATION, record->time - record->entry_time);
	if (wants_input(INPUT_DURATION))
		hit->inputs[INPUT_DURATION].state = record->has_entry ? DATUM_READ : DATUM_UNSEEN;
}

INLINE void count_open_calls(const struct site_settings *site, __s64 change)
{
	if (site->counts_open_calls)
		__sync_fetch_and_add(&own_shard()->open_calls, change);
}

INLINE void begin_call(struct hit_scratch *hit, const struct site_settings *site, bool is_kept)
{
	struct hit_record *record = &hit->record;
	struct open_call_key key = call_key(hit, site, site->table);
	record->call_state = is_kept ? CALL_KEPT : CALL_IGNORED;
	record->has_entry = true;
	record->entry_site = site->index;
	record->entry_time = record->time;
	record->entry_ip = record->ip;
	if (open_call(&key, record) && is_kept)
		count_open_calls(site, 1);
}

/* Takes over what the call's beginning has read. Returns whether the call is still of interest. */
INLINE bool end_call(struct hit_scratch *hit, const struct site_settings *site)
{
	struct open_call_key key = call_key(hit, site, site->table);
	if (close_call(&key, &hit->record) && hit->record.call_state != CALL_LOST) {
		if (hit->record.call_state == CALL_KEPT)
			count_open_calls(site, -1);
		return hit->record.call_state == CALL_KEPT;
	}
	if (settings.sink == SINK_TALLY && place_is_watched(site))
		note_loss(LOSS_UNMATCHED_END);
	start_record(hit, site);
	hit->record.owes_user_filter = true;
	return settings.sink != SINK_TALLY;
}

/* A tally goes by the CPU and cgroup in which a call began, and a line by where it ended. */
INLINE bool is_in_place(const struct site_settings *site)
{
	return site->role == (settings.sink == SINK_TALLY ? HIT_END : HIT_BEGIN) ||
	       place_is_watched(site);
}

/* A tail call is not yet the function's return, so it neither begins nor ends a time. */
INLINE bool has_its_time(const struct site_settings *site)
{
	if (settings.measure != MEASURE_DURATION || !site->is_tail_call)
		return true;
	note_loss(LOSS_TAIL_CALL);
	return false;
}

/* Fills in the record. Returns whether the hit is of interest. */
INLINE bool read_values(void *ctx, struct hit_scratch *hit, const struct site_settings *site,
			struct open_tree *tree)
{
	if (settings.has_pairs && site->role == HIT_END) {
		if (!end_call(hit, site))
			return false;
	} else {
		start_record(hit, site);
	}
	if (tree && !place_in_tree(tree, &hit->record, site))
		return false;
	if (!is_in_place(site) || !has_its_time(site))
		return false;
	stamp_record(hit, site);
	recall_entry_registers(hit, site);
	run_fields(hit, site);
	if (settings.has_stack_keys)
		read_stacks(ctx, hit, site);
	return true;
}

/* At an entry, the filter waits for the return if only that can show it a string. */
INLINE bool passes_user_filter(void *ctx, struct hit_scratch *hit, const struct site_settings *site)
{
	struct hit_record *record = &hit->record;
	if (!site->runs_user_filter && !record->owes_user_filter)
		return true;
	record->owes_user_filter =
		site->role == HIT_BEGIN && record->has_user_fault && !site->is_user;
	return record->owes_user_filter || user_filter_keeps(ctx, hit, site);
}

INLINE bool passes_filter(struct hit_scratch *hit, const struct site_settings *site)
{
	if (!site->filter_code)
		return true;
	test_strings(hit, site);
	hit->tested_fault = false;
	if (run_generated(hit, site->filter_code))
		return true;
	if (hit->tested_fault)
		note_loss(LOSS_FILTER_FAULT);
	if (site->lacks_tested_field)
		note_loss(LOSS_FILTER_TAIL_CALL);
	return false;
}

/* The calls under a root have been sent before its filter is tested, so kp has to hear of it. */
INLINE bool is_to_be_delivered(struct hit_scratch *hit, const struct site_settings *site)
{
	if ((settings.has_graph && hit->record.place.order) || passes_filter(hit, site))
		return true;
	hit->record.call_state = CALL_IGNORED;
	return settings.has_graph;
}

INLINE void deliver(void *ctx, struct hit_scratch *hit, const struct site_settings *site)
{
	if (settings.sink == SINK_OUTPUT)
		send_record(ctx, hit);
	else if (settings.sink == SINK_COUNT)
		count_hit(hit, site);
	else
		add_to_tally(hit, site);
}

INLINE void handle(void *ctx, struct hit_scratch *hit, const struct site_settings *site,
		   bool is_probe)
{
	if (!run_place(hit, site) || !take_step(hit, site))
		return;
	if (settings.has_entry_values && site->role == HIT_SAVE_REGISTERS) {
		save_entry_registers(hit, site);
		return;
	}
	struct open_tree *tree = NULL;
	if (settings.has_graph && site->role <= HIT_END && !(tree = find_tree(hit, site)))
		return;
	bool is_kept = true;
	bool is_retry = settings.has_retries && site->role == HIT_RETRY;
	if (is_retry)
		site = stop_waiting(hit, site) ? site_at(hit->record.site) : NULL;
	else
		is_kept = read_values(ctx, hit, site, tree);
	if (!site)
		return;

	const struct hit_record *record = &hit->record;
	if (is_kept)
		read_strings(hit, site,
			     settings.watches_execs && record->has_user_fault && !site->is_user &&
				     has_same_memory(is_retry ? record->time : record->entry_time));
	if (settings.has_retries && is_kept && !is_retry && site->may_retry &&
	    record->has_user_fault && start_waiting(hit, site))
		return;
	if (is_probe && settings.has_user_filter)
		is_kept = is_kept && passes_user_filter(ctx, hit, site);
	if (settings.has_pairs && site->role == HIT_BEGIN)
		begin_call(hit, site, is_kept);
	else if (is_kept && is_to_be_delivered(hit, site))
		deliver(ctx, hit, site);
}

INLINE bool is_of_interest(void)
{
	return run_state.is_running && task_is_watched();
}

/* NULL, with the loss noted, if there is no @site or no room. */
INLINE struct hit_scratch *start_hit(void *ctx, const struct site_settings *site,
				     bool has_registers)
{
	struct hit_scratch *hit = site ? take_hit(0, settings.hit_count) : NULL;
	if (hit)
		describe_moment(ctx, hit, has_registers);
	else
		note_loss(site ? LOSS_NO_ROOM : LOSS_UNKNOWN_SITE);
	return hit;
}

INLINE void on_hit(void *ctx, bool is_probe)
{
	if (!is_of_interest())
		return;
	const struct site_settings *site = find_site(ctx, is_probe);
	struct hit_scratch *hit = start_hit(ctx, site, is_probe);
	if (!site || !hit)
		return;
	if (settings.has_shifts)
		hit->registers[REGISTER_IP] -= site->shift;
	handle(ctx, hit, site, is_probe);
	release_hit(hit);
}

/* A hit of a link. Unless @stack is 0, it is the true stack pointer. No user's filter runs here. */
INLINE void on_linked_hit(void *ctx, const struct site_settings *site, __u64 stack)
{
	struct hit_scratch *hit = start_hit(ctx, site, true);
	if (!site || !hit)
		return;
	if (site->ip)
		hit->registers[REGISTER_IP] = site->ip;
	if (stack)
		hit->registers[REGISTER_SP] = stack;
	handle(ctx, hit, site, false);
	release_hit(hit);
}

/* The event is kp's own, and returning 0 spares the kernel the work of a perf sample. */
SEC("kp/probe")
int on_probe(void *ctx)
{
	on_hit(ctx, true);
	return 0;
}

/* Others may use this event too, and 0 would hide the hit from them. */
SEC("kp/tracepoint")
int on_tracepoint(void *ctx)
{
	on_hit(ctx, false);
	return 1;
}

SEC("kp/functions")
int on_entry(void *ctx)
{
	if (is_of_interest())
		on_linked_hit(ctx, find_place(LINK_KEY_ENTRIES, bpf_get_func_ip(ctx)), 0);
	return 0;
}

SEC("kp/functions")
int on_return(void *ctx)
{
	if (is_of_interest())
		on_linked_hit(ctx, find_place(LINK_KEY_RETURNS, bpf_get_func_ip(ctx)), 0);
	return 0;
}

/* At a function's entry and again at its return, which the kernel skips after a result of 1. */
SEC("kp/calls")
int on_call(void *ctx)
{
	if (!is_of_interest())
		return 1;
	__u64 *entry_stack = ((__u64 * (*)(void *)) SESSION_COOKIE_MARK)(ctx);
	bool is_return = ((bool (*)(void *))SESSION_IS_RETURN_MARK)(ctx);
	enum link_key key = is_return ? LINK_KEY_CALL_RETURNS : LINK_KEY_CALL_ENTRIES;
	if (!is_return)
		*entry_stack = REGISTER_AT(ctx, REGISTER_SP);
	on_linked_hit(ctx, find_place(key, bpf_get_func_ip(ctx)),
		      *entry_stack + (is_return ? sizeof(__u64) : 0));
	return 0;
}

SEC("kp/places")
int on_place(void *ctx)
{
	if (is_of_interest())
		on_linked_hit(ctx, find_site(ctx, false), 0);
	return 0;
}

/*
 * Runs first at a uprobe, and has the kernel read in the pages that the hit will need. It is a
 * program of its own, since one that may sleep can use neither perf's rings nor a tail call.
 */
INLINE int touch_pages(void *ctx)
{
	if (!is_of_interest())
		return 0;
	const struct site_settings *site = find_site(ctx, true);
	struct hit_scratch *hit = site ? take_hit(settings.hit_count, settings.touch_count) : NULL;
	if (!site || !hit)
		return 0;
	struct string_job job = { .hit = hit };
	describe_moment(ctx, hit, true);
	if (run_place(hit, site) && (site->role <= HIT_END || site->role == HIT_SAVE_REGISTERS)) {
		start_record(hit, site);
		recall_entry_registers(hit, site);
		run_fields(hit, site);
		if (settings.string_bytes && site->role <= HIT_END)
			bpf_loop(site->slot_count, page_in_string, &job, 0);
	}
	release_hit(hit);
	return 0;
}

SEC("kp/sleepable")
int page_in(void *ctx)
{
	return touch_pages(ctx);
}

SEC("kp/sleepable_places")
int page_in_at_place(void *ctx)
{
	return touch_pages(ctx);
}

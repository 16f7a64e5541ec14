#include "cli/capture_watch.h"

#include "base/error.h"
#include "capture/traced_plan.h"
#include "dwarf/location/call_frames.h"
#include "events/probed_files.h"
#include "probe/plan/go_calls.h"
#include "tracefs/check.h"
#include "tracefs/probes.h"
#include "tracefs/tail_event.h"

enum {
	/* x86 has endbr64 and the call of __fentry__ there, which leave the stack alone. */
	KERNEL_ENTRY_BYTES = 9
};

static void find_frame(struct watched_site *watched, target *opened, const struct plan_site *site)
{
	const struct arch *arch = opened->arch;
	struct frame_rule rule;
	/* A 32-bit function may take its arguments off the stack as it returns. */
	if (watched->def->is_return) {
		watched->frame_register = arch->address_size == sizeof(uint64_t) ? "sp" : NULL;
	} else if (watched->is_function_entry || plan_site_ends_call(site) || site->step ||
		   site->is_at_call || go_ends_stack_check(opened, site)) {
		watched->frame_register = "sp";
		watched->frame_offset = arch->stack_arguments_offset - site->stack_shift;
	} else if (arch->address_size != sizeof(uint64_t)) {
		return;
	} else if (target_is_program(opened) && opened->debug &&
		   call_frames_rule(debug_info_frames(opened->debug), site->address, &rule) &&
		   rule.address.base == VALUE_REGISTER && !rule.address.loads) {
		watched->frame_register = arch_register_name(arch, rule.address.reg);
		watched->frame_offset = rule.address.offsets[0];
	}
}

enum probe_side capture_side_of(const probe_plan *plan, const struct plan_site *site)
{
	for (guint i = 0; site->role != ROLE_PAIRED_ENTRY && i < plan->sites->len; i++)
		if (((const struct plan_site *)plan->sites->pdata[i])->role == ROLE_PAIRED_ENTRY)
			return SIDE_END;
	return SIDE_BEGIN;
}

void capture_watch_site(struct watched_probe *probe, target *opened, const struct plan_site *site,
			const probe_def *def)
{
	uint64_t padding = def->kind == PROBE_KERNEL ? KERNEL_ENTRY_BYTES : 0;
	enum goroutine_place goroutine = go_find_goroutine(opened, site);
	struct watched_site watched = {
		.def = def,
		.meanings = g_array_new(FALSE, FALSE, sizeof(struct argument_meaning)),
		.is_function_entry =
			!def->is_return && site->address - site->function_address <= padding,
		.opens_call = site->role == ROLE_PAIRED_ENTRY,
		.is_go = goroutine == GOROUTINE_IN_REGISTER || goroutine == GOROUTINE_IN_THREAD,
		.has_goroutine_in_thread = goroutine == GOROUTINE_IN_THREAD,
		.lacks_goroutine = goroutine == GOROUTINE_UNKNOWN,
		.lacks_caller = site->stack_shift || opened->arch->address_size != sizeof(uint64_t),
		.is_tail_call = site->role == ROLE_TAIL_CALL,
		.step = site->step,
		.chain = site->chain,
	};
	find_frame(&watched, opened, site);
	for (guint i = 0; i < site->arguments->len; i++) {
		const struct plan_argument *planned =
			&g_array_index(site->arguments, struct plan_argument, i);
		struct argument_meaning meaning = {
			planned->expression, planned->kind == VALUE_KIND_RAW ? 0 : planned->bits,
			planned->is_signed, planned->scale, planned->addend
		};
		const char *name = probe_def_argument(def, i)->name;
		meaning.is_hidden = name && g_str_has_prefix(name, HIDDEN_PREFIX);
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
		error_hint(error,
			   "A program on a shared event can hide hits from its other users.");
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
	/* A copy lands in whatever file the path leads to now. */
	g_autoptr(GPtrArray) original = g_ptr_array_new();
	g_ptr_array_add(original, event);
	g_autoptr(probed_files) unchanged = probed_files_open(original, true, error);
	g_autoptr(GPtrArray) copies = event_array_new();
	if (!unchanged || !temporary_probes_add(capture->probes, defs, copies, error))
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
	g_autofree char *returns = return_event_of_tail(event->tracepoint.name);
	for (guint i = 0; i < defs->len; i++) {
		struct watched_site site = { defs->pdata[i], .is_tail_call = returns != NULL };
		g_array_append_val(probe->sites, site);
	}
	return probe;
}

#include "trace/why/sighting.h"

static struct sighting *node_new(const char *name, uint64_t function, uint64_t return_address)
{
	struct sighting *seen = g_new(struct sighting, 1);
	*seen = (struct sighting){ name, function, return_address,
				   g_ptr_array_new_with_free_func((GDestroyNotify)sighting_free) };
	return seen;
}

void sighting_free(struct sighting *seen)
{
	g_ptr_array_unref(seen->calls);
	g_free(seen);
}

/* The depth of the innermost open call of @name; 0 if there is none. */
static guint find_open(const GPtrArray *open, const char *name)
{
	guint depth = open->len - 1;
	while (depth && ((const struct sighting *)open->pdata[depth])->name != name)
		depth--;
	return depth;
}

/* A return probe puts its own address in place of the caller's, and a tail call inherits that. */
static bool is_trampoline(const char *name)
{
	return name && (g_str_equal(name, "arch_rethook_trampoline") ||
			g_str_has_suffix(name, "kretprobe_trampoline"));
}

/* The tracer shows no exits: a call has ended once one of its callers makes the next. */
static void add_entry(atlas *map, GPtrArray *open, const struct call_event *event, bool has_returns)
{
	const struct sighting *top = open->pdata[0];
	const char *caller = atlas_name(map, event->value - 1);
	uint64_t return_address = event->value;
	if (top->calls->len && !has_returns && is_trampoline(atlas_name(map, event->value)))
		return_address = sighting_call(top, 0)->return_address;
	guint depth = find_open(open, caller);
	if (depth || (top->calls->len && return_address == sighting_call(top, 0)->return_address))
		g_ptr_array_set_size(open, (int)depth + 1);
	struct sighting *seen =
		node_new(atlas_name(map, event->function), event->function, return_address);
	g_ptr_array_add(((struct sighting *)open->pdata[open->len - 1])->calls, seen);
	if (open->len < MAX_SIGHTING_DEPTH)
		g_ptr_array_add(open, seen);
}

struct sighting *sighting_new(atlas *map, const struct call_event *events, guint count)
{
	struct sighting *top = node_new(NULL, 0, 0);
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	g_ptr_array_add(open, top);
	for (guint i = 0; i < count; i++) {
		if (!events[i].is_return) {
			add_entry(map, open, &events[i], !map->home->debug);
			continue;
		}
		guint depth = find_open(open, atlas_name(map, events[i].function));
		struct sighting *ended = open->pdata[depth];
		ended->has_result = depth;
		ended->result = events[i].value;
		if (depth)
			g_ptr_array_set_size(open, (int)depth);
	}
	return top;
}

guint sighting_group_size(const struct sighting *seen, guint first)
{
	guint end = first + 1;
	while (end < seen->calls->len && sighting_call(seen, end)->return_address ==
						 sighting_call(seen, first)->return_address)
		end++;
	return end - first;
}

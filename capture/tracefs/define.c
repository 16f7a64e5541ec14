#include "capture/tracefs/define.h"

#include "base/error.h"
#include "base/log.h"
#include "capture/hidden.h"
#include "capture/kernel_filter.h"
#include "events/site_condition.h"

/* The sites that share one event: they are of one table and role, and record the same types. */
struct group {
	GPtrArray *sites; /* struct hit_site */
	unsigned layer;	  /* How many earlier sites there are at the same place. */
	guint order;
	unsigned part;
};

struct definer {
	struct capture *capture;
	GArray *defined;
	GPtrArray *groups;
	GHashTable *by_shape;
	GHashTable *layers; /* By place. */
};

static void clear_defined(void *data)
{
	g_clear_pointer(&((struct defined_site *)data)->inputs, g_array_unref);
}

static void free_group(void *data)
{
	g_ptr_array_unref(((struct group *)data)->sites);
	g_free(data);
}

static struct defined_site *defined_of(const struct definer *definer, const struct hit_site *site)
{
	return &g_array_index(definer->defined, struct defined_site, site->index);
}

static struct site_input *input_at(const GArray *inputs, guint index)
{
	return &g_array_index(inputs, struct site_input, index);
}

static void add_to_group(const struct definer *definer, const struct hit_site *site, unsigned part)
{
	const struct plan_site *planned = site->planned;
	const GArray *inputs = defined_of(definer, site)->inputs;
	char *place = probe_def_format_place(planned->def);
	unsigned layer = GPOINTER_TO_UINT(g_hash_table_lookup(definer->layers, place));
	g_hash_table_insert(definer->layers, place, GUINT_TO_POINTER(layer + 1));

	GString *shape = g_string_new(NULL);
	g_string_printf(shape, "%u %u %d %d %d %u %u", site->table->index, part, site->role,
			planned->role, planned->condition.reg != NULL, layer,
			tracefs_get_features(definer->capture->fs)->append ? 0 : site->index);
	for (guint i = 0; i < inputs->len; i++)
		if (input_at(inputs, i)->part == part)
			g_string_append_printf(shape, " %u:%d%s", i, input_at(inputs, i)->kind,
					       input_at(inputs, i)->type ? input_at(inputs, i)->type
									 : "");
	struct group *group = g_hash_table_lookup(definer->by_shape, shape->str);
	if (!group) {
		group = g_new(struct group, 1);
		*group = (struct group){ g_ptr_array_new(), layer, definer->groups->len, part };
		g_ptr_array_add(definer->groups, group);
	}
	g_hash_table_insert(definer->by_shape, g_string_free(shape, FALSE), group);
	g_ptr_array_add(group->sites, (void *)site);
}

static const struct hit_site *first_of(const struct group *group)
{
	return group->sites->pdata[0];
}

/*
 * Events are disabled in order, so with the entries last no return is seen whose entry no longer
 * was. Of the probes on one instruction, the one that is opened first runs last.
 */
static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
	int order = (first_of(a)->role == HIT_BEGIN) - (first_of(b)->role == HIT_BEGIN);
	order = order ? order : (int)b->layer - (int)a->layer;
	return order ? order : (int)a->order - (int)b->order;
}

static char *name_input(guint index)
{
	return g_strdup_printf("v%u", index);
}

static probe_def *define_site(const struct definer *definer, const struct hit_site *site,
			      unsigned part, guint group)
{
	const GArray *inputs = defined_of(definer, site)->inputs;
	probe_def *def = probe_def_copy(site->planned->def);
	g_free(def->group);
	g_free(def->event);
	def->group = g_strdup_printf("site%u", group);
	def->event = g_strdup("site");
	def->may_lack_copies = false;
	g_autofree char *index = g_strdup_printf("\\%u", site->index | part << SITE_INDEX_BITS);
	probe_def_add_argument(def, SITE_FIELD, index, "u32");
	for (guint i = 0; i < inputs->len; i++) {
		g_autofree char *name = name_input(i);
		if (input_at(inputs, i)->part == part)
			probe_def_add_argument(def, name, input_at(inputs, i)->fetch,
					       input_at(inputs, i)->type);
	}
	if (site->planned->condition.reg)
		site_condition_add(def, &site->planned->condition);
	return def;
}

/* The input that is the value of @read itself, but for its extension; or NULL. */
static const struct site_input *find_direct(const GArray *inputs, const struct slot_read *read,
					    struct kernel_field *described)
{
	const expr *value = read->value;
	if (!value || read->kind != SLOT_NUMBER)
		return value ? site_inputs_find(inputs, INPUT_KIND_STRING, value) : NULL;
	bool is_cut = value->op == EXPR_EXTEND;
	const struct site_input *input =
		site_inputs_find(inputs, INPUT_KIND_NUMBER, is_cut ? value->operands[0] : value);
	described->bits = input ? input->recorded->size * CHAR_BIT : 0;
	return is_cut && (value->number != described->bits || value->is_signed) ? NULL : input;
}

static bool has_negation(const predicate *tree)
{
	for (guint i = 0; i < tree->operands->len; i++)
		if (has_negation(tree->operands->pdata[i]))
			return true;
	return tree->kind == PREDICATE_NOT;
}

/*
 * Spares the rings what kp would drop anyway. The kernel knows nothing of faults, so this is only
 * for values that cannot have one, and only where no later hit depends on this one.
 */
static char *print_early_filter(const struct definer *definer, const struct hit_site *site)
{
	const struct hit_table *table = site->table;
	const GArray *inputs = defined_of(definer, site)->inputs;
	if (!table->filter || site->role != HIT_POINT || site->planned->step ||
	    has_negation(table->filter))
		return NULL;
	g_autofree struct kernel_field *fields = g_new0(struct kernel_field, table->fields->len);
	for (guint i = 0, k = 0; i < table->fields->len;
	     k += field_elements(hit_table_field(table, i++))) {
		const struct slot_read *read = hit_site_read(site, k);
		const struct site_input *input = find_direct(inputs, read, &fields[i]);
		if (!read->source && read->value)
			fields[i] = (struct kernel_field){ kernel_filter_name_of_common(
								   hit_table_field(table, i)->name),
							   32, true };
		else if (input && read->kind == SLOT_NUMBER && !expr_has(read->value, EXPR_LOAD))
			fields[i].name = input->recorded->name;
	}
	return predicate_print(table->filter, fields);
}

static void filter_early(const struct definer *definer, const struct group *group,
			 struct event *event)
{
	g_autofree char *printed = print_early_filter(definer, first_of(group));
	for (guint i = 1; printed && i < group->sites->len; i++) {
		g_autofree char *other = print_early_filter(definer, group->sites->pdata[i]);
		if (g_strcmp0(printed, other) != 0)
			return;
	}
	if (printed)
		log_verbose("the kernel filters %s by %s", event->name, printed);
	event->filter = g_steal_pointer(&printed);
}

static bool find_fields(const struct definer *definer, const struct group *group,
			const struct tracepoint *format)
{
	for (guint i = 0; i < group->sites->len; i++) {
		struct defined_site *defined = defined_of(definer, group->sites->pdata[i]);
		defined->format = group->part ? defined->format : format;
		for (guint k = 0; k < defined->inputs->len; k++) {
			if (input_at(defined->inputs, k)->part != group->part)
				continue;
			g_autofree char *name = name_input(k);
			input_at(defined->inputs, k)->recorded = tracepoint_field(format, name);
			if (!input_at(defined->inputs, k)->recorded)
				return false;
		}
	}
	return tracepoint_field(format, SITE_FIELD);
}

/* A line belongs to the CPU on which its call ends, and a tally to the one on which it began. */
static bool is_needed_on_all_cpus(const struct capture *capture, const struct hit_site *site)
{
	return capture->purpose == CAPTURE_TALLIES ? site->role != HIT_POINT
						   : !hit_site_delivers(site);
}

/* It needs no definition: kp takes the values from the kernel's own record. */
static bool adopt_tracepoint(const struct definer *definer, const struct hit_site *site,
			     tracepoint_set *formats, GError **error)
{
	struct defined_site *defined = defined_of(definer, site);
	guint index = 0;
	g_ptr_array_find(definer->capture->events, site->tracepoint, &index);
	struct event *event = definer->capture->events->pdata[index];
	event->is_hidden = true;
	event->stands_for = event;
	event->is_helper = is_needed_on_all_cpus(definer->capture, site);
	event->has_stack = hit_site_reads_stack(site);
	defined->format = tracepoint_set_find(formats, event->attr.config);
	if (!defined->format)
		defined->format = tracepoint_set_add(formats, event->tracepoint.group,
						     event->tracepoint.format, error);
	return defined->format;
}

static bool adopt_event(const struct definer *definer, const struct group *group,
			struct event *event, tracepoint_set *formats, GError **error)
{
	const struct hit_site *first = first_of(group);
	const struct tracepoint *format = tracepoint_set_add(formats, event->tracepoint.group,
							     event->tracepoint.format, error);
	if (!format)
		return false;
	capture_hide_event(definer->capture, event, first->table);
	event->cgroup = g_strdup(first->table->cgroup);
	event->is_helper = group->part || is_needed_on_all_cpus(definer->capture, first);
	event->has_stack = !group->part && hit_site_reads_stack(first);
	event->runs_last = hit_site_delivers(first) && plan_site_ends_call(first->planned);
	if (!find_fields(definer, group, format))
		return error_set(error, ERROR_BAD_DATA, "the kernel's format of %s lacks arguments",
				 event->name);
	if (!group->part)
		filter_early(definer, group, event);
	return true;
}

static bool add_events(const struct definer *definer, tracepoint_set *formats, GError **error)
{
	struct capture *capture = definer->capture;
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	g_ptr_array_sort(definer->groups, compare_groups);
	for (guint i = 0; i < definer->groups->len; i++) {
		const struct group *group = definer->groups->pdata[i];
		for (guint k = 0; k < group->sites->len; k++)
			g_ptr_array_add(
				defs, define_site(definer, group->sites->pdata[k], group->part, i));
	}
	guint first = capture->events->len;
	if (defs->len && !temporary_probes_add(capture->probes, defs, capture->events, error))
		return false;
	for (guint i = 0; i < definer->groups->len; i++)
		if (!adopt_event(definer, definer->groups->pdata[i],
				 capture->events->pdata[first + i], formats, error))
			return false;
	return true;
}

GArray *tracefs_define_sites(struct capture *capture, tracepoint_set *formats, GError **error)
{
	const GPtrArray *sites = capture->tracefs_tables->sites;
	g_autoptr(GArray) defined = g_array_new(FALSE, TRUE, sizeof(struct defined_site));
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
	g_autoptr(GHashTable) by_shape =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) layers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_array_set_clear_func(defined, clear_defined);
	g_array_set_size(defined, sites->len);
	struct definer definer = { capture, defined, groups, by_shape, layers };
	for (guint i = 0; i < sites->len; i++) {
		struct defined_site *one = defined_of(&definer, sites->pdata[i]);
		if (((const struct hit_site *)sites->pdata[i])->tracepoint) {
			if (!adopt_tracepoint(&definer, sites->pdata[i], formats, error))
				return NULL;
			continue;
		}
		one->inputs = site_inputs_list(sites->pdata[i], error);
		if (!one->inputs)
			return NULL;
		one->part_count = 1;
		for (guint k = 0; k < one->inputs->len; k++)
			one->part_count = MAX(one->part_count, input_at(one->inputs, k)->part + 1);
		for (unsigned part = one->part_count; part--;)
			add_to_group(&definer, sites->pdata[i], part);
	}
	return add_events(&definer, formats, error) ? g_steal_pointer(&defined) : NULL;
}

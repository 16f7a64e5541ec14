/* An answer for programs: separated fields, or JSON. */
#include <inttypes.h>

#include "base/json.h"
#include "cli/stat/answer.h"
#include "cli/stat/print.h"

enum {
	NS_PER_US = 1000
};

static bool has_cgroups(const struct answer *answer)
{
	for (guint i = 0; i < answer_tables(answer)->len; i++)
		if (((const struct hit_table *)answer_tables(answer)->pdata[i])->cgroup)
			return true;
	return false;
}

/* Takes @text, which may be NULL. */
static void add_cell(GPtrArray *cells, const char *separator, char *text)
{
	g_ptr_array_add(cells, stat_quote_cell(text, separator));
	g_free(text);
}

static void add_heading_cells(const struct answer *answer, const char *separator, GPtrArray *cells)
{
	const struct aggregation *wanted = &answer->capture->aggregation;
	if (answer->is_interval)
		add_cell(cells, separator, g_strdup("time"));
	add_cell(cells, separator, g_strdup("event"));
	if (has_cgroups(answer))
		add_cell(cells, separator, g_strdup("cgroup"));
	for (guint i = 0; i < answer_key_count(answer); i++)
		add_cell(cells, separator, g_strdup(answer_key(answer, i)->name));
	add_cell(cells, separator, g_strdup("count"));
	if (wanted->sums)
		add_cell(cells, separator, g_strdup("sum"));
	for (unsigned i = 0; wanted->measure && i < ANSWER_FIGURES; i++)
		add_cell(cells, separator, g_strdup(answer_figure_names[i]));
	if (wanted->measure)
		add_cell(cells, separator, g_strdup("error"));
	if (wanted->measure == MEASURE_DURATION)
		add_cell(cells, separator, g_strdup("total"));
}

static char *format_fraction(const char *format, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	return g_strdup(g_ascii_formatd(text, sizeof(text), format, value));
}

static void add_figure_cells(const struct group *group, const char *separator, GPtrArray *cells)
{
	struct histogram_summary all = histogram_summarize(group->values);
	enum histogram_kind plain = all.kind == HISTOGRAM_SIGNED ? all.kind : HISTOGRAM_UNSIGNED;
	for (unsigned i = 0; i < ANSWER_FIGURES; i++)
		add_cell(cells, separator,
			 all.count ? histogram_format_value(plain, answer_figure(&all, i)) : NULL);
	add_cell(cells, separator, format_fraction("%.3g", all.error));
	if (all.kind == HISTOGRAM_NANOSECONDS)
		add_cell(cells, separator, histogram_format_value(plain, group->total_time));
}

static void add_group_cells(const struct answer *answer, const struct group *group,
			    const char *separator, GPtrArray *cells)
{
	const struct aggregation *wanted = &answer->capture->aggregation;
	const struct hit_table *table = group->table;
	if (answer->is_interval)
		add_cell(cells, separator, format_fraction("%.6f", answer_seconds(answer)));
	add_cell(cells, separator, g_strdup(table->name));
	if (has_cgroups(answer))
		add_cell(cells, separator, g_strdup(table->cgroup));
	for (guint i = 0; i < answer_key_count(answer); i++)
		add_cell(cells, separator, answer_format_key(answer, group, i, DATUM_UNLABELED));
	add_cell(cells, separator, g_strdup_printf("%" PRIu64, group->count));
	if (wanted->sums)
		add_cell(cells, separator, answer_format_sum(answer, group));
	if (group->values)
		add_figure_cells(group, separator, cells);
}

static void print_cells(GPtrArray *cells, const char *separator, GString *out)
{
	for (guint i = 0; i < cells->len; i++)
		g_string_append_printf(out, "%s%s", (const char *)cells->pdata[i],
				       i + 1 < cells->len ? separator : "\n");
	g_ptr_array_set_size(cells, 0);
}

void answer_print_separated(const struct answer *answer, const char *separator, bool has_heading,
			    GString *out)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
	if (has_heading) {
		g_string_append(out, "# ");
		add_heading_cells(answer, separator, cells);
		print_cells(cells, separator, out);
	}
	for (guint i = 0; i < answer->groups->len; i++) {
		const struct group *group = answer->groups->pdata[i];
		if (group->rank < answer->top)
			add_group_cells(answer, group, separator, cells);
		print_cells(cells, separator, out);
	}
}

static json_object *json_integer(uint64_t number, bool is_signed)
{
	return is_signed ? json_object_new_int64((int64_t)number) : json_object_new_uint64(number);
}

static void set_count(json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

static json_object *json_stack(const GArray *frames)
{
	json_object *list = json_object_new_array();
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);
		json_object *object = json_append_object(list);
		json_set_text(object, "symbol", frame->function ? frame->function->name : NULL);
		json_set_number(object, "offset",
				(int64_t)(frame->function ? frame->distance : frame->offset));
		json_set_text(object, "dso", frame->binary->name);
		json_set_text(object, "srcline", frame_line(frame));
		json_object_object_add(object, "inlined",
				       json_object_new_boolean(frame_is_inlined(frame)));
	}
	return list;
}

struct key_notes {
	const struct answer *answer;
	json_object *names, *problems;
};

static json_object *convert_key(void *data, const char *name, const struct datum *key)
{
	const struct key_notes *notes = data;
	g_autofree char *label = answer_label(notes->answer, key);
	if (label)
		json_set_text(notes->names, name, label);
	if (key->state != DATUM_READ)
		json_set_text(notes->problems, name,
			      key->state == DATUM_FAULT ? "failed" : datum_state_name(key->state));
	return datum_to_json(key);
}

static void note_cut(void *data, const char *name)
{
	json_set_text(((struct key_notes *)data)->problems, name, datum_state_name(DATUM_CUT));
}

static json_object *json_key(const struct group *group, guint index, struct key_notes *notes)
{
	const struct typed_key *key = answer_key(notes->answer, index);
	const GArray *frames = answer_key_frames(notes->answer, group, index);
	if (!key->whole)
		return frames ? json_stack(frames)
			      : convert_key(notes, key->name, &group->keys[key->first]);
	struct key_parts parts = { key, group };
	struct whole value = answer_key_whole(&parts, NULL);
	return whole_to_json(&value, &(struct whole_json_sink){ convert_key, notes, note_cut });
}

static void set_keys(json_object *object, const struct answer *answer, const struct group *group)
{
	json_object *keys = json_set_object(object, "keys");
	struct key_notes notes = { answer, json_set_object(object, "names") };
	notes.problems = json_set_object(object, "problems");
	for (guint i = 0; i < answer_key_count(answer); i++)
		json_object_object_add(keys, answer_key(answer, i)->name,
				       json_key(group, i, &notes));
}

static void set_distribution(json_object *object, const histogram *values)
{
	struct histogram_summary all = histogram_summarize(values);
	bool is_signed = all.kind == HISTOGRAM_SIGNED;
	for (unsigned i = 0; i < ANSWER_FIGURES; i++)
		json_object_object_add(object, answer_figure_names[i],
				       all.count ? json_integer(answer_figure(&all, i), is_signed)
						 : NULL);
	json_object_object_add(object, "error", json_object_new_double(all.error));

	g_autoptr(GArray) bars = histogram_bars(values);
	json_object *list = json_set_array(object, "bars");
	for (guint i = 0; i < bars->len; i++) {
		const struct histogram_bar *bar = &g_array_index(bars, struct histogram_bar, i);
		json_object *entry = json_append_object(list);
		json_object_object_add(entry, "low", json_integer(bar->low, is_signed));
		json_object_object_add(entry, "high", json_integer(bar->high, is_signed));
		set_count(entry, "count", bar->count);
	}
}

static void add_group(json_object *groups, const struct answer *answer, const struct group *group)
{
	const struct aggregation *wanted = &answer->capture->aggregation;
	const struct hit_table *table = group->table;
	json_object *object = json_append_object(groups);
	json_set_text(object, "event", table->name);
	if (table->cgroup)
		json_set_text(object, "cgroup", table->cgroup);
	set_keys(object, answer, group);
	set_count(object, "count", group->count);
	if (wanted->sums || wanted->measure == MEASURE_VALUE)
		set_count(object, "unread", group->unread);
	if (wanted->sums)
		json_object_object_add(
			object, "sum",
			json_integer(group->sum, group_sum_is_signed(group, wanted)));
	if (wanted->measure == MEASURE_DURATION)
		set_count(object, "total", group->total_time);
	if (group->values)
		set_distribution(object, group->values);
}

void answer_print_json(const struct answer *answer, GString *out)
{
	static const char *const loss_names[LOSS_KINDS] = {
		[LOSS_MAP_FULL] = "map_full",
		[LOSS_FAILED_READ] = "failed_reads",
		[LOSS_UNMATCHED_END] = "unmatched_ends",
		[LOSS_CALLS_FULL] = "calls_full",
		[LOSS_STACKS_FULL] = "stacks_full",
		[LOSS_TASKS_FULL] = "tasks_full",
		[LOSS_UNKNOWN_SITE] = "unknown_site",
		[LOSS_TAIL_CALL] = "tail_calls",
		[LOSS_STEPS_FULL] = "unfollowed_calls",
		[LOSS_NO_ROOM] = "no_room",
		[LOSS_FILTER_FAULT] = "filtered_faults",
		[LOSS_FILTER_TAIL_CALL] = "filtered_tail_calls",
		[LOSS_STILL_WAITING] = "waiting_hits",
		[LOSS_RING_FULL] = "buffer_full",
	};
	g_autoptr(json_object) object = json_object_new_object();
	set_count(object, "time_ns", (uint64_t)answer->elapsed * NS_PER_US);
	json_object *groups = json_set_array(object, "groups");
	for (guint i = 0; i < answer->groups->len; i++)
		if (((const struct group *)answer->groups->pdata[i])->rank < answer->top)
			add_group(groups, answer, answer->groups->pdata[i]);
	set_count(object, "more_groups", answer->groups->len - json_object_array_length(groups));
	json_object *unsure = json_set_array(object, "not_counted");
	for (guint i = 0; i < answer_tables(answer)->len; i++) {
		const struct hit_table *table = answer_tables(answer)->pdata[i];
		if (answer_table_is_unsure(answer, table))
			json_set_text(json_append_object(unsure), "event", table->name);
	}
	json_object *losses = json_set_object(object, "losses");
	for (int i = 0; i < LOSS_KINDS; i++)
		if (loss_names[i])
			set_count(losses, loss_names[i], answer->counted->losses[i]);
	set_count(losses, "missed", answer->missed);
	set_count(object, "open_calls", answer->counted->open_calls);
	g_string_append_printf(
		out, "%s\n",
		json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
}

#include "cli/stat/answer.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/losses.h"

const char *const answer_figure_names[] = { "min", "p50", "p90", "p99", "max" };

uint64_t answer_figure(const struct histogram_summary *all, unsigned index)
{
	return (uint64_t[ANSWER_FIGURES]){ all->min, all->p50, all->p90, all->p99,
					   all->max }[index];
}

char *answer_label(const struct answer *answer, const struct datum *key)
{
	return datum_name(key, &(struct symbol_hook){ stack_names_find_symbol, answer->names });
}

static char *fold_stack(const GArray *frames)
{
	GString *text = g_string_new(NULL);
	for (guint i = frames->len; i--;)
		g_string_append_printf(
			text, "%s%s", frame_function(&g_array_index(frames, struct frame, i))->name,
			i ? ";" : "");
	return g_string_free(text, FALSE);
}

const GArray *answer_key_frames(const struct answer *answer, const struct group *group, guint index)
{
	const struct datum *key = &group->keys[answer_key(answer, index)->first];
	return key->type->kind == VALUE_STACK && datum_is_read(key)
		       ? stack_names_frames(answer->names, key->number)
		       : NULL;
}

static struct datum read_part(const void *data, unsigned part)
{
	static const struct value_type plain = { VALUE_HEX };
	const struct key_parts *parts = data;
	enum part_use use = shape_part_use(parts->key->whole, part);
	if (use != PART_SHOWN)
		return (struct datum){ &plain, use == PART_HIDDEN ? DATUM_READ : DATUM_ABSENT };
	unsigned index = parts->key->first;
	for (unsigned i = 0; i < part; i++)
		index += shape_part_use(parts->key->whole, i) == PART_SHOWN;
	return parts->group->keys[index];
}

struct whole answer_key_whole(const struct key_parts *parts, const struct symbol_hook *symbols)
{
	return (struct whole){ parts->key->whole, read_part, parts, symbols };
}

char *answer_format_key(const struct answer *answer, const struct group *group, guint index,
			unsigned style)
{
	struct symbol_hook symbols = { stack_names_find_symbol, answer->names };
	const GArray *frames = answer_key_frames(answer, group, index);
	if (frames)
		return fold_stack(frames);
	if (answer_key(answer, index)->whole)
		return whole_format((struct whole[]){ answer_key_whole(
			&(struct key_parts){ answer_key(answer, index), group }, &symbols) });
	return datum_format(&group->keys[answer_key(answer, index)->first], style | DATUM_UNQUOTED,
			    &symbols);
}

char *answer_format_sum(const struct answer *answer, const struct group *group)
{
	bool is_signed = group_sum_is_signed(group, &answer->capture->aggregation);
	return histogram_format_value(is_signed ? HISTOGRAM_SIGNED : HISTOGRAM_UNSIGNED,
				      group->sum);
}

bool answer_table_is_unsure(const struct answer *answer, const struct hit_table *table)
{
	bool may_lack_copies = false;
	for (guint i = 0; i < table->sites->len; i++) {
		const probe_def *def =
			((const struct hit_site *)table->sites->pdata[i])->planned->def;
		may_lack_copies |= def && def->may_lack_copies;
	}
	for (guint i = 0; may_lack_copies && i < answer->groups->len; i++)
		if (((const struct group *)answer->groups->pdata[i])->table == table)
			return false;
	return may_lack_copies;
}

GPtrArray *answer_list_losses(const struct answer *answer)
{
	GPtrArray *sentences = losses_describe_bpf(answer->counted->losses, answer->missed);
	uint64_t unread = 0, open = answer->is_interval ? 0 : answer->counted->open_calls;
	for (guint i = 0; i < answer->groups->len; i++)
		unread += ((const struct group *)answer->groups->pdata[i])->unread;
	if (unread)
		g_ptr_array_add(sentences, g_strdup_printf("%" PRIu64 " hit%s gave no value to "
							   "--hist or --sum.",
							   unread, text_plural(unread)));
	if (open)
		g_ptr_array_add(sentences,
				g_strdup_printf("%" PRIu64 " call%s began and had not ended.", open,
						text_plural(open)));
	g_autoptr(GPtrArray) unsure = g_ptr_array_new();
	for (guint i = 0; i < answer_tables(answer)->len; i++) {
		const struct hit_table *table = answer_tables(answer)->pdata[i];
		if (answer_table_is_unsure(answer, table))
			g_ptr_array_add(unsure, table->name);
	}
	if (unsure->len)
		g_ptr_array_add(sentences, losses_describe_unsure_zeros(unsure));
	return sentences;
}

#include "cli/stat/answer.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "capture/traced_value.h"
#include "cli/losses.h"

const char *const answer_figure_names[] = { "min", "p50", "p90", "p99", "max" };

uint64_t answer_figure(const struct histogram_summary *all, unsigned index)
{
	return (uint64_t[ANSWER_FIGURES]){ all->min, all->p50, all->p90, all->p99,
					   all->max }[index];
}

static char *label_symbol(stack_names *names, uint64_t address)
{
	struct frame frame = stack_names_kernel_symbol(names, address);
	if (!frame.function)
		return NULL;
	return frame.distance ? g_strdup_printf("%s+%" PRIu64, frame.function->name, frame.distance)
			      : g_strdup(frame.function->name);
}

char *answer_label(const struct answer *answer, const struct group *group, guint key)
{
	const struct value_style *style = answer_style(answer, group, key);
	const struct cell *cell = &group->keys[key];
	if (cell->state != CELL_READ || style->kind >= STYLE_FLOAT)
		return NULL;
	if (style->kind == STYLE_SYMBOL)
		return label_symbol(answer->names, cell->number);
	const GArray *names = style->meaning ? style->meaning->enumerators : NULL;
	for (guint i = 0; names && i < names->len; i++) {
		const struct type_enumerator *name =
			&g_array_index(names, struct type_enumerator, i);
		if ((uint64_t)name->value == cell->number)
			return text_printable(name->name);
	}
	enum errno_rule rule = traced_errno_rule(question_field(answer->asked, key)->name,
						 style->meaning, style->in_program, false);
	return g_strdup(traced_errno_name(rule, cell->number));
}

char *answer_format_number(const struct value_style *style, uint64_t number)
{
	union {
		uint64_t bits;
		float single;
		double real;
	} value = { number };
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	switch (style->kind) {
	case STYLE_SIGNED:
		return g_strdup_printf("%" PRId64, (int64_t)number);
	case STYLE_HEX:
	case STYLE_SYMBOL:
		return g_strdup_printf("0x%" PRIx64, number);
	case STYLE_FLOAT:
		return g_strdup(g_ascii_formatd(text, sizeof(text), "%.9g", value.single));
	case STYLE_DOUBLE:
		return g_strdup(g_ascii_dtostr(text, sizeof(text), value.real));
	default:
		return g_strdup_printf("%" PRIu64, number);
	}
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

char *answer_format_key(const struct answer *answer, const struct group *group, guint key)
{
	const struct value_style *style = answer_style(answer, group, key);
	const struct cell *cell = &group->keys[key];
	if (cell->state != CELL_READ)
		return g_strdup(cell->state == CELL_FAILED ? "<failed>" : "<unavailable>");
	if (style->kind == STYLE_STACK)
		return fold_stack(stack_names_frames(answer->names, cell->number));
	g_autofree char *text =
		cell->text ? text_printable(cell->text) : answer_format_number(style, cell->number);
	g_autofree char *label = answer_label(answer, group, key);
	return label ? g_strdup_printf("%s (%s)", text, label)
		     : g_strconcat(text, cell->is_cut ? "..." : "", NULL);
}

char *answer_format_sum(const struct answer *answer, const struct group *group)
{
	guint field = answer->asked->tally.fields->len - 1;
	bool is_signed = answer_style(answer, group, field)->kind == STYLE_SIGNED;
	return histogram_format_value(is_signed ? HISTOGRAM_SIGNED : HISTOGRAM_UNSIGNED,
				      group->sum);
}

bool answer_table_is_unsure(const struct answer *answer, guint index)
{
	for (guint i = 0; i < answer->groups->len; i++)
		if (((const struct group *)answer->groups->pdata[i])->table == index)
			return false;
	for (guint i = 0; i < answer->asked->probes->len; i++) {
		const struct watched_probe *probe = answer->asked->probes->pdata[i];
		if (probe->table == index && probe->event->may_lack_copies)
			return true;
	}
	return false;
}

GPtrArray *answer_list_losses(const struct answer *answer)
{
	GPtrArray *sentences = losses_describe_bpf(answer->counted->mishaps, answer->missed);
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
	for (guint i = 0; i < answer->asked->tables->len; i++)
		if (answer_table_is_unsure(answer, i))
			g_ptr_array_add(sentences, losses_describe_unsure_zero(
							   question_table(answer->asked, i)->name));
	return sentences;
}

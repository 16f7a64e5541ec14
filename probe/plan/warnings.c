/* Sums up what a plan left out, in a few sentences however many sites it has. */
#include "base/text.h"
#include "probe/plan/plan.h"

enum {
	SENTENCES_MOST = 12
};

struct tally {
	const struct omission *first;
	const struct plan_site *site;
	guint count;
	bool reasons_differ;
};

static void count_omissions(const GPtrArray *sites, bool by_expression, GPtrArray *tallies)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < sites->len; i++) {
		const struct plan_site *site = sites->pdata[i];
		for (guint k = 0; k < site->omissions->len; k++) {
			const struct omission *omission =
				&g_array_index(site->omissions, struct omission, k);
			if (!omission->reason || by_expression != (omission->expression != NULL))
				continue;
			const char *key = by_expression ? omission->expression
							: failure_code_name(omission->code);
			struct tally *tally = g_hash_table_lookup(known, key);
			if (!tally) {
				tally = g_memdup2(&(struct tally){ omission, site },
						  sizeof(*tally));
				g_hash_table_insert(known, (void *)key, tally);
				g_ptr_array_add(tallies, tally);
			}
			tally->count++;
			tally->reasons_differ |= tally->first->code != omission->code;
		}
	}
}

static char *sentence_of(const struct tally *tally, const probe_plan *plan)
{
	const struct omission *omission = tally->first;
	g_autofree char *where = plan_site_describe(tally->site);
	if (!omission->expression && tally->count == 1)
		return g_strdup_printf("Left out %s: %s.", where, omission->reason);
	if (!omission->expression)
		return g_strdup_printf("Left out %u sites, such as %s: %s.", tally->count, where,
				       omission->reason);
	if (plan->sites->len == 1)
		return g_strdup_printf("Left out '%s', which %s.", omission->expression,
				       omission->reason);
	return g_strdup_printf("Left out '%s' at %u of %u sites%s %s, it %s.", omission->expression,
			       tally->count, plan->sites->len,
			       tally->count == 1       ? ": at"
			       : tally->reasons_differ ? ", for several reasons. At"
						       : ". As at",
			       where, omission->reason);
}

GPtrArray *probe_plan_warnings(const probe_plan *plan)
{
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func(g_free);
	count_omissions(plan->left_out, false, tallies);
	count_omissions(plan->sites, true, tallies);
	for (guint i = 0; i < MIN(tallies->len, SENTENCES_MOST); i++)
		g_ptr_array_add(warnings, sentence_of(tallies->pdata[i], plan));
	if (tallies->len > SENTENCES_MOST)
		g_ptr_array_add(
			warnings,
			g_strdup_printf("Left out %u more. kp probe -D with --json lists them all.",
					tallies->len - SENTENCES_MOST));
	for (guint i = 0; i < MIN(plan->notes->len, SENTENCES_MOST); i++)
		g_ptr_array_add(warnings, g_strdup(plan->notes->pdata[i]));
	if (plan->notes->len > SENTENCES_MOST)
		g_ptr_array_add(warnings,
				g_strdup_printf("kp probe -D with --json has %u more note%s.",
						plan->notes->len - SENTENCES_MOST,
						text_plural(plan->notes->len - SENTENCES_MOST)));
	return warnings;
}

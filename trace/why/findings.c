#include "trace/why/findings.h"

#include <inttypes.h>

static void clear_finding(struct finding *one)
{
	cause_free(one->cause);
	shown_values_clear(&one->arguments);
	g_free(one->comm);
}

static void free_finding(void *data)
{
	struct finding *one = data;
	clear_finding(one);
	g_free(one->key);
	g_free(one);
}

findings *findings_new(void)
{
	findings *all = g_new(findings, 1);
	*all = (findings){ g_ptr_array_new_with_free_func(free_finding),
			   g_hash_table_new(g_str_hash, g_str_equal) };
	return all;
}

void findings_free(findings *all)
{
	g_hash_table_unref(all->by_key);
	g_ptr_array_unref(all->list);
	g_free(all);
}

void findings_count(findings *all, struct finding *again)
{
	again->count = again->run == all->run ? again->count + 1 : 1;
	again->run = all->run;
	again->round = all->round;
}

struct finding *findings_add(findings *all, struct finding seen)
{
	g_autofree char *cause = cause_identify(seen.cause);
	g_autofree char *key =
		g_strdup_printf("%s %" PRId64 " %s", seen.asked->name, seen.result, cause);
	struct finding *known = g_hash_table_lookup(all->by_key, key);
	if (!known) {
		seen.key = g_steal_pointer(&key);
		known = g_memdup2(&seen, sizeof(seen));
		g_ptr_array_add(all->list, known);
		g_hash_table_insert(all->by_key, known->key, known);
	} else if (known->round < all->round && cause_is_open(known->cause)) {
		seen.key = known->key;
		seen.count = known->count;
		seen.run = known->run;
		clear_finding(known);
		*known = seen;
	} else {
		clear_finding(&seen);
	}
	findings_count(all, known);
	return known;
}

static const struct place *line_of(const struct cause *found)
{
	const struct place *first =
		found->is_certain ? culprit_place(found->culprits->pdata[0], 0) : NULL;
	return first && first->line ? first : NULL;
}

static bool is_outdone(const findings *all, const struct finding *one)
{
	const struct place *own = line_of(one->cause);
	for (guint i = 0; cause_is_open(one->cause) && i < all->list->len; i++) {
		const struct finding *later = all->list->pdata[i];
		const struct place *other = line_of(later->cause);
		if (later->round > one->round && later->asked == one->asked &&
		    later->result == one->result &&
		    (!own ||
		     (other && own->line == other->line && !g_strcmp0(own->file, other->file))))
			return true;
	}
	return false;
}

void findings_settle(findings *all)
{
	for (guint i = 0; i < all->list->len;) {
		const struct finding *one = all->list->pdata[i];
		if (!is_outdone(all, one)) {
			i++;
			continue;
		}
		all->unexplained += one->run == all->run ? one->count : 0;
		g_hash_table_remove(all->by_key, one->key);
		g_ptr_array_remove_index(all->list, i);
	}
}

bool findings_are_open(const findings *all)
{
	for (guint i = 0; i < all->list->len; i++)
		if (cause_is_open(((const struct finding *)all->list->pdata[i])->cause))
			return true;
	return false;
}

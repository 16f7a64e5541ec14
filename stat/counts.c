#include "stat/counts.h"

static size_t value_count(const struct counts *counts)
{
	return (size_t)counts->events->len * counts->cpus->len * counts->threads;
}

struct counts *counts_new(GPtrArray *events, GArray *cpus, guint threads)
{
	struct counts *made = g_new(struct counts, 1);
	*made = (struct counts){ g_ptr_array_ref(events), g_array_ref(cpus), threads };
	made->values = g_new0(struct count, value_count(made));
	return made;
}

struct counts *counts_copy(const struct counts *from)
{
	struct counts *made = g_memdup2(from, sizeof(*from));
	g_ptr_array_ref(made->events);
	g_array_ref(made->cpus);
	made->values = g_memdup2(from->values, value_count(from) * sizeof(struct count));
	return made;
}

void counts_free(struct counts *counts)
{
	if (!counts)
		return;
	g_ptr_array_unref(counts->events);
	g_array_unref(counts->cpus);
	g_free(counts->values);
	g_free(counts);
}

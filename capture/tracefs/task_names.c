#include "capture/tracefs/task_names.h"

struct task_names {
	/* A thread has hits after the record of its end, so it stays until its id is used again. */
	GHashTable *by_thread;
};

task_names *task_names_new(void)
{
	task_names *names = g_new(task_names, 1);
	names->by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return names;
}

void task_names_free(task_names *names)
{
	g_hash_table_unref(names->by_thread);
	g_free(names);
}

static const char *name_of(const task_names *names, uint32_t thread)
{
	return g_hash_table_lookup(names->by_thread, GUINT_TO_POINTER(thread));
}

void task_names_notice(task_names *names, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_COMM) {
		const struct perf_record_comm *named = (const void *)record;
		g_hash_table_insert(names->by_thread, GUINT_TO_POINTER(named->tid),
				    g_strndup(named->name, COMM_BYTES - 1));
	} else if (record->type == PERF_RECORD_FORK) {
		const struct perf_record_task *child = (const void *)record;
		g_hash_table_insert(names->by_thread, GUINT_TO_POINTER(child->tid),
				    g_strdup(name_of(names, child->parent_tid)));
	}
}

void task_names_find(const task_names *names, const struct sample *sample, char comm[COMM_BYTES])
{
	const char *known = name_of(names, (uint32_t)sample->tid);
	if (sample->tid)
		g_strlcpy(comm, known ? known : "", COMM_BYTES);
	else
		g_snprintf(comm, COMM_BYTES, "swapper/%d", sample->cpu);
}

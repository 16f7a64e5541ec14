#include "events/tasks.h"

#include <stdlib.h>
#include <string.h>

GArray *tasks_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(pid_t));
}

void tasks_add(GArray *tasks, pid_t task)
{
	for (guint i = 0; i < tasks->len; i++)
		if (g_array_index(tasks, pid_t, i) == task)
			return;
	g_array_append_val(tasks, task);
}

static GArray *list_numbers(const char *path)
{
	GArray *tasks = tasks_new();
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		pid_t task = (pid_t)strtol(name, NULL, 10);
		if (task > 0)
			g_array_append_val(tasks, task);
	}
	return tasks;
}

GArray *tasks_list_processes(void)
{
	return list_numbers("/proc");
}

GArray *tasks_list_threads(pid_t process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", process);
	return list_numbers(path);
}

static long number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

bool task_read_status(pid_t thread, struct task_status *status)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", thread);
	g_autofree char *text = NULL;
	if (!g_file_get_contents(path, &text, NULL, NULL) || !g_str_has_prefix(text, "Name:\t"))
		return false;

	*status = (struct task_status){
		.process = (pid_t)number_after(text, "\nTgid:"),
		.parent = (pid_t)number_after(text, "\nPPid:"),
		.tracer = (pid_t)number_after(text, "\nTracerPid:"),
		.threads = (unsigned)number_after(text, "\nThreads:"),
		.is_zombie = strstr(text, "\nState:\tZ") != NULL,
	};
	text[strcspn(text, "\n")] = '\0';
	g_autofree char *comm = g_strcompress(text + strlen("Name:\t"));
	g_strlcpy(status->comm, comm, sizeof(status->comm));
	return true;
}

guint64 task_start_time(pid_t thread)
{
	enum {
		FIELD_AFTER_NAME = 20
	};
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", thread);
	g_autofree char *text = NULL;
	const char *rest = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(rest ? rest : "", " ", 0);
	return g_strv_length(fields) > FIELD_AFTER_NAME
		       ? g_ascii_strtoull(fields[FIELD_AFTER_NAME], NULL, 10)
		       : 0;
}

#include "events/session_state.h"

bool session_target_has_tasks(const struct session_target *target)
{
	return target->processes || target->threads;
}

GArray *session_target_list_tasks(const struct session_target *target)
{
	GArray *tasks = g_array_new(FALSE, FALSE, sizeof(pid_t));
	if (target->processes)
		g_array_append_vals(tasks, target->processes->data, target->processes->len);
	if (target->threads)
		g_array_append_vals(tasks, target->threads->data, target->threads->len);
	return tasks;
}

bool session_target_is_cpus(const struct session_target *target)
{
	return !session_target_has_tasks(target) &&
	       (target->all_cpus || target->cpus || !target->command);
}

bool session_watches_cpus(const struct session *session)
{
	return session_target_is_cpus(session->target);
}

bool session_watches_command(const struct session *session)
{
	return !session_target_has_tasks(session->target) && !session_watches_cpus(session);
}

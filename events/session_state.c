#include "events/session_state.h"

bool session_target_has_tasks(const struct session_target *target)
{
	return target->processes || target->threads;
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

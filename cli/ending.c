#include "cli/ending.h"

#include <signal.h>

#include "cli/command.h"
#include "cli/losses.h"
#include "cli/message.h"

int ending_of_command(const struct session *session)
{
	if (session->rewritten) {
		losses_warn(
			"a process is about to write to %s, so kp stopped early and removed its "
			"probes. Run kp again once the file is complete.",
			session->rewritten);
		return EXIT_FAILED;
	}
	int status = session_exit_status(session);
	if (!session->workload)
		return status;
	const char *name = session->target->command[0];
	int number = workload_signal(session->workload);
	if (number && number != SIGINT && number != SIGPIPE)
		message_warning("%s was ended by a signal: %s.", name, g_strsignal(number));
	if (!workload_end(session->workload))
		message_warning("%s was sent SIGTERM, and is still running as process %d.", name,
				workload_pid(session->workload));
	return status;
}

int ending_of_capture(struct capture *capture, int status, GError **error)
{
	g_autoptr(GError) problem = NULL;
	if (!capture_end(capture, &problem) && *error)
		message_error(NULL, problem);
	else if (problem)
		g_propagate_error(error, g_steal_pointer(&problem));
	return status;
}

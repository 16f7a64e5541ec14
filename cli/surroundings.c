#include "cli/surroundings.h"

#include <unistd.h>

#include "buildid-cache/store.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/terminal.h"

/* GLib reports a failed allocation with g_error(), and kp's libraries use the same words. */
static void end_for_memory(const char *domain, GLogLevelFlags level, const char *message,
			   void *data)
{
	const char *cause = strstr(message, "failed to allocate");
	if (!cause) {
		g_log_default_handler(domain, level, message, data);
		return;
	}
	fflush(stdout);
	fprintf(stderr,
		"kp: out of memory: %s\n"
		"  Free some, or raise the limit: see ulimit -v.\n",
		cause);
	terminal_end_paging();
	_exit(EXIT_FAILED);
}

void surroundings_check(void)
{
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, end_for_memory, NULL);
	g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, end_for_memory, NULL);
	const GError *unread = store_config_error();
	if (unread)
		message_warning("%.*s. Its settings are ignored, and the build-id cache is %s.",
				(int)strcspn(unread->message, "\n"), unread->message, store_root());
}

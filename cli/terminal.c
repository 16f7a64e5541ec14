#include "cli/terminal.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/message.h"

enum {
	PROGRESS_DELAY_US = 500 * 1000,
	PROGRESS_STEP_US = 100 * 1000,
};

static GPid pager;
static bool pager_forbidden;
static int terminal_error = STDERR_FILENO; /* What stderr was before the pager took it. */

static bool is_dumb(void)
{
	return !g_strcmp0(getenv("TERM"), "dumb");
}

/* Whether stdout is a terminal, or a pager on one. */
static bool terminal_is_output(void)
{
	return pager || isatty(STDOUT_FILENO);
}

bool terminal_has_color(void)
{
	const char *refusal = getenv("NO_COLOR");
	return terminal_is_output() && !is_dumb() && !(refusal && *refusal);
}

unsigned terminal_width(void)
{
	struct winsize size = { 0 };
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size.ws_col;
}

void terminal_forbid_pager(void)
{
	pager_forbidden = true;
}

/* Leaving while the pager runs would hand the terminal to it and to the shell at once. */
static void end_after_pager(int number)
{
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	waitpid(pager, NULL, 0);
	raise(number);
}

static bool start_pager(const char *command, int *input, GError **error)
{
	g_auto(GStrv) words = NULL;
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LESS", "FRSX", FALSE);
	/* Being allowed to run kp through sudo should not give a root shell by way of less. */
	if (getenv("SUDO_UID"))
		environment = g_environ_setenv(environment, "LESSSECURE", "1", FALSE);
	return g_shell_parse_argv(command, NULL, &words, error) &&
	       g_spawn_async_with_pipes(NULL, words, environment,
					G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
					&pager, input, NULL, NULL, error);
}

void terminal_page(void)
{
	const char *chosen = getenv("KP_PAGER") ? getenv("KP_PAGER") : getenv("PAGER");
	if (pager || pager_forbidden || !isatty(STDOUT_FILENO) || is_dumb() || (chosen && !*chosen))
		return;
	fflush(stdout);
	g_autoptr(GError) failure = NULL;
	int input = -1;
	if (!start_pager(chosen ? chosen : "less", &input, &failure)) {
		if (chosen)
			message_warning("cannot start the pager: %s", failure->message);
		return;
	}
	dup2(input, STDOUT_FILENO);
	if (isatty(STDERR_FILENO)) {
		terminal_error = dup(STDERR_FILENO);
		dup2(input, STDERR_FILENO);
	}
	close(input);
	const struct sigaction ending = { .sa_handler = end_after_pager, .sa_flags = SA_RESETHAND };
	sigaction(SIGINT, &ending, NULL);
	sigaction(SIGTERM, &ending, NULL);
}

void terminal_end_paging(void)
{
	if (!pager)
		return;
	fflush(stdout);
	close(STDOUT_FILENO);
	dup2(terminal_error, STDERR_FILENO);
	while (waitpid(pager, NULL, 0) < 0 && errno == EINTR)
		continue;
	pager = 0;
}

static void show_progress(const char *what, uint64_t done, uint64_t total,
			  char *(*format)(guint64 amount))
{
	static int64_t next;
	static bool shown;
	if (!what) {
		if (shown)
			dprintf(terminal_error, "\r\033[K");
		next = 0;
		shown = false;
		return;
	}
	int64_t now = g_get_monotonic_time();
	if (!next)
		next = now + PROGRESS_DELAY_US;
	if (now < next)
		return;
	next = now + PROGRESS_STEP_US;
	if (log_verbosity < 0 || !isatty(terminal_error) || is_dumb())
		return;
	g_autofree char *name = text_printable(what);
	g_autofree char *so_far = format(done);
	g_autofree char *whole = format(total);
	dprintf(terminal_error, "\r%.50s: %s%s%s\033[K", name, so_far, total ? " of " : "",
		total ? whole : "");
	shown = true;
}

void terminal_progress(const char *what, uint64_t done, uint64_t total)
{
	show_progress(what, done, total, g_format_size);
}

static char *format_count(guint64 count)
{
	return g_strdup_printf("%" G_GUINT64_FORMAT, count);
}

void terminal_count_progress(const char *what, uint64_t done, uint64_t total)
{
	show_progress(what, done, total, format_count);
}

#include "selftest/runner.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "events/signals.h"

enum {
	REASON_BYTES = 8192,
	OPEN_FOLDERS_MOST = 16,
};

struct outcome {
	enum verdict verdict;
	char reason[REASON_BYTES];
};

static void run_here(const struct check *check, const char *folder, struct outcome *outcome)
{
	struct trial trial = { folder };
	g_autoptr(GError) error = NULL;
	if (!needs_are_met(check->needs, &trial, &error))
		outcome->verdict = VERDICT_SKIP;
	else if (!check->run(&trial, &error))
		outcome->verdict = trial.is_skipped ? VERDICT_SKIP : VERDICT_FAILED;
	else
		outcome->verdict = VERDICT_OK;
	g_strlcpy(outcome->reason, error ? error->message : "", sizeof(outcome->reason));
	g_free(trial.said);
}

static void run_in_child(const struct check *check, const char *folder, struct outcome *outcome)
{
	struct outcome *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	fflush(NULL);
	pid_t child = shared == MAP_FAILED ? -1 : fork();
	if (!child) {
		run_here(check, folder, shared);
		_exit(0);
	}
	int status;
	if (child < 0 || waitpid(child, &status, 0) < 0)
		g_snprintf(outcome->reason, REASON_BYTES, "cannot start a process: %s",
			   g_strerror(errno));
	else if (WIFSIGNALED(status))
		g_snprintf(outcome->reason, REASON_BYTES, "it crashed: %s",
			   g_strsignal(WTERMSIG(status)));
	else if (status)
		g_snprintf(outcome->reason, REASON_BYTES, "it exited with status %d",
			   WEXITSTATUS(status));
	else
		*outcome = *shared;
	if (shared != MAP_FAILED)
		munmap(shared, sizeof(*shared));
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
			G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
	remove(path);
	return 0;
}

enum verdict runner_run(const struct check *check, bool forks, char **reason)
{
	signals_hold();
	g_autoptr(GError) error = NULL;
	g_autofree char *folder = g_dir_make_tmp("kp-test-XXXXXX", &error);
	if (!folder) {
		*reason = g_strconcat(error->message,
				      "\n  Set TMPDIR to a folder that you can write to.", NULL);
		return VERDICT_FAILED;
	}
	struct outcome outcome = { VERDICT_FAILED };
	(forks ? run_in_child : run_here)(check, folder, &outcome);
	nftw(folder, remove_entry, OPEN_FOLDERS_MOST, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	*reason = outcome.verdict == VERDICT_OK ? NULL : g_strdup(outcome.reason);
	return outcome.verdict;
}

#include "buildid-cache/store.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/lines.h"
#include "base/log.h"

enum {
	BUILD_ID_DIGITS_LEAST = 4,
	BUILD_ID_DIGITS_MOST = 128,
};

static char *chosen_root;
static GError *config_error;

static const char *setting(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

const char *store_home(void)
{
	const char *home = setting("HOME");
	struct stat status;
	if (home && (geteuid() || stat(home, &status) || !status.st_uid))
		return home;
	const struct passwd *user = getpwuid(geteuid());
	return user ? user->pw_dir : "/";
}

/* A value in perf's config: quotes are dropped, and outside them # and ; start a comment. */
static char *config_value(const char *text)
{
	GString *value = g_string_new(NULL);
	for (bool quoted = false; *text && (quoted || !strchr("#;", *text)); text++) {
		if (*text == '"')
			quoted = !quoted;
		else
			g_string_append_c(value, *text);
	}
	return g_strstrip(g_string_free(value, FALSE));
}

/* Replaces *@folder with buildid.dir, if the config file at @path sets it. */
static void config_read(const char *path, char **folder)
{
	g_autoptr(GError) failure = NULL;
	g_autoptr(GArray) lines = lines_read(path, &failure);
	if (!lines && !config_error && !access(path, F_OK))
		config_error = g_steal_pointer(&failure);
	bool inside = false;
	for (guint i = 0; lines && i < lines->len; i++) {
		char *line = g_array_index(lines, struct numbered_line, i).text;
		if (*line == '[') {
			inside = !g_ascii_strncasecmp(line, "[buildid]", strlen("[buildid]"));
			line += inside ? strlen("[buildid]") : 0;
		}
		char *equals = strchr(line, '=');
		if (!inside || !equals)
			continue;
		*equals = '\0';
		if (g_ascii_strcasecmp(g_strstrip(line), "dir"))
			continue;
		g_free(*folder);
		*folder = config_value(equals + 1);
	}
}

static char *default_root(void)
{
	if (setting("PERF_BUILDID_DIR"))
		return g_strdup(setting("PERF_BUILDID_DIR"));
	const char *home = store_home();
	g_autofree char *folder = NULL;
	if (setting("PERF_CONFIG")) {
		config_read(setting("PERF_CONFIG"), &folder);
	} else {
		g_autofree char *own = g_build_filename(home, ".perfconfig", NULL);
		config_read("/etc/perfconfig", &folder);
		config_read(own, &folder);
	}
	return folder && *folder ? g_steal_pointer(&folder)
				 : g_build_filename(home, ".debug", NULL);
}

void store_set_root(const char *path)
{
	g_free(chosen_root);
	chosen_root = path ? g_canonicalize_filename(path, NULL) : NULL;
}

const char *store_root(void)
{
	if (!chosen_root) {
		g_autofree char *path = default_root();
		store_set_root(path);
	}
	return chosen_root;
}

const GError *store_config_error(void)
{
	store_root();
	return config_error;
}

bool store_is_off(void)
{
	return g_str_equal(store_root(), "/dev/null");
}

static bool refuse_trust(const char *path, const char *why, GError **error)
{
	error_set(error, ERROR_PERMISSION, "root does not trust the cache: %s %s", path, why);
	return error_hint(error, "Choose a folder that only root can write, with --buildid-dir.");
}

/* Fails with ERROR_NOT_FOUND at the first part of @path that is missing. */
static bool check_parts(const char *path, bool follow, GError **error)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		g_autofree char *part = g_strndup(path, (size_t)(end - path));
		struct stat status;
		if (lstat(part, &status))
			return error_set_errno(error, errno, "cannot use %s", part);
		if (status.st_uid)
			return refuse_trust(part, "belongs to another user", error);
		if (S_ISLNK(status.st_mode)) {
			g_autofree char *real = follow ? realpath(part, NULL) : NULL;
			if (!real)
				return refuse_trust(part, "is a link to nothing", error);
			if (!check_parts(real, false, error))
				return false;
			continue;
		}
		/* Nobody can replace root's files in a sticky folder such as /tmp. */
		bool only_passed = *end && S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX;
		if (status.st_mode & (S_IWGRP | S_IWOTH) && !only_passed)
			return refuse_trust(part, "can be written by other users", error);
	}
	return true;
}

bool store_check_trust(const char *path, GError **error)
{
	g_autoptr(GError) failure = NULL;
	if (geteuid() || check_parts(path, true, &failure) || error_is(failure, ERROR_NOT_FOUND))
		return true;
	g_propagate_error(error, g_steal_pointer(&failure));
	return false;
}

bool store_has(const char *path)
{
	if (geteuid())
		return !access(path, F_OK);
	g_autoptr(GError) failure = NULL;
	if (check_parts(path, true, &failure))
		return true;
	if (error_is(failure, ERROR_PERMISSION))
		log_verbose("Ignoring %s: another user could have written it", path);
	return false;
}

bool store_make_folder(const char *path, GError **error)
{
	if (store_is_off()) {
		error_set(error, ERROR_UNSUPPORTED, "the build-id cache is turned off (/dev/null)");
		return error_hint(error, "Choose a folder with --buildid-dir.");
	}
	if (!store_check_trust(path, error))
		return false;
	if (g_mkdir_with_parents(path, 0755))
		return error_set_errno(error, errno, "cannot create %s", path);
	/* Again, as someone may have been quicker to create it. */
	return geteuid() || check_parts(path, true, error);
}

bool build_id_is_valid(const char *text)
{
	size_t digits = text ? strspn(text, "0123456789abcdef") : 0;
	return digits >= BUILD_ID_DIGITS_LEAST && digits <= BUILD_ID_DIGITS_MOST &&
	       digits % 2 == 0 && !text[digits];
}

struct store_lock {
	int descriptor;
	unsigned depth;
};

store_lock *store_lock_take(GError **error)
{
	static store_lock lock;
	if (lock.depth) {
		lock.depth++;
		return &lock;
	}
	g_autofree char *folder = g_build_filename(store_root(), STORE_DERIVED, NULL);
	g_autofree char *path = g_build_filename(folder, "lock", NULL);
	if (!store_make_folder(folder, error))
		return NULL;
	lock.descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (lock.descriptor < 0 || flock(lock.descriptor, LOCK_EX)) {
		error_set_errno(error, errno, "cannot lock the cache at %s", path);
		if (lock.descriptor >= 0)
			close(lock.descriptor);
		return NULL;
	}
	lock.depth = 1;
	return &lock;
}

void store_lock_release(store_lock *lock)
{
	if (!--lock->depth)
		close(lock->descriptor);
}

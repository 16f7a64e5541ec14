#include "buildid-cache/debuginfod.h"

#include <stdlib.h>

#include "base/error.h"
#include "config.h"

bool fetch_is_enabled(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && urls[strspn(urls, " ")];
}

#if KP_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "buildid-cache/store.h"

/* Loaded on first use: with curl and TLS behind it, linking would double kp's start-up time. */
static void *library;
#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

/* The client's own cache follows $HOME, which after `sudo -E` is another user's. */
static bool choose_download_folder(GError **error)
{
	if (geteuid())
		return true;
	g_autofree char *own = g_build_filename(store_home(), ".cache/debuginfod_client", NULL);
	if (!store_check_trust(g_get_user_cache_dir(), NULL))
		g_setenv(DEBUGINFOD_CACHE_PATH_ENV_VAR, own, FALSE);
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
	g_autofree char *folder = chosen ? g_canonicalize_filename(chosen, NULL) : NULL;
	if (!folder)
		return true;
	if (!store_check_trust(folder, NULL))
		return error_set(error, ERROR_PERMISSION, "another user can write %s", folder);
	return !g_mkdir_with_parents(folder, 0700) ||
	       error_set_errno(error, errno, "cannot create %s", folder);
}

static int report_progress(debuginfod_client *client, long done, long total)
{
	/* Without a URL the client is only tidying its cache. */
	if (CALL(debuginfod_get_url, client))
		log_progress(CALL(debuginfod_get_user_data, client), (uint64_t)MAX(done, 0),
			     (uint64_t)MAX(total, 0));
	return 0;
}

static int download(debuginfod_client *client, enum fetch_kind kind, const char *build_id,
		    const char *source, char **path)
{
	const unsigned char *hex = (const unsigned char *)build_id;
	if (kind == FETCH_DEBUG)
		return CALL(debuginfod_find_debuginfo, client, hex, 0, path);
	if (kind == FETCH_EXECUTABLE)
		return CALL(debuginfod_find_executable, client, hex, 0, path);
	return CALL(debuginfod_find_source, client, hex, 0, source, path);
}

char *fetch_file(enum fetch_kind kind, const char *build_id, const char *source, GError **error)
{
	if (!fetch_is_enabled() || !build_id_is_valid(build_id)) {
		error_set(error, ERROR_NOT_FOUND, "it needs DEBUGINFOD_URLS and a build ID");
		return NULL;
	}
	if (!library)
		library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
	debuginfod_client *client = library ? CALL(debuginfod_begin, ) : NULL;
	if (!client) {
		error_set(error, ERROR_UNSUPPORTED, "cannot load %s (package libdebuginfod1)",
			  DEBUGINFOD_SONAME);
		return NULL;
	}
	g_autofree char *what =
		source ? g_strdup(source)
		       : g_strdup_printf("%s %.12s", kind == FETCH_DEBUG ? "debug info" : "file",
					 build_id);
	log_verbose("Asking debuginfod for %s", what);
	CALL(debuginfod_set_user_data, client, what);
	CALL(debuginfod_set_progressfn, client, report_progress);
	char *path = NULL;
	if (choose_download_folder(error)) {
		int result = download(client, kind, build_id, source, &path);
		if (result >= 0)
			close(result);
		else if (result == -ENOENT)
			error_set(error, ERROR_NOT_FOUND, "no server has it");
		else
			error_set_errno(error, -result, "%s", getenv(DEBUGINFOD_URLS_ENV_VAR));
	}
	log_progress(NULL, 0, 0);
	CALL(debuginfod_end, client);
	return path;
}

#else

char *fetch_file(G_GNUC_UNUSED enum fetch_kind kind, G_GNUC_UNUSED const char *build_id,
		 G_GNUC_UNUSED const char *source, GError **error)
{
	error_set(error, ERROR_UNSUPPORTED, "this kp was built without debuginfod");
	return NULL;
}

#endif

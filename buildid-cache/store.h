/*
 * The build-id cache: where it is, whether to trust it, and the data that kp derives from a build
 * and can make again. perf's entries (buildid-cache/entry.h) share the folder.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/reader.h"

/* Holds a folder of derived data for each build ID. perf never looks there. */
#define STORE_DERIVED ".kp"

/* From --buildid-dir. NULL goes back to PERF_BUILDID_DIR, perf's buildid.dir, or ~/.debug. */
void store_set_root(const char *path);
/* Absolute. It may not exist yet. */
const char *store_root(void);
/* Why a config file of perf's, which may have named another folder, was not read; or NULL. */
const GError *store_config_error(void);
/* perf's way to turn the cache off is to name /dev/null. */
bool store_is_off(void);
/* $HOME, except that root does not move into another user's home, as after `sudo -E`. */
const char *store_home(void);

/*
 * Root trusts only what no other user could have written: the file at the absolute @path and each
 * folder that leads to it. Other users trust whatever they can read. What is missing passes.
 */
bool store_check_trust(const char *path, GError **error);
/* Whether @path exists and passes that check. */
bool store_has(const char *path);
/* Creates the folder @path of the cache, with its parents, if it can be trusted. */
bool store_make_folder(const char *path, GError **error);

/* Keeps other kp processes from changing entries. Waits for its turn; calls nest. */
typedef struct store_lock store_lock;
store_lock *store_lock_take(GError **error);
void store_lock_release(store_lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_lock, store_lock_release)

/* Lower-case hex of 2 to 64 bytes, and so safe as a file name. */
bool build_id_is_valid(const char *text);

/*
 * The derived data @name (a plain file name that holds its format's version) of a build, mapped
 * read-only. NULL if there is none, it cannot be trusted, it was written to after it was saved, or
 * @build_id is NULL. The caller still checks the contents, and saves again if they are damaged.
 */
GBytes *store_load(const char *build_id, const char *name);
/*
 * Saves @pieces, one after another, as @name. Readers see all of it or the previous version. A
 * failure leaves nothing behind and only costs time later, so callers usually just log it.
 */
bool store_save(const char *build_id, const char *name, const struct bytes *pieces, size_t count,
		GError **error);

#include "tracefs/identity.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "tracefs/link.h"
#include "tracefs/probes.h"

static char *key_of(const probe_def *def)
{
	g_autofree char *name = g_strjoin("/", def->group, def->event, def->place.path, NULL);
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
}

/* cp keeps the inode and changes the code under the probe, so the size and time count too. */
static char *identity_of(const struct stat *status)
{
	return g_strdup_printf("%ju:%ju:%jd:%jd.%09ld", (uintmax_t)status->st_dev,
			       (uintmax_t)status->st_ino, (intmax_t)status->st_size,
			       (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

GHashTable *file_identities_read(const tracefs *fs)
{
	GHashTable *identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autofree char *path = link_state_path(fs, "files");
	g_autofree char *text = NULL;
	g_auto(GStrv) lines =
		g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
	for (char **line = lines; *line; line++) {
		const char *blank = strchr(*line, ' ');
		if (blank)
			g_hash_table_insert(identities, g_strndup(*line, (size_t)(blank - *line)),
					    g_strdup(blank + 1));
	}
	return identities;
}

static void save(const tracefs *fs, const GString *text)
{
	g_autofree char *path = link_state_path(fs, "files");
	g_autofree char *folder = g_path_get_dirname(path);
	if (!text->len)
		unlink(path);
	else if (g_mkdir_with_parents(folder, 0755) ||
		 !g_file_set_contents_full(path, text->str, (gssize)text->len,
					   G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL))
		log_verbose("Cannot write %s, so -l will not notice a replaced file", path);
}

void file_identities_update(const tracefs *fs, const GPtrArray *added)
{
	g_autoptr(GHashTable) identities = file_identities_read(fs);
	for (guint i = 0; added && i < added->len; i++) {
		const probe_def *def = added->pdata[i];
		struct stat status;
		if (def->kind == PROBE_USER && !stat(def->place.path, &status))
			g_hash_table_insert(identities, key_of(def), identity_of(&status));
	}
	g_autoptr(GPtrArray) present =
		g_hash_table_size(identities) ? tracefs_list_probes(fs, NULL) : NULL;
	if (!present)
		return;

	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; i < present->len; i++) {
		const probe_def *def = present->pdata[i];
		g_autofree char *key = def->kind == PROBE_USER ? key_of(def) : NULL;
		const char *identity = key ? g_hash_table_lookup(identities, key) : NULL;
		if (!identity)
			continue;
		g_string_append_printf(text, "%s %s\n", key, identity);
		g_hash_table_remove(identities, key);
	}
	save(fs, text);
}

bool file_identity_is_stale(GHashTable *identities, const probe_def *def)
{
	struct stat status;
	if (def->kind != PROBE_USER || *def->place.path != '/')
		return false;
	if (stat(def->place.path, &status))
		return errno == ENOENT;
	g_autofree char *key = key_of(def);
	g_autofree char *now = identity_of(&status);
	const char *then = g_hash_table_lookup(identities, key);
	return then && !g_str_equal(then, now);
}

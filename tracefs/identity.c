#include "tracefs/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "tracefs/link.h"
#include "tracefs/probes.h"

enum {
	BLOCK_BYTES = 64 * 1024
};

struct file_identities {
	const tracefs *fs;
	GHashTable *notes;  /* "DEVICE:INODE DIGEST" by key_of(). */
	GHashTable *blocks; /* The digest of each block that was read, by "NUMBER PATH". */
};

static char *key_of(const probe_def *def)
{
	g_autofree char *name = g_strdup_printf("%s/%s/%" PRIx64 "/%s", def->group, def->event,
						def->place.offset, def->place.path);
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
}

/* Of the note with what the text of a definition does not hold: see describe_traits(). */
static char *traits_key_of(const probe_def *def)
{
	g_autofree char *place = probe_def_format_place(def);
	g_autofree char *name = g_strjoin(" ", def->group, def->event, place, NULL);
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
}

static char *inode_of(const struct stat *status)
{
	return g_strdup_printf("%ju:%ju ", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* NULL if the file cannot be read. A block past its end is empty. */
static const char *block_digest(file_identities *identities, const char *path, uint64_t number)
{
	g_autofree char *key = g_strdup_printf("%" PRIu64 " %s", number, path);
	char *digest = g_hash_table_lookup(identities->blocks, key);
	int fd = digest ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return digest;
	g_autofree guchar *block = g_malloc(BLOCK_BYTES);
	ssize_t size = pread(fd, block, BLOCK_BYTES, (off_t)(number * BLOCK_BYTES));
	close(fd);
	if (size < 0)
		return NULL;
	digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, block, (gsize)size);
	g_hash_table_insert(identities->blocks, g_steal_pointer(&key), digest);
	return digest;
}

/*
 * Times say nothing: touch changes them, and cp -p does not. The digest covers the size, the start
 * of the file with its headers and build ID, and the code on both sides of the probe. That costs
 * the same for a file of gigabytes. NULL if the file cannot be read.
 */
static char *note_of(file_identities *identities, const probe_def *def, const struct stat *status)
{
	uint64_t own = def->place.offset / BLOCK_BYTES;
	const uint64_t numbers[] = { 0, own ? own - 1 : 0, own, own + 1 };
	g_autoptr(GString) parts = g_string_new(NULL);
	g_string_printf(parts, "%jd ", (intmax_t)status->st_size);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		const char *part = block_digest(identities, def->place.path, numbers[i]);
		if (!part)
			return NULL;
		g_string_append(parts, part);
	}
	g_autofree char *inode = inode_of(status);
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, parts->str, -1);
	return g_strconcat(inode, digest, NULL);
}

file_identities *file_identities_read(const tracefs *fs)
{
	file_identities *identities = g_new(file_identities, 1);
	*identities = (file_identities){
		.fs = fs,
		.notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.blocks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
	g_autofree char *path = link_state_path(fs, "files");
	g_autofree char *text = NULL;
	g_auto(GStrv) lines =
		g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
	for (char **line = lines; *line; line++) {
		const char *blank = strchr(*line, ' ');
		if (blank)
			g_hash_table_insert(identities->notes,
					    g_strndup(*line, (size_t)(blank - *line)),
					    g_strdup(blank + 1));
	}
	return identities;
}

void file_identities_free(file_identities *identities)
{
	if (!identities)
		return;
	g_hash_table_unref(identities->notes);
	g_hash_table_unref(identities->blocks);
	g_free(identities);
}

static void write_notes(const tracefs *fs, const GString *text)
{
	g_autofree char *path = link_state_path(fs, "files");
	g_autofree char *folder = g_path_get_dirname(path);
	if (!text->len)
		unlink(path);
	else if (g_mkdir_with_parents(folder, 0755) ||
		 !g_file_set_contents_full(path, text->str, (gssize)text->len,
					   G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL))
		log_verbose(
			"Cannot write %s, so these probes will be checked as another tool's are",
			path);
}

/* Both take @key. */
static void forget(file_identities *identities, char *key)
{
	g_hash_table_remove(identities->notes, key);
	g_free(key);
}

static void move_note(file_identities *identities, char *key, GString *text)
{
	const char *note = g_hash_table_lookup(identities->notes, key);
	if (note)
		g_string_append_printf(text, "%s %s\n", key, note);
	forget(identities, key);
}

/* Keeps only the notes of probes that are installed. */
static void save(file_identities *identities)
{
	bool has_notes = g_hash_table_size(identities->notes);
	g_autoptr(GPtrArray) present = has_notes ? tracefs_list_probes(identities->fs, NULL) : NULL;
	if (has_notes && !present)
		return;

	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; present && i < present->len; i++) {
		const probe_def *def = present->pdata[i];
		if (def->kind == PROBE_USER)
			move_note(identities, key_of(def), text);
		move_note(identities, traits_key_of(def), text);
	}
	write_notes(identities->fs, text);
}

static bool check_as_resolved(const struct probe_place *place, GError **error)
{
	struct stat status;
	if (!place->file_changed ||
	    (!stat(place->path, &status) && nanoseconds(status.st_ctim) == place->file_changed))
		return true;
	error_set(error, ERROR_REFUSED, "%s changed while kp was reading it, so no probe was added",
		  place->path);
	return error_hint(error, "Run the command again once the file is complete.");
}

/* ",may-lack-copies,signed=a,signed=b," with the words that apply; or NULL if none does. */
static char *describe_traits(const probe_def *def)
{
	GString *traits = g_string_new(def->may_lack_copies ? ",may-lack-copies," : ",");
	for (guint i = 0; i < def->arguments->len; i++)
		if (probe_def_argument(def, i)->lost_sign)
			g_string_append_printf(traits, "signed=%s,",
					       probe_def_argument(def, i)->name);
	return g_string_free(traits, traits->len == 1);
}

bool file_identities_add(const tracefs *fs, const GPtrArray *added, GError **error)
{
	g_autoptr(file_identities) identities = file_identities_read(fs);
	for (guint i = 0; i < added->len; i++) {
		const probe_def *def = added->pdata[i];
		char *traits = describe_traits(def);
		if (traits)
			g_hash_table_insert(identities->notes, traits_key_of(def), traits);
		else
			forget(identities, traits_key_of(def));
		if (def->kind != PROBE_USER)
			continue;
		struct stat status;
		char *note =
			stat(def->place.path, &status) ? NULL : note_of(identities, def, &status);
		if (note)
			g_hash_table_insert(identities->notes, key_of(def), note);
		/* Afterwards, so that the note is of the contents that were resolved. */
		if (!check_as_resolved(&def->place, error))
			return false;
	}
	save(identities);
	return true;
}

void file_identities_prune(const tracefs *fs)
{
	g_autoptr(file_identities) identities = file_identities_read(fs);
	save(identities);
}

/*
 * The files of an event bear the time when it was made. With eventfs (Linux 6.7) it is the time
 * when they were last looked up afresh, which is no earlier.
 */
static bool is_newer_than_event(const tracefs *fs, const probe_def *def, const struct stat *file)
{
	g_autofree char *name = g_build_filename("events", def->group, def->event, "id", NULL);
	g_autofree char *path = tracefs_path(fs, name);
	struct stat event;
	return !stat(path, &event) && nanoseconds(file->st_ctim) > nanoseconds(event.st_mtim);
}

enum file_state file_identities_state(file_identities *identities, const probe_def *def)
{
	if (def->kind != PROBE_USER)
		return FILE_UNCHANGED;
	if (*def->place.path != '/')
		return FILE_UNKNOWN;
	struct stat status;
	if (stat(def->place.path, &status))
		return errno == ENOENT ? FILE_REPLACED : FILE_UNKNOWN;

	g_autofree char *key = key_of(def);
	const char *then = g_hash_table_lookup(identities->notes, key);
	g_autofree char *inode = inode_of(&status);
	if (then && !g_str_has_prefix(then, inode))
		return FILE_REPLACED;
	g_autofree char *now = then ? note_of(identities, def, &status) : NULL;
	if (now)
		return g_str_equal(then, now) ? FILE_UNCHANGED : FILE_REWRITTEN;
	return is_newer_than_event(identities->fs, def, &status) ? FILE_NEWER : FILE_UNKNOWN;
}

static bool has_trait(const file_identities *identities, const probe_def *def, const char *trait)
{
	g_autofree char *key = traits_key_of(def);
	g_autofree char *word = g_strconcat(",", trait, ",", NULL);
	const char *traits = g_hash_table_lookup(identities->notes, key);
	return traits && strstr(traits, word);
}

bool file_identities_may_lack_copies(const file_identities *identities, const probe_def *def)
{
	return has_trait(identities, def, "may-lack-copies");
}

void file_identities_recall_signs(const file_identities *identities, probe_def *def)
{
	for (guint i = 0; i < def->arguments->len; i++) {
		struct fetch_argument *argument =
			&g_array_index(def->arguments, struct fetch_argument, i);
		g_autofree char *trait = g_strconcat("signed=", argument->name, NULL);
		argument->lost_sign = has_trait(identities, def, trait);
	}
}

#include "capture/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "events/signals.h"
#include "tracefs/name.h"
#include "tracefs/probes.h"

#define LOCKED_FILE "README"

enum {
	/* The kernel lets go of a closed event late if a child has inherited it. */
	REMOVE_TRIES = 50,
	REMOVE_PAUSE_US = 20000,
};

struct temporary_probes {
	tracefs *fs;
	int lock_fd; /* -1 until a group is claimed. */
	guint number;
	guint named;   /* How many names it has given. */
	GArray *added; /* struct event_name, as in the kernel. */
};

static int open_locked_file(const tracefs *fs)
{
	g_autofree char *path = g_build_filename(tracefs_folder(fs), LOCKED_FILE, NULL);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* By any other descriptor than @fd. If that cannot be told, it counts as claimed. */
static bool is_claimed(int fd, guint number)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = number, .l_len = 1 };
	return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static bool read_group_number(const char *group, guint *number)
{
	guint64 value = 0;
	bool is_temporary = g_str_has_prefix(group, TEMPORARY_GROUP_PREFIX) &&
			    g_ascii_string_to_unsigned(group + strlen(TEMPORARY_GROUP_PREFIX), 10,
						       1, G_MAXINT, &value, NULL);
	*number = (guint)value;
	return is_temporary;
}

static GArray *list_abandoned(const tracefs *fs)
{
	g_autoptr(GArray) all = tracefs_list_dynamic_events(fs, NULL);
	GArray *abandoned = event_names_new();
	int fd = open_locked_file(fs);
	for (guint i = 0, number; all && i < all->len; i++) {
		const struct event_name *name = &g_array_index(all, struct event_name, i);
		if (read_group_number(name->group, &number) && !is_claimed(fd, number))
			event_names_add(abandoned, name->group, name->event);
	}
	if (fd >= 0)
		close(fd);
	return abandoned;
}

/* One by one, so that an event that someone else has opened keeps no other. Leaves the rest. */
static void delete_each(tracefs *fs, GArray *names, GError **error)
{
	for (guint i = names->len; i-- > 0;) {
		const struct event_name *name = &g_array_index(names, struct event_name, i);
		g_autoptr(GArray) one = event_names_new();
		g_autoptr(GError) failure = NULL;
		event_names_add(one, name->group, name->event);
		if (tracefs_delete_events(fs, one, NULL, &failure) ||
		    error_is(failure, ERROR_NOT_FOUND))
			g_array_remove_index(names, i);
		else if (error && !*error)
			g_propagate_error(error, g_steal_pointer(&failure));
	}
}

guint temporary_probes_sweep(tracefs *fs)
{
	g_autoptr(GArray) seen = list_abandoned(fs);
	if (!seen->len || !tracefs_lock(fs, NULL))
		return 0;
	/* A new kp may have taken one of the numbers meanwhile. */
	g_autoptr(GArray) abandoned = list_abandoned(fs);
	guint count = abandoned->len;
	delete_each(fs, abandoned, NULL);
	tracefs_unlock(fs);
	return count - abandoned->len;
}

temporary_probes *temporary_probes_new(tracefs *fs)
{
	temporary_probes *probes = g_new(temporary_probes, 1);
	*probes = (temporary_probes){ .fs = fs, .lock_fd = -1, .added = event_names_new() };
	return probes;
}

static char *group_name(guint number)
{
	return g_strdup_printf(TEMPORARY_GROUP_PREFIX "%u", number);
}

static bool is_free(const temporary_probes *probes, guint number)
{
	g_autofree char *group = group_name(number);
	g_autoptr(GArray) left = tracefs_list_events(probes->fs, group, "*", NULL);
	return !(left && left->len) && !is_claimed(probes->lock_fd, number);
}

/* The number is kp's pid, unless a kp in another pid namespace has that. */
static bool claim_group(temporary_probes *probes, GError **error)
{
	enum {
		MOST_TRIES = 1000
	};
	probes->lock_fd = open_locked_file(probes->fs);
	if (probes->lock_fd < 0)
		return error_set_errno(error, errno, "cannot read %s/" LOCKED_FILE,
				       tracefs_folder(probes->fs));
	for (guint i = 0; i < MOST_TRIES; i++) {
		probes->number = (guint)getpid() + i;
		struct flock lock = { .l_type = F_RDLCK, .l_start = probes->number, .l_len = 1 };
		if (is_free(probes, probes->number) && !fcntl(probes->lock_fd, F_OFD_SETLK, &lock))
			return true;
	}
	return error_set(error, ERROR_BUSY, "another process has locked %s/" LOCKED_FILE,
			 tracefs_folder(probes->fs));
}

/*
 * The event names are unique as well: kprobe_profile lists misses without the group, and kp probe
 * and perf probe refuse a name that any group has.
 */
static probe_def *rename_def(const temporary_probes *probes, const probe_def *def, guint index)
{
	g_autofree char *suffix = g_strdup_printf("_%u_%u", probes->number, probes->named + index);
	probe_def *renamed = probe_def_copy(def);
	g_free(renamed->group);
	g_free(renamed->event);
	renamed->group = group_name(probes->number);
	renamed->event = name_make(NAME_EVENT, def->event, suffix);
	return renamed;
}

/* One of the events that are being added. */
struct new_event {
	guint index;
	const probe_def *shown, *renamed; /* Its first definition. */
	bool exists;
};

static bool list_event(temporary_probes *probes, const struct new_event *added, GPtrArray *events,
		       GError **error)
{
	const probe_def *shown = added->shown, *renamed = added->renamed;
	struct event *event = event_new_tracepoint(probes->fs, renamed->group, renamed->event,
						   shown->group, shown->event, error);
	if (!event)
		return false;
	event->may_lack_copies = shown->may_lack_copies;
	g_ptr_array_add(events, event);
	return true;
}

static bool add_locked(temporary_probes *probes, const GPtrArray *defs, bool *skipped,
		       GPtrArray *events, GError **error)
{
	if (probes->lock_fd < 0 && !claim_group(probes, error))
		return false;
	g_autofree struct new_event *all = g_new0(struct new_event, defs->len + 1);
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) owners = g_ptr_array_new(); /* The event of each definition. */
	g_autoptr(GPtrArray) renamed = probe_def_array_new();
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		char *name = g_strconcat(def->group, "/", def->event, NULL);
		struct new_event *owner = g_hash_table_lookup(by_name, name);
		guint index = owner ? owner->index : g_hash_table_size(by_name);
		g_ptr_array_add(renamed, rename_def(probes, def, index));
		if (!owner)
			all[index] = (struct new_event){ index, def, renamed->pdata[i] };
		g_hash_table_insert(by_name, name, &all[index]);
		g_ptr_array_add(owners, &all[index]);
	}
	if (!tracefs_add_probes_or_skip(probes->fs, renamed, skipped, error))
		return false;

	guint count = g_hash_table_size(by_name);
	probes->named += count;
	for (guint i = 0; i < defs->len; i++)
		((struct new_event *)owners->pdata[i])->exists |= !skipped || !skipped[i];
	for (guint i = 0; i < count; i++)
		if (all[i].exists)
			event_names_add(probes->added, all[i].renamed->group,
					all[i].renamed->event);
	for (guint i = 0; i < count; i++)
		if (all[i].exists && !list_event(probes, &all[i], events, error))
			return false;
	return true;
}

bool temporary_probes_add_or_skip(temporary_probes *probes, const GPtrArray *defs, bool *skipped,
				  GPtrArray *events, GError **error)
{
	for (guint i = 0; i < defs->len; i++) {
		enum probe_kind kind = ((const probe_def *)defs->pdata[i])->kind;
		if ((!i || kind != ((const probe_def *)defs->pdata[i - 1])->kind) &&
		    !tracefs_check_writable(probes->fs, kind, error))
			return false;
	}
	if (!tracefs_lock(probes->fs, error))
		return false;
	signals_hold();
	bool added = add_locked(probes, defs, skipped, events, error);
	tracefs_unlock(probes->fs);
	return added;
}

bool temporary_probes_add(temporary_probes *probes, const GPtrArray *defs, GPtrArray *events,
			  GError **error)
{
	return temporary_probes_add_or_skip(probes, defs, NULL, events, error);
}

bool temporary_probes_end(temporary_probes *probes, GError **error)
{
	if (!probes)
		return true;
	if (probes->added->len && tracefs_delete_events(probes->fs, probes->added, NULL, NULL))
		g_array_set_size(probes->added, 0);
	for (int i = 1; probes->added->len && i <= REMOVE_TRIES; i++) {
		g_usleep(REMOVE_PAUSE_US);
		delete_each(probes->fs, probes->added, i == REMOVE_TRIES ? error : NULL);
	}
	bool removed = !probes->added->len;
	if (!removed)
		error_hint(error,
			   "The next kp trace removes it, or: kp probe -d '" TEMPORARY_GROUP_PREFIX
			   "%u:*'",
			   probes->number);
	if (probes->lock_fd >= 0)
		close(probes->lock_fd);
	g_array_unref(probes->added);
	g_free(probes);
	return removed;
}

/* Adds a set of probes, or none of it. */
#include "tracefs/probes.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "tracefs/check.h"
#include "tracefs/control.h"
#include "tracefs/identity.h"
#include "tracefs/link.h"
#include "tracefs/refusal.h"

static bool same_event(const probe_def *left, const probe_def *right)
{
	return g_str_equal(left->event, right->event) && g_str_equal(left->group, right->group);
}

static guint count_sites(const GPtrArray *defs, const probe_def *def)
{
	guint count = 0;
	for (guint i = 0; i < defs->len; i++)
		count += same_event(defs->pdata[i], def);
	return count;
}

/* The kernel has no exclusive create: it would add our probe to someone else's event. */
static bool check_names_free(const tracefs *fs, const GPtrArray *defs, GError **error)
{
	g_autoptr(GArray) taken = tracefs_list_dynamic_events(fs, error);
	if (!taken)
		return false;
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		if (i && same_event(def, defs->pdata[i - 1]))
			continue;
		bool dynamic = event_names_contain(taken, def->group, def->event);
		if (!dynamic && !tracefs_event_exists(fs, def->group, def->event))
			continue;
		error_set(error, ERROR_EXISTS, "the event %s:%s exists already", def->group,
			  def->event);
		if (!dynamic)
			return error_hint(error,
					  "It is one of the kernel's own. Choose another name.");
		return error_hint(error, "Choose another name, or delete it: kp probe -d %s:%s",
				  def->group, def->event);
	}
	return true;
}

/* Adds to @written what was written, which may name a link in place of the path. */
static bool write_probe(struct control *control, const probe_def *def, const char *old_log,
			GPtrArray *written, bool *skipped, GError **error)
{
	g_autoptr(probe_def) copy = probe_def_copy(def);
	if (!probe_def_check_printable(def, NULL)) {
		g_free(copy->place.path);
		copy->place.path = link_make(control->fs, def->place.path, error);
		if (!copy->place.path)
			return false;
	}
	g_autofree char *line = probe_def_format(copy);
	int number = control_write(control, def->kind, line);
	if (skipped && def->is_optional &&
	    (number == EINVAL || number == EILSEQ || number == EBUSY))
		return *skipped = true;
	if (number)
		return refusal_explain(control->fs, def, number, old_log, error);
	g_ptr_array_add(written, g_steal_pointer(&copy));
	return true;
}

/* To delete one probe of an event, its place must be spelled as the kernel lists it. */
static char *listed_place(const probe_def *def)
{
	const struct probe_place *place = &def->place;
	if (def->kind == PROBE_KERNEL) {
		char *text = probe_def_format_place(def);
		if (place->symbol && !place->offset)
			*g_strrstr(text, "+") = '\0';
		return text;
	}
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s:0x%0*" PRIx64, place->path, (int)sizeof(void *) * 2,
			place->offset);
	if (place->ref_counter)
		g_string_append_printf(text, "(0x%" PRIx64 ")", place->ref_counter);
	return g_string_free(text, FALSE);
}

static void roll_back(const struct control *control, const GPtrArray *written, GError **error)
{
	g_autoptr(GPtrArray) present = tracefs_list_probes(control->fs, NULL);
	g_autoptr(GArray) done = event_names_new();
	for (guint i = written->len; i--;) {
		const probe_def *def = written->pdata[i];
		if (event_names_contain(done, def->group, def->event))
			continue;
		log_count_progress("Removing probes", written->len - i, written->len);
		/* Another tool takes no lock, and may have used the same name since we looked. */
		bool shared = present && count_sites(present, def) > count_sites(written, def);
		g_autofree char *place = shared ? listed_place(def) : NULL;
		int number = control_delete(control, def, place);
		if (!shared)
			event_names_add(done, def->group, def->event);
		if (number && number != ENOENT)
			error_hint(error, "%s:%s could not be removed (%s): kp probe -d %s:%s",
				   def->group, def->event, g_strerror(number), def->group,
				   def->event);
	}
}

static bool write_all(struct control *control, const GPtrArray *defs, bool *skipped, GError **error)
{
	for (guint i = 0; i < defs->len; i++)
		if (!control_open(control, ((const probe_def *)defs->pdata[i])->kind, error))
			return false;
	if (!check_names_free(control->fs, defs, error))
		return false;

	g_autofree char *old_log = tracefs_read(control->fs, "error_log", NULL, NULL);
	g_autoptr(GPtrArray) written = probe_def_array_new();
	bool good = true;
	for (guint i = 0; good && i < defs->len; i++) {
		log_count_progress("Adding probes", i, defs->len);
		good = write_probe(control, defs->pdata[i], old_log, written,
				   skipped ? &skipped[i] : NULL, error);
		if (good && control_is_interrupted(control))
			good = error_set(error, ERROR_INTERRUPTED,
					 "interrupted, so no probe was added");
	}
	good = good && file_identities_add(control->fs, defs, error);
	if (!good)
		roll_back(control, written, error);
	log_count_progress(NULL, 0, 0);
	return good;
}

bool tracefs_add_probes_or_skip(tracefs *fs, const GPtrArray *defs, bool *skipped, GError **error)
{
	for (guint i = 0; i < defs->len; i++)
		if (!probe_def_check(defs->pdata[i], tracefs_get_features(fs), error))
			return false;
	struct control control;
	if (!control_start(&control, fs, error))
		return false;
	bool added = write_all(&control, defs, skipped, error);
	control_finish(&control);
	return added;
}

bool tracefs_add_probes(tracefs *fs, const GPtrArray *defs, GError **error)
{
	return tracefs_add_probes_or_skip(fs, defs, NULL, error);
}

#include "probe/plan/marker.h"

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"
#include "base/similar.h"
#include "dwarf/location/call_frames.h"
#include "probe/plan/backend.h"
#include "probe/plan/marker_argument.h"
#include "tracefs/name.h"

static const struct sdt_note *note_at(const GArray *notes, guint index)
{
	return &g_array_index(notes, struct sdt_note, index);
}

static int compare_notes(const void *left, const void *right)
{
	const struct sdt_note *a = left;
	const struct sdt_note *b = right;
	int order = strcmp(a->provider, b->provider);
	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : (a->address > b->address) - (a->address < b->address);
}

GArray *marker_notes(target *opened, GError **error)
{
	if (!target_is_program(opened)) {
		error_set(error, ERROR_USAGE, "SDT markers are in programs and libraries");
		error_hint(error, "Name one with -x.");
		return NULL;
	}
	GArray *notes = sdt_notes_read(opened->image->code, error);
	if (!notes)
		return NULL;
	g_array_sort(notes, compare_notes);
	/* A linker that folds identical functions keeps the note of each. */
	guint kept = 0;
	for (guint i = 0; i < notes->len; i++)
		if (!kept || compare_notes(note_at(notes, kept - 1), note_at(notes, i)))
			g_array_index(notes, struct sdt_note, kept++) = *note_at(notes, i);
	return g_array_set_size(notes, kept);
}

static char *group_of(const struct sdt_note *note)
{
	g_autofree char *group = g_strconcat("sdt_", note->provider, NULL);
	return name_make(NAME_GROUP, group, NULL);
}

char *marker_event_name(const struct sdt_note *note)
{
	g_autofree char *group = group_of(note);
	g_autofree char *event = name_make(NAME_EVENT, note->name, NULL);
	return g_strconcat(group, ":", event, NULL);
}

bool marker_matches(const struct probe_marker *marker, const struct sdt_note *note)
{
	if (glob_match(marker->provider, note->provider) && glob_match(marker->name, note->name))
		return true;
	g_autofree char *group = group_of(note);
	g_autofree char *event = name_make(NAME_EVENT, note->name, NULL);
	return glob_match(marker->provider, group + MIN(strlen(group), strlen("sdt_"))) &&
	       glob_match(marker->name, event);
}

/* A note that was left behind when the code moved could point inside an instruction. */
static bool is_nop(const target *opened, uint64_t address)
{
	struct reader code = reader_start(elf_file_bytes_at(opened->image->code, address), 0);
	if (opened->arch->machine == EM_AARCH64)
		return reader_uint(&code, 4) == 0xd503201f;
	uint8_t first = reader_u8(&code);
	return first == 0x90 || (first == 0x0f && reader_u8(&code) == 0x1f);
}

static probe_def *place_note(target *opened, const struct sdt_note *note, GError **error)
{
	if (!is_nop(opened, note->address)) {
		error_set(error, ERROR_BAD_DATA, "the marker's note does not point to a nop");
		return NULL;
	}
	g_autoptr(probe_def) def = target_place(opened, note->address, error);
	if (!def || (note->semaphore && !sdt_semaphore_offset(opened->image->code, note->semaphore,
							      &def->place.ref_counter, error)))
		return NULL;
	def->may_lack_copies = false; /* Each copy has a note. */
	def->group = group_of(note);
	def->event = name_make(NAME_EVENT, note->name, NULL);
	return g_steal_pointer(&def);
}

static void locate_site(target *opened, struct plan_site *site)
{
	const struct symbol *symbol = symbol_table_at(opened->symbols, site->address);
	if (symbol) {
		site->symbol = g_strdup(symbol_name(opened->symbols, symbol));
		site->symbol_offset = site->address - symbol->address;
		site->function_address = symbol->address;
	}
	if (opened->debug) {
		struct source_position position = debug_info_position(opened->debug, site->address);
		site->path = g_strdup(position.path);
		site->line = position.line;
	}
}

static struct plan_site *site_new(target *opened, const struct sdt_note *note,
				  const probe_spec *spec, const struct backend *chosen)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(GArray) operands =
		sdt_operands_parse(opened->arch->machine, note->arguments, &why);
	probe_def *def = operands ? place_note(opened, note, &why) : NULL;
	struct plan_site *site = plan_site_new(def, ROLE_INSIDE, note->address);
	locate_site(opened, site);
	if (!def) {
		why->message[strcspn(why->message, "\n")] = 0;
		plan_site_omit(site, NULL, FAILURE_MARKER, why->message);
		return site;
	}

	if (spec->group)
		def->group = (g_free(def->group), g_strdup(spec->group));
	if (spec->event)
		def->event = (g_free(def->event), g_strdup(spec->event));
	struct frame_rule rule;
	if (chosen && chosen->computes &&
	    call_frames_rule(target_frames(opened), note->address, &rule))
		site->frame = rule.address;
	struct marker_job job = { opened, chosen, site, operands };
	if (!spec->argument_count)
		marker_argument_add(&job, &(struct probe_argument){ .kind = ARGUMENT_PARAMS });
	for (unsigned i = 0; i < spec->argument_count; i++)
		marker_argument_add(&job, &spec->arguments[i]);
	return site;
}

struct plan_site *marker_site_new(target *opened, const struct sdt_note *note)
{
	return site_new(opened, note, &(probe_spec){ 0 }, NULL);
}

static void fail_unknown(const target *opened, const struct probe_marker *marker,
			 const GArray *notes, GError **error)
{
	const char *path = opened->image->path;
	if (!notes->len) {
		error_set(error, ERROR_NOT_FOUND, "%s has no SDT markers", path);
		error_hint(error, "They may be in one of its libraries, or need a build option.");
		return;
	}
	error_set(error, ERROR_NOT_FOUND, "%s has no marker %s:%s", path, marker->provider,
		  marker->name);
	bool has_provider = !g_str_equal(marker->provider, "*");
	g_autofree char *typed = g_strconcat(marker->provider, ":", marker->name, NULL);
	struct similar similar = similar_start(has_provider ? typed : marker->name);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < notes->len; i++) {
		const struct sdt_note *note = note_at(notes, i);
		g_ptr_array_add(names, g_strconcat(note->provider, ":", note->name, NULL));
		similar_offer(&similar, has_provider ? names->pdata[i] : note->name);
	}
	similar_hint(&similar, "%", error);
	error_hint(error, "List them with: kp probe -x %s --sdt", path);
}

static bool check_build(const target *opened, const struct probe_marker *marker, GError **error)
{
	const char *build_id = opened->image->build_id;
	return !marker->build_id || (build_id && g_str_has_prefix(build_id, marker->build_id)) ||
	       error_set(error, ERROR_NOT_FOUND, "%s is not build %s", opened->image->path,
			 marker->build_id);
}

/* Its interpreter enters most functions by a path without the marker. Py_Version is new in 3.11. */
static bool misses_python_calls(const target *opened, const struct sdt_note *note)
{
	if (!g_str_equal(note->provider, "python") || !g_str_equal(note->name, "function__entry"))
		return false;
	const struct symbol *version = symbol_table_find(opened->symbols, "Py_Version");
	if (!version)
		return false;
	struct reader reader =
		reader_start(elf_file_bytes_at(opened->image->code, version->address), 0);
	return reader_uint(&reader, 4) >> 16 == (3 << 8 | 11);
}

/* While the semaphore of its line marker is set, the interpreter takes the other path. */
static void see_all_python_calls(target *opened, const GArray *notes,
				 const struct plan_options *options, probe_plan *plan)
{
	for (guint i = 0; options->enables && !plan->enabler && i < notes->len; i++) {
		const struct sdt_note *note = note_at(notes, i);
		if (g_str_equal(note->provider, "python") && g_str_equal(note->name, "line"))
			plan->enabler = place_note(opened, note, NULL);
	}
	if (!plan->enabler)
		probe_plan_note(
			plan,
			"%%python:function__entry: Python 3.11 skips it for most calls, unless the event of %%python:line is on too. kp trace and --probe see to that themselves.");
}

probe_plan *marker_plan_new(target *opened, const probe_spec *spec,
			    const struct plan_options *options, GError **error)
{
	const struct probe_marker *marker = &spec->point.marker;
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (!marker_argument_check(&spec->arguments[i], error))
			return NULL;
	g_autoptr(GArray) notes = marker_notes(opened, error);
	if (!notes || !check_build(opened, marker, error))
		return NULL;

	g_autoptr(probe_plan) plan = probe_plan_new_empty();
	for (guint i = 0; i < notes->len; i++) {
		const struct sdt_note *note = note_at(notes, i);
		if (!marker_matches(marker, note))
			continue;
		probe_plan_add(plan, site_new(opened, note, spec, options->backend));
		if (!plan->enabler && misses_python_calls(opened, note))
			see_all_python_calls(opened, notes, options, plan);
	}
	if (!plan->sites->len && !plan->left_out->len) {
		fail_unknown(opened, marker, notes, error);
		return NULL;
	}
	return g_steal_pointer(&plan);
}

void marker_note_for_other_tools(const target *opened, probe_plan *plan)
{
	for (guint i = 0; i < plan->sites->len; i++) {
		const probe_def *def = ((const struct plan_site *)plan->sites->pdata[i])->def;
		uint64_t semaphore;
		if (def->place.ref_counter &&
		    elf_file_offset_to_address(opened->image->code, def->place.ref_counter,
					       &semaphore) &&
		    sdt_semaphore_is_shadowed(opened->image->code, semaphore))
			probe_plan_note(
				plan,
				"Enable this marker with kp trace, stat or record. Under "
				"perf or ftrace it does not fire in a new process, as the "
				"kernel raises the wrong copy of its semaphore. " SDT_RELINK_HINT);
	}
}

static bool site_omits(const struct plan_site *site, const char *expression)
{
	for (guint i = 0; i < site->omissions->len; i++)
		if (!g_strcmp0(g_array_index(site->omissions, struct omission, i).expression,
			       expression))
			return true;
	return false;
}

bool marker_omission_is_fatal(const probe_plan *plan, const probe_spec *spec,
			      const char *expression)
{
	for (guint i = 0; i < plan->sites->len; i++)
		if (!site_omits(plan->sites->pdata[i], expression))
			return false;
	for (unsigned i = 0; i < spec->argument_count; i++) {
		const char *base = spec->arguments[i].base;
		if (g_str_equal(base, expression) ||
		    (*base == '$' && g_str_equal(base + 1, expression)))
			return true;
	}
	return false;
}

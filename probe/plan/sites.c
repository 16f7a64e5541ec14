#include "probe/plan/sites.h"

#include "base/error.h"
#include "base/glob.h"
#include "dwarf/index/index.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/entry_sites.h"
#include "dwarf/sites/folding.h"
#include "dwarf/sites/placing.h"
#include "probe/plan/arguments.h"
#include "probe/plan/backend.h"
#include "probe/resolve/go_entries.h"
#include "probe/resolve/resolve.h"
#include "tracefs/name.h"
#include "tracefs/tail_event.h"

static void add_inlined_calls(struct plan_site *planned, const struct site *site)
{
	g_autoptr(GArray) frames = site_is_inlined(site) ? site_frames(site) : NULL;
	for (guint i = frames ? frames->len : 0; i-- > 1;) {
		struct source_position called =
			die_called_at(&g_array_index(frames, struct die, i));
		struct inlined_call call = { function_display_name(
						     &g_array_index(frames, struct die, i - 1)),
					     g_strdup(called.path), called.line };
		g_array_append_val(planned->inlined, call);
	}
}

static const char *shorten(const char *path, const struct unit *unit)
{
	g_autofree char *folder = unit && unit->directory ? path_normalize(unit->directory) : NULL;
	bool is_inside =
		folder && *folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
	return is_inside ? path + strlen(folder) + 1 : path;
}

struct plan_site *plan_site_at(target *opened, const struct site *site, enum site_role role)
{
	struct plan_site *planned = plan_site_new(NULL, role, site_place(site));
	const struct symbol *symbol = symbol_table_at(opened->symbols, planned->address);
	if (symbol) {
		planned->symbol = g_strdup(symbol_name(opened->symbols, symbol));
		planned->symbol_offset = planned->address - symbol->address;
		planned->function_address = symbol->address;
	}
	if (site->function.unit && folding_has_code(&site->function))
		function_entry(opened->debug, &site->function, &planned->function_address);
	planned->view = site->view;
	planned->values_at = site->moved_to ? site->address : 0;
	planned->condition = site->condition;
	planned->is_shared = site->is_shared;
	planned->function = site_function_name(opened, site);
	planned->path = g_strdup(site->position.path);
	planned->short_path = planned->path ? shorten(planned->path, site->function.unit) : NULL;
	planned->line = site->position.line;
	struct source_position declared =
		site->frame.unit ? die_declared_at(&site->frame) : (struct source_position){ 0 };
	if (site->kind != SITE_INSTRUCTION && declared.path &&
	    !g_strcmp0(declared.path, site->position.path) && declared.line <= site->position.line)
		planned->relative_line = (int)(site->position.line - declared.line);
	add_inlined_calls(planned, site);
	return planned;
}

bool sites_are_few_enough(const struct probe_point *point, guint count,
			  const struct plan_options *options, GError **error)
{
	unsigned most = options->most_sites ? options->most_sites : PLAN_DEFAULT_MOST_SITES;
	if (count <= most)
		return true;
	g_autofree char *typed = probe_point_format(point);
	error_set(error, ERROR_LIMIT, "%s has %u sites, more than the limit of %u", typed, count,
		  most);
	return error_hint(error, "Narrow it with @FILE or --no-inlines, or use --max-probes=%u.",
			  count);
}

/* Each function's body, and with @inlined its copies, as far as names alone tell. */
static size_t estimate_sites(const target *opened, const char *pattern, bool inlined)
{
	size_t count = 0;
	const struct symbol *last = NULL;
	for (size_t i = 0; i < symbol_table_count(opened->symbols); i++) {
		const struct symbol *symbol = symbol_table_get(opened->symbols, i);
		if (symbol->kind == SYMBOL_FUNCTION &&
		    (!last || last->address != symbol->address) &&
		    glob_match(pattern, symbol_name(opened->symbols, symbol)) &&
		    !symbol_is_preamble(opened->symbols, symbol_name(opened->symbols, symbol))) {
			last = symbol;
			count++;
		}
	}
	const struct debug_index *index =
		inlined && opened->debug ? debug_info_index(opened->debug) : NULL;
	for (uint32_t i = 0; index && i < index_name_count(index); i++) {
		struct index_entries entries = glob_match(pattern, index_name(index, i))
						       ? index_entries_of(index, i)
						       : (struct index_entries){ 0 };
		for (size_t k = 0; k < entries.count; k++)
			count += entries.items[k].kind == ENTRY_INLINED;
	}
	return count;
}

bool pattern_is_narrow_enough(const target *opened, const struct probe_point *point,
			      const struct plan_options *options, GError **error)
{
	enum {
		MARGIN = 4 /* Some of them come to no site. Nearer the limit, all are counted. */
	};
	unsigned most = options->most_sites ? options->most_sites : PLAN_DEFAULT_MOST_SITES;
	if (!point->pattern || point->file ||
	    (point->position != POSITION_ENTRY && point->position != POSITION_RETURN))
		return true;
	size_t count = estimate_sites(opened, point->pattern,
				      !options->no_inlines && point->position == POSITION_ENTRY);
	if (count / MARGIN <= MAX(most, PLAN_DEFAULT_MOST_SITES))
		return true;
	g_autofree char *typed = probe_point_format(point);
	error_set(error, ERROR_LIMIT, "%s has about %zu sites, more than the limit of %u", typed,
		  count, most);
	return error_hint(error, "Narrow it with @FILE or --no-inlines, or raise --max-probes.");
}

char *event_name_of_function(const char *name)
{
	static const char *const marks[] = { "@",	    " [clone", ".isra.",
					     ".constprop.", ".part.",  ".cold",
					     ".lto_priv.",  ".llvm.",  ".localalias" };
	size_t length = strlen(name);
	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
		const char *mark = strstr(name, marks[i]);
		if (mark && mark > name)
			length = MIN(length, (size_t)(mark - name));
	}
	return g_strndup(name, length);
}

char *planner_event_stem(const struct planner *planner, const struct site *site)
{
	g_autofree char *function =
		planner->event ? NULL : site_function_name(planner->target, site);
	return planner->event ? g_strdup(planner->event)
			      : event_name_of_function(function ? function : "probe");
}

static char *event_name(const struct planner *planner, const struct plan_site *planned)
{
	const probe_spec *spec = planner->spec;
	g_autoptr(GString) suffix = g_string_new(NULL);
	if (!spec->event && spec->point.kind == POINT_FUNCTION &&
	    spec->point.position == POSITION_LINE && spec->point.line)
		g_string_printf(suffix, "_L%u", spec->point.line);
	if (planned->is_shared)
		g_string_append(suffix, "__shared");
	if (planned->role == ROLE_PAIRED_ENTRY)
		g_string_append(suffix, "__entry");
	else if (spec->point.position == POSITION_RETURN)
		g_string_append(suffix, RETURN_SUFFIX);
	g_autofree char *own =
		planner->event
			? NULL
			: event_name_of_function(planned->function ? planned->function : "probe");
	g_autofree char *name =
		name_make(NAME_EVENT, planner->event ? planner->event : own, suffix->str);
	return planned->role == ROLE_TAIL_CALL ? tail_event_of_return(name)
					       : g_steal_pointer(&name);
}

static void define_site(const struct planner *planner, struct plan_site *planned)
{
	g_autoptr(GError) error = NULL;
	planned->def = target_place(planner->target, planned->address, &error);
	if (!planned->def) {
		g_auto(GStrv) lines = g_strsplit(error->message, "\n", 2);
		plan_site_omit(planned, NULL, FAILURE_NO_PLACE, lines[0])->hint =
			g_strdup(lines[1]);
		return;
	}
	planned->def->is_return = planned->role == ROLE_RETURN;
	planned->def->group = planner->spec->group ? g_strdup(planner->spec->group)
						   : target_default_group(planner->target);
	planned->def->event = event_name(planner, planned);
}

/* The address may lie in a fragment, a caller or a callee. */
static void move_site(const symbol_table *symbols, struct plan_site *planned, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(symbols, address);
	planned->address = address;
	g_free(planned->symbol);
	planned->symbol = symbol ? g_strdup(symbol_name(symbols, symbol)) : NULL;
	planned->symbol_offset = symbol ? address - symbol->address : 0;
}

/* For a backend that computes. Plain definitions only say what kp trace could read. */
static void describe_call(const struct planner *planner, const struct site *site,
			  struct plan_site *planned)
{
	const struct backend *chosen = planner->options->backend;
	if (chosen && chosen->computes)
		planned->frame = site_find_frame(planner->target, planned);
	planned->can_save_entry =
		(!chosen || chosen->has_entry_values) && planner->spec->argument_count &&
		(planned->role == ROLE_ENTRY || planned->role == ROLE_INSIDE) &&
		site_can_save_entry(planner->target, site, planned, planner->options);
}

struct plan_site *planner_place(const struct planner *planner, const struct site *site,
				enum site_role role, uint64_t address)
{
	struct plan_site *planned = plan_site_at(planner->target, site, role);
	if (address != planned->address)
		move_site(planner->target->symbols, planned, address);
	g_auto(failure) why = { 0 };
	if (address == site_place(site)
		    ? site_is_usable(planner->target, site, planner->options, &why)
		    : site_is_allowed(planner->target, address, planner->options, &why))
		define_site(planner, planned);
	else
		plan_site_omit(planned, NULL, why.code, why.reason)->hint =
			g_steal_pointer(&why.hint);
	describe_call(planner, site, planned);
	return planned;
}

struct plan_site *planner_place_anyhow(const struct planner *planner, const struct site *site,
				       enum site_role role)
{
	struct plan_site *planned = plan_site_at(planner->target, site, role);
	define_site(planner, planned);
	return planned;
}

void planner_leave_out(const struct planner *planner, const struct site *site, enum site_role role,
		       enum failure_code code, const char *reason, const char *hint)
{
	struct plan_site *planned = plan_site_at(planner->target, site, role);
	plan_site_omit(planned, NULL, code, reason)->hint = g_strdup(hint);
	probe_plan_add(planner->plan, planned);
}

unsigned planner_number_chain(struct planner *planner, const char *purpose)
{
	guint index = planner->chains->len;
	if (!g_ptr_array_find_with_equal_func(planner->chains, purpose, g_str_equal, &index))
		g_ptr_array_add(planner->chains, g_strdup(purpose));
	return index + 1;
}

void planner_settle(const struct planner *planner, struct site *site)
{
	const probe_spec *spec = planner->spec;
	if (spec->point.kind == POINT_ADDRESS || spec->point.position == POSITION_OFFSET)
		return;
	go_skip_stack_check(planner->target, site);
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind != ARGUMENT_RAW &&
		    spec->arguments[i].kind != ARGUMENT_RETVAL)
			site_skip_prologue(planner->target->debug, site);
}

void planner_add_site(const struct planner *planner, struct site site)
{
	planner_settle(planner, &site);
	struct plan_site *planned =
		planner_place(planner, &site, site.kind == SITE_ENTRY ? ROLE_ENTRY : ROLE_INSIDE,
			      site_place(&site));
	struct argument_job job = {
		planner->target, planner->options, planner->plan, { planned, &site }
	};
	if (planned->def)
		arguments_add(&job, planner->spec, planner->read);
	probe_plan_add(planner->plan, planned);
}

/* Completes a probe from the files of its target: functions, markers, variables and members. */
#include "cli/complete/probe.h"
#include "dwarf/index/index.h"
#include "dwarf/scope/globals.h"
#include "elf/demangle.h"
#include "probe/plan/marker.h"
#include "probe/resolve/marker_file.h"
#include "probe/resolve/resolve.h"
#include "probe/variables/access.h"
#include "probe/variables/expression.h"
#include "probe/variables/member_macros.h"

enum {
	SITES_MOST = 16
};

static void offer_functions(struct completion *state, const target *opened)
{
	for (size_t i = 0; i < symbol_table_count(opened->symbols); i++) {
		const struct symbol *symbol = symbol_table_get(opened->symbols, i);
		const char *name = symbol_name(opened->symbols, symbol);
		if ((symbol->kind != SYMBOL_FUNCTION && symbol->kind != SYMBOL_IFUNC) ||
		    symbol_is_preamble(opened->symbols, name))
			continue;
		bool scoped = g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
		g_autofree char *demangled = scoped ? demangle(name, DEMANGLE_NAME) : NULL;
		/* With DWARF, the source's name covers the clones. */
		bool is_clone = opened->debug && !target_is_program(opened) && strchr(name, '.');
		if (!is_clone && !symbol_is_fragment(opened->symbols, name))
			completion_offer(state, demangled ? demangled : name, NULL);
	}
	/* The index also has the functions that were only ever inlined. */
	const struct debug_index *index = opened->debug ? debug_info_index(opened->debug) : NULL;
	for (uint32_t i = 0; index && i < index_name_count(index); i++) {
		const char *name = index_name(index, i);
		if (!g_str_has_prefix(name, state->typed))
			continue;
		struct index_entries entries = index_entries_of(index, i);
		for (size_t k = 0; k < entries.count; k++) {
			if (entries.items[k].kind == ENTRY_BODY ||
			    entries.items[k].kind == ENTRY_INLINED) {
				completion_offer(state, name, NULL);
				break;
			}
		}
	}
}

/* @typed is past the %, or starts with sdt_. */
static void offer_marker(struct completion *state, const char *event)
{
	completion_offer(
		state, event + (g_str_has_prefix(state->typed, "sdt_") ? 0 : strlen("sdt_")), NULL);
}

static void offer_markers(struct completion *state, target *opened, const struct search *search)
{
	g_autoptr(GArray) notes = opened ? marker_notes(opened, NULL) : NULL;
	for (guint i = 0; notes && i < notes->len; i++) {
		g_autofree char *event =
			marker_event_name(&g_array_index(notes, struct sdt_note, i));
		offer_marker(state, event);
	}
	g_autoptr(GArray) cached = opened ? NULL : marker_list_cached(NULL, search);
	for (guint i = 0; cached && i < cached->len; i++)
		offer_marker(state, g_array_index(cached, struct cached_marker, i).event);
}

static void offer_members(struct completion *state, const visible *scope, const probe_spec *spec,
			  bool is_arrow)
{
	const term *owner = spec->arguments[spec->argument_count - 1].value;
	struct evaluator evaluator = { scope, owner && term_root(owner)->kind == TERM_RESULT };
	struct object object;
	g_auto(failure) why = { 0 };
	if (!owner || !term_evaluate(&evaluator, owner, &object, &why) ||
	    !access_record(&scope->walker, &object, is_arrow))
		return;
	g_autoptr(GArray) members = type_named_members(object.type);
	for (guint i = 0; i < members->len; i++)
		completion_offer(state, g_array_index(members, struct type_member, i).name, NULL);
	g_autoptr(GPtrArray) macros = member_macro_names(object.type);
	for (guint i = 0; i < macros->len; i++)
		completion_offer(state, macros->pdata[i], NULL);
}

static void offer_at_site(struct completion *state, target *opened, const struct site *site,
			  const probe_spec *spec, const char *step)
{
	g_auto(visible) scope = { 0 };
	visible_init(&scope, opened, site);
	if (step) {
		offer_members(state, &scope, spec, *step == '-');
		return;
	}
	g_autoptr(GPtrArray) locals =
		visible_names(&scope, spec->point.position == POSITION_RETURN);
	for (guint i = 0; i < locals->len; i++)
		completion_offer(state, locals->pdata[i], NULL);
	g_autoptr(GPtrArray) globals = *state->typed && !state->lines->len && site->function.unit
					       ? global_names(site)
					       : NULL;
	for (guint i = 0; globals && i < globals->len; i++)
		completion_offer(state, globals->pdata[i], NULL);
}

/* Of `f n=(i + job`, it keeps `f job`: the probe, and the operand that an arrow at @end follows. */
static char *cut_to_operand(const char *text, const char *end)
{
	const char *start = end, *argument = text;
	for (int depth = 0; start > text; start--) {
		char last = start[-1];
		depth += (strchr(")]", last) != NULL) - (strchr("([", last) != NULL);
		bool is_arrow = last == '>' && start - 1 > text && start[-2] == '-';
		if (depth < 0 ||
		    (!depth && !is_arrow && !g_ascii_isalnum(last) && !strchr("_$.:@\"([", last)))
			break;
		start -= is_arrow;
	}
	int depth = 0;
	for (const char *at = text; at < start; at++) {
		depth += (strchr("([", *at) != NULL) - (strchr(")]", *at) != NULL);
		argument = *at == ' ' && !depth ? at : argument;
	}
	return g_strdup_printf("%.*s %.*s", (int)(argument - text), text, (int)(end - start),
			       start);
}

static void offer_arguments(struct completion *state, target *opened)
{
	const char *text = state->typed;
	completion_skip(state, " ");
	const char *word = state->typed;
	completion_skip(state, "=>.*&");
	const char *step = NULL;
	if (state->typed > word && strchr(">.", state->typed[-1]))
		step = state->typed - (state->typed[-1] == '.' ? strlen(".") : strlen("->"));
	g_autofree char *before =
		step ? cut_to_operand(text, step) : g_strndup(text, (size_t)(word - text));
	g_autoptr(probe_spec) spec = probe_spec_parse(before, NULL);
	if (!spec || spec->point.kind == POINT_MARKER || (step && !spec->argument_count))
		return;
	if (*state->typed == '$') {
		completion_offer(state, "$params", NULL);
		completion_offer(
			state, spec->point.position == POSITION_RETURN ? "$retval" : "$vars", NULL);
		return;
	}
	g_autoptr(GArray) sites =
		resolve_point(opened, &spec->point, &(struct resolve_options){ 0 }, NULL);
	for (guint i = 0; sites && i < MIN(sites->len, SITES_MOST); i++)
		offer_at_site(state, opened, &g_array_index(sites, struct site, i), spec, step);
}

void complete_probe(struct completion *state)
{
	const char *program = completion_option(state, "exec");
	const char *module = completion_option(state, "module");
	const char *process = completion_option(state, "target-ns");
	const struct search search = {
		.vmlinux = completion_option(state, "vmlinux"),
		.symfs = completion_option(state, "symfs"),
		.target_pid = process ? (pid_t)g_ascii_strtoull(process, NULL, 10) : 0,
		.local_only = true
	};
	if (*state->typed == '@' || *state->typed == '/') {
		state->kind = COMPLETION_FILES;
		return;
	}
	bool has_arguments = strchr(state->typed, ' ');
	if (!has_arguments)
		completion_skip(state, "=");
	bool is_marker =
		!has_arguments && (*state->typed == '%' || g_str_has_prefix(state->typed, "sdt_"));
	enum image_kind kind = program ? IMAGE_PROGRAM : module ? IMAGE_MODULE : IMAGE_KERNEL;
	g_autoptr(target) opened =
		program || !is_marker ? target_open(kind, program ? program : module, &search, NULL)
				      : NULL;

	state->kind = COMPLETION_PARTIAL;
	if (is_marker) {
		state->typed += *state->typed == '%';
		offer_markers(state, opened, &search);
	} else if (opened && has_arguments) {
		offer_arguments(state, opened);
	} else if (strchr(state->typed, '%')) {
		completion_skip(state, "%");
		completion_offer(state, "return", NULL);
	} else if (opened) {
		offer_functions(state, opened);
	}
}

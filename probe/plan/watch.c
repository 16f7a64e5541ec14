#include "probe/plan/watch.h"

#include <inttypes.h>

#include "base/error.h"
#include "elf/got.h"
#include "probe/plan/fetch_text.h"
#include "probe/resolve/missing_debug.h"
#include "probe/resolve/resolve.h"
#include "probe/values/single.h"
#include "probe/values/whole.h"
#include "probe/variables/expression.h"

/* Stands for the function where none is given. */
#define NO_FUNCTION "kp__anywhere"

struct watch_job {
	target *opened;
	const probe_spec *spec;
	struct site site;
	struct object object;
	uint64_t first_bit, bits; /* Of the object, from the start of the watched bytes. */
};

probe_spec *watch_spec_parse(const char *text, GError **error)
{
	g_autofree char *anywhere = g_strconcat(NO_FUNCTION " ", text, NULL);
	g_autoptr(probe_spec) spec = probe_spec_parse(anywhere, NULL);
	if (!spec || spec->argument_count != 1) {
		probe_spec_free(spec);
		spec = probe_spec_parse(text, NULL);
	}
	if (!spec || spec->argument_count != 1 || spec->arguments[0].kind != ARGUMENT_VARIABLE ||
	    spec->point.kind != POINT_FUNCTION || spec->point.pattern || spec->event ||
	    spec->point.position == POSITION_RETURN) {
		error_set(error, ERROR_USAGE, "--watch takes one variable, not '%s'", text);
		error_hint(error,
			   "For example: --watch total, --watch 'stats.sent', or for a static "
			   "in a function, --watch 'next_id counter'");
		return NULL;
	}
	const struct probe_argument *variable = spec->arguments;
	spec->event =
		variable->name ? g_strdup(variable->name) : probe_argument_format_value(variable);
	return g_steal_pointer(&spec);
}

static bool refuse(const struct watch_job *job, const char *reason, const char *hint,
		   GError **error)
{
	g_autofree char *typed = probe_argument_format_value(job->spec->arguments);
	error_set(error, ERROR_REFUSED, "cannot watch '%s': it %s", typed, reason);
	g_auto(GStrv) lines = g_strsplit(hint ? hint : "", "\n", 0);
	for (char **line = lines; *line; line++)
		error_hint(error, "%s", g_strstrip(*line));
	return false;
}

static bool find_object(struct watch_job *job, GError **error)
{
	const probe_point *point = &job->spec->point;
	bool has_function = !g_str_equal(point->function, NO_FUNCTION);
	if (has_function) {
		g_autoptr(GArray) sites =
			resolve_point(job->opened, point, &(struct resolve_options){ 0 }, error);
		if (!sites)
			return false;
		job->site = g_array_index(sites, struct site, 0);
	}
	g_auto(visible) scope = { 0 };
	g_auto(failure) why = { 0 };
	visible_init(&scope, job->opened, &job->site);
	if (term_evaluate(&(struct evaluator){ &scope }, job->spec->arguments->value, &job->object,
			  &why))
		return true;
	if (!has_function && why.code == FAILURE_NO_DEBUG_INFO) {
		g_autofree char *where = target_describe(job->opened);
		error_set(error, ERROR_NOT_FOUND, "%s has no global variable '%s'", where,
			  job->spec->arguments->base);
		if (job->opened->image->kind == IMAGE_KERNEL)
			error_hint(error, "For a program's or a module's, put -x or -m first.");
		return error_hint(error, "For a static in a function, write: --watch 'FUNCTION %s'",
				  job->spec->arguments->base);
	}
	if (why.code == FAILURE_AMBIGUOUS && !has_function)
		failure_add_hint(&why, "To choose one, name a function that sees it: "
				       "--watch 'FUNCTION VARIABLE'");
	return refuse(job, why.reason, why.hint, error);
}

/* A library reaches its own exported variables through its GOT. Returns the address without it. */
static const expr *skip_slot(const struct watch_job *job, const expr *address)
{
	const expr *base;
	uint64_t offset = expr_split_offset(address, &base);
	if (!target_is_program(job->opened) || !base || base->op != EXPR_LOAD ||
	    base->operands[0]->op != EXPR_LINK_ADDRESS)
		return address;
	elf_file *code = job->opened->image->code;
	uint64_t slot = base->operands[0]->number;
	const struct elf_section *section = elf_file_section_at(code, slot);
	if (!section || !g_str_has_prefix(section->name, ".got"))
		return address;
	g_autoptr(got) table = got_read(code);
	const char *name = got_slot_at(table, slot).name;
	const struct symbol *own = name ? symbol_table_find(job->opened->symbols, name) : NULL;
	return own ? expr_leaf(EXPR_LINK_ADDRESS, own->address + offset) : expr_symbol("");
}

static bool find_address(struct watch_job *job, uint64_t *address, GError **error)
{
	struct type_info info;
	type_resolve_defined(job->object.type, &info);
	job->bits = job->object.bit_size ? job->object.bit_size : info.size * CHAR_BIT;
	if (!job->bits || job->object.length)
		return refuse(job, "has no size that is known", "Name a member or an element.",
			      error);
	struct piece piece = object_piece(&job->object, job->bits);
	g_auto(failure) why = { 0 };
	if (piece.kind == PIECE_ABSENT && piece.absence != ABSENCE_ELSEWHERE) {
		failure_set_absence(&why, piece.absence, job->opened->arch);
		return refuse(job, why.reason, NULL, error);
	}
	const expr *at = piece.kind == PIECE_MEMORY ? skip_slot(job, piece.value) : NULL;
	if (piece.kind == PIECE_ABSENT || (at && expr_has(at, EXPR_SYMBOL)))
		return refuse(job, "is defined in another file",
			      "Name that one with -x or -m; for the kernel's, give neither.",
			      error);
	if (!at)
		return refuse(job, "is not in memory", NULL, error);
	if (expr_has(at, EXPR_THREAD_LOCAL) || expr_has(at, EXPR_PER_CPU))
		return refuse(job, "has a copy for each thread or CPU", NULL, error);
	const expr *base;
	*address = expr_split_offset(at, &base);
	if (!base || base->op != EXPR_LINK_ADDRESS)
		return refuse(job, "has no fixed address",
			      "Name a global or a static, or a member or element of one, with no "
			      "pointer on the way.",
			      error);
	*address += base->number + piece.bit_skip / CHAR_BIT;
	job->first_bit = piece.bit_skip % CHAR_BIT;
	if (!fetch_check_data(&(struct fetch_place){ job->opened, job->opened->arch }, *address,
			      &why))
		return refuse(job, why.reason, NULL, error);
	const image *found = job->opened->image;
	return elf_file_section_at(found->debug, *address)->flags & SHF_WRITE ||
	       refuse(job, "is in read-only memory, so nothing writes it", NULL, error);
}

static bool cover(struct watch_job *job, uint64_t address, struct watched_memory *memory,
		  GError **error)
{
	if (job->bits > (uint64_t)MAX_WATCH_BYTES * CHAR_BIT) {
		g_autofree char *reason =
			g_strdup_printf("has %" PRIu64 " bytes, and a breakpoint covers at most %d",
					job->bits / CHAR_BIT, MAX_WATCH_BYTES);
		return refuse(job, reason,
			      "Name a member or an element. --watch can be given four times.",
			      error);
	}
	uint64_t last = address + (job->first_bit + job->bits - 1) / CHAR_BIT;
	unsigned length = 1;
	while (length <= MAX_WATCH_BYTES && address / length != last / length)
		length *= 2;
	if (length > MAX_WATCH_BYTES)
		return refuse(job, "lies across two aligned words, and a breakpoint covers one",
			      NULL, error);
	job->first_bit += address % length * CHAR_BIT;
	*memory = (struct watched_memory){
		.length = length,
		.own_bits = extend_bits(UINT64_MAX, (unsigned)job->bits, false) << job->first_bit,
		.address = address - address % length,
	};
	return true;
}

static bool anchor(const struct watch_job *job, struct watched_memory *memory, GError **error)
{
	target *opened = job->opened;
	if (target_is_program(opened)) {
		const struct symbol *own = symbol_table_at(opened->symbols, memory->address);
		if (own && own->binding != SYMBOL_LOCAL) {
			memory->exported = symbol_name(opened->symbols, own);
			memory->exported_offset = memory->address - own->address;
		}
		return true;
	}
	uint64_t offset;
	const char *symbol = target_data_anchor(opened, memory->address, false, &offset);
	memory->in_kernel = symbol ? expr_offset(expr_symbol(symbol), offset) : NULL;
	return symbol || refuse(job, "has no symbol with a unique name near it", NULL, error);
}

static GArray *find_parts(const struct watch_job *job, const struct plan_options *options,
			  enum watch_moment moment)
{
	static const char *const names[] = { "old", "new", "later" };
	struct object copy = job->object;
	location_set(&copy.location,
		     piece_of(PIECE_MEMORY, expr_constant(watch_moment_address(moment))));
	copy.bit_offset = job->first_bit;
	struct whole_request wanted = {
		.name = names[moment],
		.expression = names[moment],
		.how = { .cast = job->spec->arguments->type,
			 .is_typed = true,
			 .computes = true,
			 .is_general = true,
			 .keeps_pointers = true },
		.limits = options->limits,
		.room = MAX_VALUE_PARTS / 2,
	};
	struct value_limits used;
	return whole_find_parts(&(struct walker){ job->opened, &job->site }, &copy, &wanted, &used);
}

static bool add_fields(const struct watch_job *job, const struct plan_options *options,
		       struct plan_site *site, GError **error)
{
	for (unsigned moment = 0; moment < WATCH_MOMENTS; moment++) {
		g_autoptr(GArray) parts = find_parts(job, options, moment);
		for (guint i = 0; i < parts->len; i++) {
			struct part *part = &g_array_index(parts, struct part, i);
			if (parts->len == 1 && part->why.code)
				return refuse(job, part->why.reason, part->why.hint, error);
			part->made.argument = moment;
			g_array_append_val(site->fields, part->made);
			part->made = (struct plan_field){ 0 };
		}
	}
	return true;
}

static bool check_request(const struct watch_job *job, GError **error)
{
	const struct probe_argument *variable = job->spec->arguments;
	const struct fetch_type *cast = &variable->type;
	/* On arm64 the trap comes before the write, and perf does not step over it for BPF. */
	if (job->opened->arch != &arch_x86_64 || arch_of_host() != &arch_x86_64)
		return error_set(error, ERROR_UNSUPPORTED, "--watch works only on x86-64 code");
	if (variable->reading || variable->user || cast->count || fetch_type_is_string(cast))
		return refuse(job, "can only be cast to a number, as with :x32", NULL, error);
	return resolve_need_debug(job->opened, "a variable", error);
}

probe_plan *watch_plan_new(target *opened, const probe_spec *spec,
			   const struct plan_options *options, struct watched_memory *memory,
			   GError **error)
{
	struct watch_job job = { opened, spec };
	uint64_t address = 0;
	if (!check_request(&job, error) || !find_object(&job, error) ||
	    !find_address(&job, &address, error) || !cover(&job, address, memory, error) ||
	    !anchor(&job, memory, error))
		return NULL;
	probe_def *def = probe_def_new(target_is_program(opened) ? PROBE_USER : PROBE_KERNEL);
	def->group = g_strdup("watch");
	def->event = g_strdup("write");
	def->place.module = g_strdup(opened->image->module);
	g_autoptr(probe_plan) plan = probe_plan_new_empty();
	probe_plan_add(plan, plan_site_new(def, ROLE_INSIDE, 0));
	if (watched_memory_has_neighbours(memory))
		probe_plan_note(plan,
				"%s shares its bytes with something else, so only the writes that "
				"change it are shown.",
				spec->event);
	return add_fields(&job, options, plan->sites->pdata[0], error) ? g_steal_pointer(&plan)
								       : NULL;
}

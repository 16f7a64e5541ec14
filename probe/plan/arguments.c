#include "probe/plan/arguments.h"

#include "dwarf/read/die_type.h"
#include "probe/plan/backend.h"
#include "probe/plan/numbered.h"
#include "probe/plan/receive.h"
#include "probe/resolve/resolve.h"
#include "probe/variables/expression.h"
#include "probe/variables/go_results.h"

enum {
	/* How many values the whole values of one site may have between them... */
	GENERAL_ROOM = 400,
	NARROW_ROOM = 24,
	/* ...and each at least, and at most if it was not named. */
	MIN_ROOM = 4,
	UNNAMED_ROOM = 96,
};

struct adder {
	struct argument_job *job;
	const probe_spec *spec;
	const visible *scope;
	visible entry_scope;
	GPtrArray *names;
	GPtrArray *done;
	unsigned position; /* Of the argument in hand. */
};

/* Whether @text is new, and so still to be done. */
static bool mark_done(struct adder *adder, const char *text)
{
	bool is_new = !g_ptr_array_find_with_equal_func(adder->done, text, g_str_equal, NULL);
	if (is_new)
		g_ptr_array_add(adder->done, g_strdup(text));
	return is_new;
}

static unsigned total_room(const struct adder *adder)
{
	const struct backend *chosen = adder->job->options->backend;
	return chosen && chosen->is_general && !adder->job->is_trial ? GENERAL_ROOM : NARROW_ROOM;
}

/* It does not depend on what the site can read, so that the sites of a probe agree on each shape.
 */
static unsigned room_of_named(const struct adder *adder)
{
	unsigned count = adder->spec->argument_count;
	return CLAMP(total_room(adder) / MIN(count, (count + 3) / 2), MIN_ROOM, MAX_VALUE_PARTS);
}

static struct request request_of(struct adder *adder, const char *expression, const char *name)
{
	const struct probe_argument *argument = &adder->spec->arguments[adder->position];
	return (struct request){ adder->job,
				 adder->names,
				 argument,
				 adder->position,
				 expression,
				 name,
				 argument->kind == ARGUMENT_RETVAL,
				 true,
				 room_of_named(adder) };
}

static unsigned add_at(const struct receiver *receiver, struct evaluator evaluator,
		       const struct request *request, const term *tree, failure *why)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct object object;
	evaluator.is_named = request->is_named;
	evaluator.notes = notes;
	if (!term_evaluate(&evaluator, tree, &object, why))
		return 0;
	for (guint i = 0; i < notes->len; i++)
		probe_plan_note(request->job->plan, "%s", (const char *)notes->pdata[i]);
	return receive_object(receiver, request, &object, why);
}

static bool mixes_moments(const term *tree)
{
	for (int i = 0; i < MAX_TERM_OPERANDS && tree->operands[i]; i++)
		if (mixes_moments(tree->operands[i]))
			return true;
	return tree->kind == TERM_AT_ENTRY;
}

static unsigned add_at_main(const struct adder *adder, const struct request *request,
			    const term *tree, failure *why)
{
	const struct argument_job *job = adder->job;
	unsigned count = add_at(&job->main, (struct evaluator){ adder->scope, job->is_return },
				request, tree, why);
	if (!count && why->code == FAILURE_ENTRY_VALUE && (job->is_return || mixes_moments(tree))) {
		const struct backend *chosen = job->options->backend;
		g_free(why->reason);
		why->reason = g_strdup(
			chosen && chosen->has_entry_values
				? "needs a value from the function's entry, which cannot be probed apart from it"
				: "needs a value from the function's entry, which only BPF can keep");
	}
	return count;
}

/* At a return, what names only parameters is read whole at the entry. */
static unsigned add_term(struct adder *adder, const struct request *request, const term *tree,
			 failure *why)
{
	const struct argument_job *job = adder->job;
	struct evaluator at_entry = { adder->scope };
	if (!job->is_return)
		return add_at_main(adder, request, tree, why);
	bool is_asked = tree->kind == TERM_AT_ENTRY;
	tree = is_asked ? tree->operands[0] : tree;
	if (!is_asked && term_needs(&at_entry, tree) != NEEDS_ENTRY)
		return add_at_main(adder, request, tree, why);
	unsigned count = job->saved.planned && !is_asked
				 ? add_at(&job->saved, at_entry, request, tree, why)
				 : 0;
	if (count || (why->code && why->code != FAILURE_NOT_SAVED))
		return count;
	failure_clear(why);
	return add_at(&job->entry, (struct evaluator){ &adder->entry_scope }, request, tree, why);
}

static bool add_raw(struct adder *adder, const struct request *request, const char *text,
		    failure *why)
{
	struct fetch_type type = request->argument->type;
	if (fetch_type_lacks_size(&type))
		type.bits = adder->job->target->arch->address_size * 8;
	const struct argument_job *job = adder->job;
	g_autoptr(GString) spelled = g_string_new(text);
	/* Only the kernel's own return probes know $retval. */
	if (job->is_return && job->main.moment != MOMENT_RETURN) {
		const struct arch *arch = job->target->arch;
		g_autofree char *result =
			g_strconcat("%", arch_register_name(arch, arch->result_registers[0]), NULL);
		g_string_replace(spelled, "$retval", result, 0);
	}
	bool is_numbered = strstr(text, "$arg"), is_program = target_is_program(job->target);
	bool is_early = job->is_return && !request->is_result && !strstr(text, "$retval") &&
			(job->options->raw_at_entry ||
			 (is_numbered && (job->options->backend || is_program)));
	const struct receiver *receiver = is_early ? &job->entry : &job->main;
	if (is_numbered && is_program &&
	    !numbered_argument_spell(job->target, receiver->planned, &type, spelled, why))
		return false;
	return receive_fetch(receiver, request, spelled->str, type, why);
}

static bool add_untyped_result(struct adder *adder, const struct request *request, failure *why)
{
	if (request->argument->value->operands[0] || request->argument->reading)
		return visible_check_known(adder->scope, why) &&
		       visible_refuse_assembly(adder->scope, why);
	if (request->argument->is_implied)
		return failure_set(why, FAILURE_TYPE, "has no known type, and so may not exist");
	const struct fetch_type *type = &request->argument->type;
	return add_raw(adder, request,
		       type->count || fetch_type_is_string(type) ? "+0($retval)" : "$retval", why);
}

static unsigned add_result(struct adder *adder, const struct request *request, failure *why)
{
	struct object object;
	if (site_is_inlined(adder->job->main.site))
		return failure_set(why, FAILURE_INLINED, "has no known place in an inlined call");
	if (!go_check_result(adder->scope, why))
		return 0;
	if (term_is_access(request->argument->value) &&
	    (!visible_result(adder->scope, &object) || site_is_assembly(adder->job->main.site)))
		return add_untyped_result(adder, request, why);
	return add_term(adder, request, request->argument->value, why);
}

/* In a temporary probe, a plain $retval stands for all the results of a Go function. */
static unsigned add_further_results(struct adder *adder, const struct probe_argument *argument)
{
	const struct backend *chosen = adder->job->options->backend;
	if (!chosen || !chosen->computes || argument->name || argument->type.kind ||
	    argument->reading || !argument->value || argument->value->kind != TERM_RESULT ||
	    argument->value->number)
		return 0;
	unsigned count = 0;
	struct object object;
	for (term result = { TERM_RESULT, .number = 1 };

	     go_find_numbered_result(adder->scope, (unsigned)result.number, &object);
	     result.number++) {
		g_autofree char *expression = term_format(&result);
		g_autofree char *name =
			g_strconcat(RESULT_NAME, expression + strlen("$retval"), NULL);
		if (!mark_done(adder, expression))
			continue;
		struct request request =
			request_of(adder, expression, receive_take_name(adder->names, name, name));
		request.room = MIN(request.room, UNNAMED_ROOM);
		g_auto(failure) why = { 0 };
		if (add_term(adder, &request, &result, &why))
			count++;
		else
			receive_omit(adder->job, expression, &why);
	}
	return count;
}

/* The variables that are one number each leave their share to the others. */
static unsigned room_of_unnamed(const struct adder *adder, const GPtrArray *names)
{
	unsigned large = 0, room = total_room(adder);
	for (guint i = 0; i < names->len; i++) {
		const struct local *local = visible_local(adder->scope, names->pdata[i]);
		struct type_info info = { TYPE_STRUCT };
		if (local)
			type_resolve(die_type(&local->die), &info);
		large += info.kind > TYPE_POINTER ||
			 (info.kind == TYPE_POINTER &&
			  (info.name || adder->job->options->limits.follow));
	}
	room -= MIN(room, names->len - large);
	return CLAMP(room / MAX(large, 1), MIN_ROOM, UNNAMED_ROOM);
}

static unsigned add_all(struct adder *adder, const struct probe_argument *argument)
{
	g_auto(failure) why = { 0 };
	if (!visible_check_known(adder->scope, &why) ||
	    (site_is_assembly(adder->job->main.site) &&
	     !visible_refuse_assembly(adder->scope, &why))) {
		receive_omit(adder->job, argument->base, &why);
		return 0;
	}
	g_autoptr(GPtrArray) names = visible_names(
		adder->scope, argument->kind == ARGUMENT_PARAMS || adder->job->is_return);
	unsigned room = adder->job->options->backend ? room_of_unnamed(adder, names) : 0;
	for (guint i = 0; i < names->len; i++) {
		char *name = names->pdata[i];
		if (!mark_done(adder, name))
			continue;
		struct request request =
			request_of(adder, name, receive_take_name(adder->names, name, name));
		request.is_named = false;
		request.room = room;
		if (!add_term(adder, &request, &(term){ TERM_NAME, name }, &why))
			receive_omit(adder->job, name, &why);
	}
	return 1;
}

/* NULL if it computes something, so that no one name fits. */
static const term *find_namesake(const term *tree)
{
	for (; tree->kind != TERM_ARROW && tree->kind != TERM_DOT; tree = tree->operands[0]) {
		if (tree->kind == TERM_NAME || tree->kind == TERM_RESULT)
			break;
		if (!tree->operands[0] || tree->kind == TERM_BINARY || tree->kind == TERM_CHOICE ||
		    tree->kind == TERM_SIZEOF ||
		    (tree->kind == TERM_UNARY && !strchr("*&", *tree->text)))
			return NULL;
	}
	return tree;
}

/* As perf has it: the last member, or else the variable and its cast. */
static char *name_term(const struct adder *adder, const struct probe_argument *argument,
		       const char *expression)
{
	const term *named = find_namesake(argument->value);
	bool is_plain = adder->job->options->backend != NULL;
	const term *outer = argument->value->kind == TERM_UNARY ? argument->value->operands[0]
								: argument->value;
	if (!named && outer->kind == TERM_CAST && outer->stars)
		return g_strdup(strrchr(outer->type, ' ') ? strrchr(outer->type, ' ') + 1
							  : outer->type);
	if (!named)
		return g_strdup(expression);
	if (named->kind == TERM_RESULT)
		return is_plain ? g_strdup_printf(RESULT_NAME "%.0u", (unsigned)named->number)
				: g_strdup_printf("arg%u", adder->position + 1);
	if (argument->value->kind == TERM_AT_ENTRY)
		return g_strconcat(named->text, "_entry", NULL);
	g_autofree char *cast = argument->value->operands[0] || is_plain
					? NULL
					: fetch_type_format(&argument->type);
	return g_strconcat(named->text, cast ? "_" : "", cast, NULL);
}

static const char *default_name(struct adder *adder, const struct probe_argument *argument,
				const char *expression)
{
	if (argument->value) {
		g_autofree char *name = name_term(adder, argument, expression);
		const term *named = find_namesake(argument->value);
		return receive_take_name(adder->names, name,
					 named && named->kind == TERM_RESULT ? name : expression);
	}
	if (!adder->job->options->backend)
		return NULL;
	g_autofree char *name = g_str_equal(argument->base, "$comm")
					? g_strdup(NAME_COMM)
					: g_strdup_printf("arg%u", adder->position + 1);
	return receive_take_name(adder->names, name, name);
}

static unsigned add_named(struct adder *adder, const struct probe_argument *argument)
{
	g_autofree char *expression = probe_argument_format_value(argument);
	g_autofree char *whole = probe_argument_format(argument);
	if (!mark_done(adder, whole) && argument->kind != ARGUMENT_RAW)
		return 1;
	struct request request = request_of(
		adder, expression,
		argument->name ? argument->name : default_name(adder, argument, expression));
	g_auto(failure) why = { 0 };
	unsigned count;
	if (argument->kind == ARGUMENT_RAW)
		count = add_raw(adder, &request, argument->base, &why);
	else if (argument->kind == ARGUMENT_RETVAL)
		count = add_result(adder, &request, &why);
	else
		count = add_term(adder, &request, argument->value, &why);
	if (why.code == FAILURE_PER_CPU && !why.hint && argument->value &&
	    !target_is_program(adder->job->target))
		failure_hint(
			&why,
			"Put this_cpu() around the variable or the pointer, for the copy of the CPU that has the hit.");
	if (!count)
		receive_omit(adder->job, expression, &why);
	return count +
	       (argument->kind == ARGUMENT_RETVAL ? add_further_results(adder, argument) : 0);
}

static bool stands_for_many(const struct probe_argument *argument)
{
	return argument->kind == ARGUMENT_PARAMS || argument->kind == ARGUMENT_VARS;
}

void arguments_add(struct argument_job *job, const probe_spec *spec, unsigned *read)
{
	if (!spec->argument_count)
		return;
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) done = g_ptr_array_new_with_free_func(g_free);
	struct adder adder = { job, spec, .names = names, done };
	g_auto(visible) own = { 0 };
	if (!job->scope)
		visible_init(&own, job->target, job->main.site);
	adder.scope = job->scope ? job->scope : &own;
	if (job->entry.planned)
		visible_init(&adder.entry_scope, job->target, job->entry.site);
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].name)
			g_ptr_array_add(names, g_strdup(spec->arguments[i].name));
	for (unsigned i = 0; i < spec->argument_count; i++) {
		const struct probe_argument *argument = &spec->arguments[i];
		adder.position = i;
		read[i] += stands_for_many(argument) ? add_all(&adder, argument)
						     : add_named(&adder, argument);
	}
	visible_clear(&adder.entry_scope);
}

#include "probe/plan/arguments.h"

#include "base/error.h"
#include "dwarf/location/result_use.h"
#include "probe/plan/definition.h"
#include "probe/plan/fetch_text.h"
#include "probe/plan/raw_field.h"
#include "probe/plan/variable_field.h"
#include "probe/variables/go_results.h"
#include "probe/variables/leaves.h"
#include "probe/variables/visible.h"
#include "tracefs/check.h"
#include "tracefs/name.h"

struct adder {
	struct argument_job *job;
	const probe_spec *spec;
	visible scope;
	visible entry_scope;
	GPtrArray
		*names; /* Taken, also by what was left out, so that all sites name things alike. */
	GPtrArray *done;
	unsigned position; /* Of the argument in hand. */
};

/* One value that was asked for, or that a struct or $vars stands for. */
struct request {
	const struct probe_argument *argument;
	const char *expression;
	const char *name;
	bool is_result;
	bool is_named; /* Not from $params or $vars. */
};

static bool has_text(GPtrArray *texts, const char *text)
{
	return g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL);
}

static const char *take_name(struct adder *adder, const char *wanted, const char *longer)
{
	char *name = name_make(NAME_ARGUMENT, wanted, NULL);
	for (unsigned number = 0; has_text(adder->names, name); number++) {
		g_autofree char *suffix = number ? g_strdup_printf("_%u", number) : NULL;
		g_free(name);
		name = name_make(NAME_ARGUMENT, longer, suffix);
	}
	g_ptr_array_add(adder->names, name);
	return name;
}

static void omit(struct adder *adder, const char *expression, failure *why)
{
	struct omission *omission =
		plan_site_omit(adder->job->main.planned, expression, why->code, why->reason);
	omission->hint = g_steal_pointer(&why->hint);
	omission->is_traceable = why->is_traceable;
	omission->formula = why->formula;
	why->formula = (struct formula){ 0 };
	failure_clear(why);
}

struct stack_shift {
	unsigned stack_pointer, bytes;
};

static const expr *shift_stack(const expr *node, void *data)
{
	const struct stack_shift *shift = data;
	return node->op == EXPR_REGISTER && node->number == shift->stack_pointer
		       ? expr_offset(node, -(uint64_t)shift->bytes)
		       : node;
}

/* At a call, the stack pointer is still @bytes above where the entry has it. */
static void see_from_call(const struct arch *arch, unsigned bytes, struct location *location)
{
	struct stack_shift shift = { arch->stack_pointer, bytes };
	for (unsigned i = 0; bytes && i < location->count; i++)
		location->pieces[i].value =
			expr_rewrite(location->pieces[i].value, shift_stack, &shift);
}

static struct fetch_place place_of(const struct adder *adder, const struct receiver *receiver)
{
	return (struct fetch_place){ .target = adder->job->target,
				     .arch = adder->job->target->arch,
				     .address = receiver->planned->address,
				     .moment = receiver->moment,
				     .changes = receiver->site->changes };
}

static bool offer(const struct adder *adder, const struct receiver *receiver,
		  struct fetch_place place, const struct request *request, struct plan_field *made,
		  failure *why)
{
	const struct backend *chosen = adder->job->options->backend;
	made->field.name = g_strdup(request->name);
	made->field.expression = g_strdup(request->expression);
	made->field.is_implied = request->argument->is_implied;
	made->is_result = request->is_result;
	made->is_member |= request->argument->step_count > 0;
	made->argument = adder->position;
	struct field_job job = { &place, receiver->planned, adder->job->plan };
	return backend_add_field(chosen ? chosen : &definition_backend, &job, made, why);
}

static void hint_trace(failure *why)
{
	why->is_traceable = true;
	failure_hint(why, "%s%skp trace can show it.", why->hint ? why->hint : "",
		     why->hint ? "\n" : "");
}

static void add_formula(struct fetch_place place, const struct plan_field *typed, failure *why)
{
	struct formula formula = definition_find_formula(place, typed);
	if (formula.fetch && why->code == FAILURE_COMPUTED) {
		g_autofree char *text = formula_format(&formula);
		failure_set(why, FAILURE_COMPUTED, "is computed as %s, which a probe cannot do",
			    text);
	}
	why->formula = formula;
}

/* For what a definition cannot do, but kp trace may. */
static void point_to_trace(const struct adder *adder, const struct receiver *receiver,
			   const struct object *object, struct field_request how, failure *why)
{
	enum failure_code code = why->code;
	bool is_arithmetic =
		code == FAILURE_COMPUTED || code == FAILURE_FLOAT || code == FAILURE_ENTRY_VALUE;
	if (!is_arithmetic && code != FAILURE_SPLIT && code != FAILURE_TYPE &&
	    code != FAILURE_LIMIT && code != FAILURE_POINTER_WIDTH)
		return;
	struct walker walker = { adder->job->target, receiver->site };
	g_auto(owned_plan_field) typed = { 0 };
	g_auto(failure) other = { 0 };
	const char *caveat;
	how.is_typed = how.joins_pieces = true;
	if (!field_of_object(&walker, object, &how, &typed, &caveat, &other))
		return;
	struct fetch_place place = place_of(adder, receiver);
	if (is_arithmetic && !how.cast.kind && typed.field.type.kind != VALUE_TEXT)
		add_formula(place, &typed, why);
	if (backend_could_compute(&(struct field_job){ &place, receiver->planned }, &typed))
		hint_trace(why);
}

static bool add_value(struct adder *adder, const struct receiver *receiver,
		      const struct request *request, const struct object *object, failure *why)
{
	struct argument_job *job = adder->job;
	const struct backend *chosen = job->options->backend;
	struct walker walker = { job->target, receiver->site };
	struct field_request how = { .cast = request->argument->type,
				     .user = request->argument->user,
				     .is_typed = chosen != NULL,
				     .joins_pieces = chosen && chosen->computes };
	struct object seen = *object;
	if (receiver->planned->role != ROLE_RETURN_INSTRUCTION)
		see_from_call(job->target->arch, receiver->planned->stack_shift, &seen.location);
	g_auto(owned_plan_field) made = { 0 };
	const char *caveat = NULL;
	if (!field_of_object(&walker, &seen, &how, &made, &caveat, why) ||
	    !offer(adder, receiver, place_of(adder, receiver), request, &made, why)) {
		if (!chosen)
			point_to_trace(adder, receiver, &seen, how, why);
		return false;
	}
	if (caveat)
		probe_plan_note(job->plan, "'%s' %s.", request->expression, caveat);
	job->used_saved |= receiver == &job->saved;
	return true;
}

static unsigned add_leaves(struct adder *adder, const struct receiver *receiver,
			   const struct request *request, const struct object *object, failure *why)
{
	g_autoptr(GArray) leaves = type_leaves(object->type);
	bool is_large = leaves->len > OBJECT_LEAVES_MOST;
	if (!leaves->len)
		return failure_set(why, FAILURE_AGGREGATE, "holds nothing that a probe can record");
	if (is_large && !request->is_named)
		return failure_set(why, FAILURE_AGGREGATE,
				   "is too large to record whole; name its members");

	struct plan_site *planned = adder->job->main.planned;
	guint omissions = planned->omissions->len;
	unsigned count = 0;
	g_auto(failure) first = { 0 };
	for (guint i = 0;
	     i < MIN(leaves->len, OBJECT_LEAVES_MOST) && !(count && adder->job->is_trial); i++) {
		const struct leaf *leaf = &g_array_index(leaves, struct leaf, i);
		g_autofree char *expression = g_strconcat(request->expression, leaf->path, NULL);
		g_autofree char *name = g_strconcat(request->name, leaf->path, NULL);
		struct request part = *request;
		part.expression = expression;
		if (leaves->len > 1)
			part.name = take_name(adder, name, name);
		struct object inner = *object;
		inner.type = leaf->type;
		inner.bit_offset += leaf->bit_offset;
		inner.bit_size = leaf->bit_size;
		inner.declaration.unit = NULL;
		if (add_value(adder, receiver, &part, &inner, why)) {
			count++;
			continue;
		}
		if (!first.code)
			failure_set(&first, why->code, "%s", why->reason);
		first.is_traceable |= why->is_traceable;
		omit(adder, expression, why);
	}
	if (!count) {
		g_array_set_size(planned->omissions, omissions);
		failure_set(why, first.code, "%s", first.reason);
		if (first.is_traceable)
			hint_trace(why);
		return 0;
	}
	if (is_large)
		probe_plan_note(
			adder->job->plan,
			"'%s' is recorded up to its 16th member. Name the others that you need.",
			request->expression);
	return count;
}

/* Follows the argument's steps from @object, and records what they lead to. */
static unsigned add_object(struct adder *adder, const struct receiver *receiver,
			   const struct request *request, struct object *object, failure *why)
{
	const struct probe_argument *argument = request->argument;
	struct walker walker = { adder->job->target, receiver->site };
	for (unsigned i = 0; i < argument->step_count; i++) {
		g_autofree char *path = probe_argument_format_access(argument, i);
		if (!object_step(&walker, object, &argument->steps[i], path, why))
			return 0;
	}
	if (!argument->type.kind && type_is_compound(object->type))
		return add_leaves(adder, receiver, request, object, why);
	return add_value(adder, receiver, request, object, why);
}

static unsigned add_variable(struct adder *adder, const struct request *request, const char *name,
			     failure *why)
{
	struct argument_job *job = adder->job;
	struct object object;
	if (!visible_find(&adder->scope, name, &object, why))
		return 0;
	if (job->main.site->lacks_values)
		return failure_set(why, FAILURE_MOVED,
				   "is unknown: the line has no code of its own there");
	const struct local *local = visible_local(&adder->scope, name);
	if (object.is_local && local && local->is_later && request->is_named && !job->is_return &&
	    object.location.pieces[0].kind == PIECE_MEMORY &&
	    piece_form(object.location.pieces).base == LINEAR_REGISTER)
		probe_plan_note(
			job->plan,
			"'%s' is declared further down, at line %u, so it has no value yet.", name,
			local->line);
	if (object.is_local && local && local->is_later && !job->is_return &&
	    object.location.count == 1 &&
	    object.location.pieces[0].absence == ABSENCE_OPTIMIZED_OUT)
		return failure_set(why, FAILURE_NOT_DECLARED,
				   "has no value yet: it is declared further down");
	bool is_static = object.location.pieces[0].kind == PIECE_MEMORY &&
			 piece_form(object.location.pieces).base >= LINEAR_ADDRESS;
	if (!job->is_return || !object.is_local || is_static ||
	    go_find_result(&adder->scope, local, &object))
		return add_object(adder, &job->main, request, &object, why);
	if (local && !local->is_parameter) {
		failure_set(why, FAILURE_OUT_OF_SCOPE_AT_RETURN,
			    "is a local variable, and is gone when the function returns");
		return failure_hint(why, "Probe the line of the return statement instead.");
	}
	unsigned count =
		job->saved.planned ? add_object(adder, &job->saved, request, &object, why) : 0;
	if (count || (why->code && why->code != FAILURE_NOT_SAVED))
		return count;
	failure_clear(why);
	return visible_find(&adder->entry_scope, name, &object, why)
		       ? add_object(adder, &job->entry, request, &object, why)
		       : 0;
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
	bool is_early =
		job->is_return && !request->is_result && !strstr(text, "$retval") &&
		(job->options->raw_at_entry || (job->options->backend && strstr(text, "$arg")));
	const struct receiver *receiver = is_early ? &job->entry : &job->main;
	struct fetch_place place = place_of(adder, receiver);
	place.changes = (struct changes){ 0 };
	g_auto(owned_plan_field) made = { 0 };
	field_of_fetch(&place, receiver->planned->def, spelled->str, type, &made);
	return offer(adder, receiver, place, request, &made, why);
}

static bool add_untyped_result(struct adder *adder, const struct request *request, failure *why)
{
	if (request->argument->step_count)
		return visible_check_known(&adder->scope, why);
	if (request->argument->is_implied)
		return failure_set(why, FAILURE_TYPE, "has no known type, and so may not exist");
	const struct fetch_type *type = &request->argument->type;
	return add_raw(adder, request,
		       type->count || fetch_type_is_string(type) ? "+0($retval)" : "$retval", why);
}

static unsigned add_result(struct adder *adder, const struct request *request, failure *why)
{
	struct argument_job *job = adder->job;
	struct object object;
	struct type_info info;
	if (!go_check_result(&adder->scope, why))
		return 0;
	if (!visible_result(&adder->scope, &object))
		return add_untyped_result(adder, request, why);
	type_resolve(object.type, &info);
	if (site_is_assembly(job->main.site))
		return add_untyped_result(adder, request, why);
	if (info.kind == TYPE_VOID)
		return failure_set(why, FAILURE_VOID, "does not exist: the function returns void");
	const struct die *function = &job->main.site->function;
	enum result_fate fate = function->unit && object.location.pieces[0].kind == PIECE_VALUE
					? result_fate_of(job->target->debug, function)
					: RESULT_KEPT;
	if (fate == RESULT_DROPPED) {
		failure_set(why, FAILURE_UNUSED_RESULT,
			    "may be optimized out: no caller uses the result");
		return failure_hint(why, "Probe the line of the return statement instead.");
	}
	if (fate == RESULT_IN_DOUBT)
		probe_plan_note(job->plan,
				"If no caller uses the result of %s, it may not be computed.",
				job->main.planned->symbol);
	return add_object(adder, &job->main, request, &object, why);
}

static unsigned add_all(struct adder *adder, const struct probe_argument *argument)
{
	g_auto(failure) why = { 0 };
	if (!visible_check_known(&adder->scope, &why) ||
	    (site_is_assembly(adder->job->main.site) &&
	     !visible_refuse_assembly(&adder->scope, &why))) {
		omit(adder, argument->base, &why);
		return 0;
	}
	g_autoptr(GPtrArray) names = visible_names(
		&adder->scope, argument->kind == ARGUMENT_PARAMS || adder->job->is_return);
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		if (has_text(adder->done, name))
			continue;
		g_ptr_array_add(adder->done, g_strdup(name));
		struct request request = { argument, name, take_name(adder, name, name) };
		if (!add_variable(adder, &request, name, &why))
			omit(adder, name, &why);
	}
	return 1;
}

/* As perf has it: the last member, or else the variable and its cast. */
static const char *default_name(struct adder *adder, const struct probe_argument *argument,
				const char *expression)
{
	const struct argument_job *job = adder->job;
	const char *member = NULL;
	for (unsigned i = 0; i < argument->step_count; i++)
		if (argument->steps[i].kind != STEP_INDEX)
			member = argument->steps[i].member;
	if (member)
		return take_name(adder, member, expression);
	bool is_plain = job->options->backend != NULL;
	if (argument->kind == ARGUMENT_RAW && !is_plain)
		return NULL;
	g_autofree char *cast =
		argument->step_count || is_plain ? NULL : fetch_type_format(&argument->type);
	g_autofree char *name = NULL;
	if (argument->kind == ARGUMENT_VARIABLE)
		name = cast ? g_strconcat(argument->base, "_", cast, NULL)
			    : g_strdup(argument->base);
	else if (is_plain && argument->kind == ARGUMENT_RETVAL)
		name = g_strdup(RESULT_NAME);
	else if (is_plain && g_str_equal(argument->base, "$comm"))
		name = g_strdup(NAME_COMM);
	else
		name = g_strdup_printf("arg%u", adder->position + 1);
	return take_name(adder, name, argument->kind == ARGUMENT_VARIABLE ? expression : name);
}

/* Go's main.count has been read as the variable "main" and a member. */
static unsigned add_access(struct adder *adder, const struct request *request, failure *why)
{
	const struct probe_argument *argument = request->argument;
	const struct unit *unit = adder->job->main.site->function.unit;
	unsigned count = add_variable(adder, request, argument->base, why);
	if (count || !unit || unit->language != DW_LANG_Go || !argument->step_count ||
	    argument->steps[0].kind != STEP_DOT || why->code != FAILURE_UNKNOWN)
		return count;
	failure_clear(why);
	g_autofree char *name = probe_argument_format_access(argument, 1);
	struct probe_argument joined = *argument;
	joined.base = name;
	joined.steps++;
	joined.step_count--;
	struct request global = *request;
	global.argument = &joined;
	return add_variable(adder, &global, name, why);
}

static unsigned add_named(struct adder *adder, const struct probe_argument *argument)
{
	g_autofree char *expression = probe_argument_format_access(argument, argument->step_count);
	g_autofree char *whole = probe_argument_format(argument);
	if (has_text(adder->done, whole) && argument->kind != ARGUMENT_RAW)
		return 1;
	g_ptr_array_add(adder->done, g_steal_pointer(&whole));
	struct request request = { argument, expression,
				   argument->name ? argument->name
						  : default_name(adder, argument, expression),
				   argument->kind == ARGUMENT_RETVAL, true };
	g_auto(failure) why = { 0 };
	unsigned count;
	if (argument->kind == ARGUMENT_RAW)
		count = add_raw(adder, &request, argument->base, &why);
	else if (argument->kind == ARGUMENT_RETVAL)
		count = add_result(adder, &request, &why);
	else
		count = add_access(adder, &request, &why);
	if (!count)
		omit(adder, expression, &why);
	return count;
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
	visible_init(&adder.scope, job->target, job->main.site);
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
	visible_clear(&adder.scope);
	visible_clear(&adder.entry_scope);
}

#include "probe/plan/receive.h"

#include "probe/plan/definition.h"
#include "probe/plan/fetch_text.h"
#include "probe/plan/raw_field.h"
#include "probe/plan/site_checks.h"
#include "probe/values/single.h"
#include "probe/values/whole.h"
#include "probe/variables/leaves.h"
#include "tracefs/name.h"

const char *receive_take_name(GPtrArray *names, const char *wanted, const char *longer)
{
	char *name = name_make(NAME_ARGUMENT, wanted, NULL);
	for (unsigned number = 0; g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
	     number++) {
		g_autofree char *suffix = number ? g_strdup_printf("_%u", number) : NULL;
		g_free(name);
		name = name_make(NAME_ARGUMENT, longer, suffix);
	}
	g_ptr_array_add(names, name);
	return name;
}

void receive_omit(const struct argument_job *job, const char *expression, failure *why)
{
	struct omission *omission =
		plan_site_omit(job->main.planned, expression, why->code, why->reason);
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

/* At a call, the stack pointer is still above where the entry has it. */
static void see_from_call(const struct arch *arch, const struct plan_site *planned,
			  struct plan_field *made)
{
	struct stack_shift shift = { arch->stack_pointer, planned->stack_shift };
	const expr **trees[] = { &made->value, &made->length, &made->storage.at };
	for (size_t i = 0;
	     shift.bytes && planned->role != ROLE_RETURN_INSTRUCTION && i < G_N_ELEMENTS(trees);
	     i++)
		*trees[i] = *trees[i] ? expr_rewrite(*trees[i], shift_stack, &shift) : NULL;
}

static struct fetch_place place_of(const struct argument_job *job, const struct receiver *receiver)
{
	return (struct fetch_place){ .target = job->target,
				     .arch = job->target->arch,
				     .address = receiver->planned->address,
				     .moment = receiver->moment,
				     .changes = receiver->site->changes };
}

/* Few returns need their entry, and whether that can be probed takes long to find out. */
static void consider_entry(const struct argument_job *job, const struct receiver *receiver,
			   const struct plan_field *made)
{
	struct plan_site *planned = receiver->planned;
	if (job->is_return && receiver == &job->main && !planned->can_save_entry &&
	    !site_is_inlined(receiver->site) && plan_field_needs_entry(made))
		planned->can_save_entry =
			site_can_save_entry(job->target, receiver->site, planned, job->options);
}

static bool is_in_aggregate(const term *tree)
{
	return tree && (term_last_member(tree) || tree->kind == TERM_INDEX);
}

/* If it fails, @made can be offered again. */
static bool offer(const struct receiver *receiver, struct fetch_place place,
		  const struct request *request, struct plan_field *made, failure *why)
{
	struct argument_job *job = request->job;
	const struct backend *chosen = job->options->backend;
	if (!made->field.expression) {
		made->field.name = g_strdup(request->name);
		made->field.expression = g_strdup(request->expression);
	}
	made->field.is_implied = request->argument->is_implied;
	made->is_result = request->is_result;
	made->is_member |= is_in_aggregate(request->argument->value);
	made->argument = request->position;
	consider_entry(job, receiver, made);
	return backend_add_field(chosen ? chosen : &definition_backend,
				 &(struct field_job){ &place, receiver->planned, job->plan }, made,
				 why);
}

static bool offer_value(const struct receiver *receiver, const struct request *request,
			struct plan_field *made, const char *caveat, failure *why)
{
	struct argument_job *job = request->job;
	see_from_call(job->target->arch, receiver->planned, made);
	if (!offer(receiver, place_of(job, receiver), request, made, why))
		return false;
	if (caveat)
		probe_plan_note(
			job->plan, "'%s' %s.",
			plan_site_field(receiver->planned, receiver->planned->fields->len - 1)
				->field.expression,
			caveat);
	job->used_saved |= receiver == &job->saved;
	return true;
}

unsigned receive_fetch(const struct receiver *receiver, const struct request *request,
		       const char *fetch, struct fetch_type type, failure *why)
{
	struct fetch_place place = place_of(request->job, receiver);
	place.changes = (struct changes){ 0 };
	g_auto(owned_plan_field) made = { 0 };
	field_of_fetch(&place, receiver->planned->def, fetch, type, &made);
	return offer(receiver, place, request, &made, why);
}

static struct field_request request_for(const struct request *request, const struct backend *chosen)
{
	return (struct field_request){ .cast = request->argument->type,
				       .reading = request->argument->reading,
				       .user = request->argument->user,
				       .is_typed = chosen != NULL,
				       .computes = chosen && chosen->computes,
				       .is_general = chosen && chosen->is_general,
				       .max_bytes = request->job->options->limits.bytes };
}

static void hint_trace(failure *why)
{
	why->is_traceable = true;
	failure_add_hint(why, "kp trace can show it.");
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
static void point_to_trace(const struct receiver *receiver, const struct request *request,
			   const struct object *object, failure *why)
{
	enum failure_code code = why->code;
	bool is_arithmetic =
		code == FAILURE_COMPUTED || code == FAILURE_FLOAT || code == FAILURE_ENTRY_VALUE;
	if (!is_arithmetic && code != FAILURE_SPLIT && code != FAILURE_TYPE &&
	    code != FAILURE_LIMIT && code != FAILURE_POINTER_WIDTH && code != FAILURE_BACKEND &&
	    code != FAILURE_THREAD_LOCAL)
		return;
	const struct argument_job *job = request->job;
	struct field_request how = request_for(request, &ablest_backend);
	g_auto(owned_plan_field) typed = { 0 };
	g_auto(failure) other = { 0 };
	const char *caveat;
	if (!field_of_object(&(struct walker){ job->target, receiver->site }, object, &how, &typed,
			     &caveat, &other))
		return;
	see_from_call(job->target->arch, receiver->planned, &typed);
	struct fetch_place place = place_of(job, receiver);
	if (is_arithmetic && !how.cast.kind && typed.field.type.kind != VALUE_TEXT &&
	    typed.storage.at)
		add_formula(place, &typed, why);
	consider_entry(job, receiver, &typed);
	if (backend_could_compute(&(struct field_job){ &place, receiver->planned }, &typed))
		hint_trace(why);
}

static bool add_value(const struct receiver *receiver, const struct request *request,
		      const struct object *object, failure *why)
{
	const struct argument_job *job = request->job;
	struct field_request how = request_for(request, job->options->backend);
	g_auto(owned_plan_field) made = { 0 };
	const char *caveat = NULL;
	if (field_of_object(&(struct walker){ job->target, receiver->site }, object, &how, &made,
			    &caveat, why) &&
	    offer_value(receiver, request, &made, caveat, why))
		return true;
	if (!job->options->backend)
		point_to_trace(receiver, request, object, why);
	return false;
}

static unsigned add_leaves(const struct receiver *receiver, const struct request *request,
			   const struct object *object, unsigned wanted, failure *why)
{
	g_autoptr(GArray) leaves = type_leaves(object->type, wanted);
	bool is_large = leaves->len > OBJECT_LEAVES_MOST;
	if (!leaves->len)
		return failure_set(why, FAILURE_AGGREGATE, "holds nothing that a probe can record");
	if (is_large && !request->is_named)
		return failure_set(why, FAILURE_AGGREGATE,
				   "is too large to record whole; name its members");

	struct plan_site *planned = request->job->main.planned;
	guint omissions = planned->omissions->len;
	unsigned count = 0;
	g_auto(failure) first = { 0 };
	for (guint i = 0;
	     i < MIN(leaves->len, OBJECT_LEAVES_MOST) && !(count && request->job->is_trial); i++) {
		const struct leaf *leaf = &g_array_index(leaves, struct leaf, i);
		g_autofree char *expression = g_strconcat(request->expression, leaf->path, NULL);
		g_autofree char *name = g_strconcat(request->name, leaf->path, NULL);
		struct request part = *request;
		part.expression = expression;
		if (leaves->len > 1)
			part.name = receive_take_name(request->names, name, name);
		struct object inner = *object;
		inner.type = leaf->type;
		inner.bit_offset += leaf->bit_offset;
		inner.bit_size = leaf->bit_size;
		inner.declaration.unit = NULL;
		inner.name = inner.owner = NULL;
		inner.length = NULL;
		if (add_value(receiver, &part, &inner, why)) {
			count++;
			continue;
		}
		if (!first.code)
			failure_set(&first, why->code, "%s", why->reason);
		first.is_traceable |= why->is_traceable;
		receive_omit(request->job, expression, why);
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
			request->job->plan,
			"'%s' is recorded up to its 16th member. Name the others that you need.",
			request->expression);
	return count;
}

/* In a trial, the first leaf nearly always settles it. */
static unsigned add_compound(const struct receiver *receiver, const struct request *request,
			     const struct object *object, failure *why)
{
	if (request->job->is_trial) {
		unsigned count = add_leaves(receiver, request, object, 1, why);
		if (count || object_fails_as_a_whole(object, why->code))
			return count;
		failure_clear(why);
	}
	return add_leaves(receiver, request, object, OBJECT_LEAVES_MOST + 1, why);
}

/* A part that cannot be read is still a field, as the shape has a place for it. */
static bool add_part(const struct receiver *receiver, const struct request *request,
		     struct part *added)
{
	if (!added->why.code &&
	    offer_value(receiver, request, &added->made, added->caveat, &added->why))
		return true;
	if (!added->made.field.whole)
		return false;
	g_auto(failure) unused = { 0 };
	added->made.value = expr_nothing();
	added->made.length = NULL;
	added->made.storage = (struct storage){ 0 };
	offer_value(receiver, request, &added->made, NULL, &unused);
	return false;
}

/* The value itself shows which parts are missing, so each reason is given only once. */
static void omit_parts(const struct receiver *receiver, const struct request *request,
		       GArray *parts)
{
	guint first = receiver->planned->fields->len - parts->len;
	uint64_t told = 0;
	for (guint i = 0; i < parts->len; i++) {
		failure *why = &g_array_index(parts, struct part, i).why;
		const struct plan_field *lacking = plan_site_field(receiver->planned, first + i);
		if (!why->code || lacking->is_base || told >> why->code & 1)
			continue;
		told |= UINT64_C(1) << why->code;
		receive_omit(request->job, lacking->field.expression, why);
	}
}

static void note_lowered(const struct request *request, struct value_limits used)
{
	const struct value_limits *asked = &request->job->options->limits;
	if (request->is_named && (used.depth < asked->depth || used.elements < asked->elements ||
				  used.follow < asked->follow))
		probe_plan_note(
			request->job->plan,
			"'%s' has room for %u values, so it is read with --max-depth %u, --max-elements %u and --follow %u.",
			request->expression, request->room, used.depth, used.elements, used.follow);
}

static unsigned add_whole(const struct receiver *receiver, const struct request *request,
			  const struct object *object, failure *why)
{
	const struct argument_job *job = request->job;
	struct whole_request wanted = { request->name, request->expression,
					request_for(request, job->options->backend),
					job->options->limits, request->room };
	struct value_limits used;
	g_autoptr(GArray) parts = whole_find_parts(&(struct walker){ job->target, receiver->site },
						   object, &wanted, &used);
	struct part *all = (void *)parts->data;
	guint before = receiver->planned->fields->len;
	unsigned count = 0;
	failure *first = NULL;
	for (guint i = 0; i < parts->len; i++) {
		const expr *value = all[i].made.value;
		bool tells = !all[i].made.is_base || value->op != EXPR_CONSTANT;
		if (add_part(receiver, request, &all[i]))
			count += tells;
		else if (!first)
			first = &all[i].why;
	}
	if (!count && first) {
		g_array_set_size(receiver->planned->fields, before);
		return failure_move(why, first);
	}
	if (request->is_named)
		omit_parts(receiver, request, parts);
	note_lowered(request, used);
	return MAX(count, 1);
}

unsigned receive_object(const struct receiver *receiver, const struct request *request,
			const struct object *object, failure *why)
{
	const struct backend *chosen = request->job->options->backend;
	if (request->argument->type.kind || request->argument->reading)
		return add_value(receiver, request, object, why);
	if (chosen && chosen->computes)
		return add_whole(receiver, request, object, why);
	if (type_is_compound(object->type) &&
	    (!object->length || object->length->op == EXPR_CONSTANT))
		return add_compound(receiver, request, object, why);
	return add_value(receiver, request, object, why);
}

#include "trace/why/explain.h"

#include "base/errno_name.h"
#include "dwarf/read/die_type.h"
#include "perfdata/typed_event.h"
#include "probe/variables/visible.h"
#include "trace/why/decider.h"
#include "trace/why/source.h"

enum {
	NO_ARGUMENT = G_MAXUINT,
	MAX_DEEPER_CAUSES = 2,
	MAX_CALL_DEPTH = 200,
	MAX_SHOWN_VARIABLES = 16,
	MAX_OUT_STRUCT_BYTES = 64, /* Of one in which a callee is taken to leave its error. */
};

/* One value that one activation has returned. */
struct question {
	const struct inquest *facts;
	uint64_t number;
	unsigned bytes;
	uint64_t error; /* The one to look for in the source: see source_line_new(). */
	const struct callers *outer;
	unsigned depth, causes;
	struct cause *found;
};

static guint explain_activation(const struct question *asked, const struct activation *call);

struct shown_values shown_values_read(const struct tracepoint *format, struct bytes raw,
				      const char *last)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *start = g_strconcat(" ", last, "=", NULL);
	typed_event_print_values(format, raw, 0, text);
	const char *end = last ? g_strrstr(text->str, start) : NULL;
	if (end)
		g_string_truncate(text, (gsize)(end - text->str));
	if (!text->len)
		return (struct shown_values){ 0 };
	json_object *json = json_object_new_object();
	typed_event_set_json_fields(format, raw, 0, json);
	json_object_object_foreach(json, key, part) if (last && key &&
							json_object_is_type(part, json_type_object))
		json_object_object_del(part, last);
	return (struct shown_values){ g_strdup(text->str + 1), json };
}

/* Other names would be searched for among all types and constants, which takes long. */
static bool is_variable(const visible *scope, const source_line *line, const char *expression)
{
	const target *opened = line->code->opened;
	g_autofree char *name = g_strndup(expression, strcspn(expression, ".-"));
	const struct symbol *symbol = symbol_table_find(opened->symbols, name);
	return visible_local(scope, name) ||
	       (symbol && symbol->kind == SYMBOL_VARIABLE &&
		(symbol->binding != SYMBOL_LOCAL || function_text_sees_static(line->text, name))) ||
	       (opened->text && g_str_has_prefix(expression, "current->"));
}

/* NULL if the line names no variable. */
static probe_spec *spec_of_values(const source_line *line)
{
	g_autoptr(GString) text = g_string_new("kp:values=0x0");
	g_autoptr(GPtrArray) names =
		line->phrase ? phrase_list_variables(line->text, line->phrase) : NULL;
	visible scope;
	visible_init(&scope, line->code->opened, &line->site);
	guint count = 0;
	for (guint i = 0; names && i < names->len && count < MAX_SHOWN_VARIABLES; i++)
		if (is_variable(&scope, line, names->pdata[i]) && ++count)
			g_string_append_printf(text, " %s", (const char *)names->pdata[i]);
	visible_clear(&scope);
	if (!line->text)
		g_string_append(text, " $vars");
	return count || !line->text ? probe_spec_parse(text->str, NULL) : NULL;
}

static void add_values(const struct question *asked, const path *taken, guint step,
		       const source_line *line, struct culprit *one)
{
	atlas *map = asked->facts->map;
	struct op *at = path_op(taken, step);
	const struct path_step *passed = path_step(taken, step);
	const struct reading *read = at->is_read && passed->mark != NO_MARK
					     ? journal_find_reading(taken->log, passed->mark)
					     : NULL;
	if (read) {
		struct bytes raw;
		raw.data = g_bytes_get_data(read->raw, &raw.size);
		one->values = shown_values_read(read->format, raw, NULL);
	}
	probe_spec *spec = at->is_watched || !routine_can_probe(taken->code, passed->op)
				   ? NULL
				   : spec_of_values(line);
	if (spec) {
		struct value_site added = { taken->code, passed->op, line->site, spec };
		g_array_append_val(map->value_sites, added);
		atlas_want(map, taken->code, passed->op);
		at->is_watched = true;
		map->wishes++;
	}
	asked->found->is_open |= at->is_watched && !at->is_read;
}

static void name_function(const struct question *asked, const struct routine *code, bool is_certain)
{
	cause_add_function(asked->found, code->name, code, asked->outer);
	asked->found->is_certain = is_certain;
}

static source_line *line_of_step(const struct question *asked, const path *taken, guint step)
{
	return source_line_new(taken->code, path_step(taken, step)->op, asked->error);
}

static void add_line(const struct question *asked, const source_line *line)
{
	culprit_add_line(cause_add_culprit(asked->found), line, asked->outer);
}

static void add_twins(const struct question *asked, const path *taken, guint step)
{
	for (int side = -1; side <= 1; side += 2) {
		g_autoptr(source_line) twin = line_of_step(asked, taken, step);
		while (source_line_move_to_twin(twin, side))
			add_line(asked, twin);
	}
}

/* They get no values: the branch is before them, where their variables may not be set yet. */
static bool name_dropped_tests(const struct question *asked, const path *taken, guint step,
			       source_line *line)
{
	bool is_sure;
	g_autoptr(GPtrArray) tests =
		source_line_list_dropped(line, taken, step, asked->error, &is_sure);
	if (!tests->len)
		return false;
	if (!is_sure) {
		add_line(asked, line);
		cause_note(
			asked->found,
			"The first is the last branch that decides. The compiler has merged a later test into the branches before it.");
	}
	for (guint i = 0; i < tests->len; i++) {
		source_line_move(line, tests->pdata[i]);
		add_line(asked, line);
	}
	asked->found->is_certain = is_sure;
	return true;
}

/* Names the line of @steps[0]. The others, up to a NO_STEP, must agree or become candidates too. */
static void name_lines(const struct question *asked, const path *taken, const guint *steps)
{
	struct cause *found = asked->found;
	g_autoptr(source_line) line = line_of_step(asked, taken, steps[0]);
	if (!line->site.position.line) {
		name_function(asked, taken->code, true);
		cause_note(found,
			   "The debug info has no reliable line for the instruction that decides.");
		return;
	}
	if (name_dropped_tests(asked, taken, steps[0], line))
		return;
	add_line(asked, line);
	add_values(asked, taken, steps[0], line, found->culprits->pdata[0]);
	for (const guint *step = steps + 1; *step != NO_STEP; step++) {
		g_autoptr(source_line) other = line_of_step(asked, taken, *step);
		if (!source_line_equal(line, other) && other->site.position.line)
			add_line(asked, other);
	}
	if (found->culprits->len == 1)
		add_twins(asked, taken, steps[0]);
	bool was_reached = source_line_was_reached(line, taken);
	found->is_certain = found->culprits->len == 1 && was_reached;
	if (found->culprits->len > 1)
		cause_note(found, "The code does not tell these tests apart.");
	else if (!was_reached)
		cause_note(found, "The compiler may have given this code to another line too.");
}

static struct address locate(const struct question *asked, const path *taken, uint64_t running)
{
	target *opened = taken->code->opened;
	if (!target_is_program(opened))
		return atlas_locate(asked->facts->map, running);
	const struct mark *entry = activation_entry(taken->log, taken->call);
	uint64_t at = running - entry->ip + routine_op(entry->code, entry->op)->address;
	return (struct address){ elf_file_section_at(opened->image->code, at) ? opened : NULL, at };
}

static struct address find_callee(const struct question *asked, const path *taken, guint step)
{
	const struct op *one = path_op(taken, step);
	guint index = path_step(taken, step)->mark;
	if (!one->pointer.kind || index == NO_MARK)
		return atlas_callee(asked->facts->map, taken->code, one);
	const struct mark *hit = journal_mark(taken->log, index);
	if (one->pointer.kind == X86_OPERAND_REGISTER)
		return locate(asked, taken, hit->registers[one->pointer.reg]);
	/* The word is a return address at an entry, or if it would have taken BPF to read the
	 * pointer. */
	struct address found = locate(asked, taken, hit->word);
	return found.opened && symbol_starting_at(found.opened->symbols, found.at)
		       ? found
		       : (struct address){ 0 };
}

/* The activation that @call has begun, which is one of @callee unless that is NULL. */
static const struct activation *find_child(const struct question *asked, const path *taken,
					   const struct path_call *call,
					   const struct routine *callee)
{
	const journal *log = taken->log;
	const GArray *own = taken->call->marks;
	const struct op *one = path_op(taken, call->step);
	const struct mark *entry = activation_entry(log, taken->call);
	guint end =
		call->marks_before < own->len ? op_link(own, call->marks_before) : log->marks->len;
	for (guint i = call->marks_before ? op_link(own, call->marks_before - 1) + 1 : end; i < end;
	     i++) {
		const struct mark *hit = journal_mark(log, i);
		if (op_link(hit->owner->marks, 0) != i || (callee && hit->code != callee))
			continue;
		struct address back =
			one->exit ? (struct address){ 0 } : locate(asked, taken, hit->word);
		if (one->exit ? hit->registers[X86_SP] == entry->registers[X86_SP] &&
					(callee || hit->word == entry->word)
			      : back.opened == taken->code->opened && op_returns_to(one, back.at))
			return hit->owner;
	}
	return NULL;
}

struct callee {
	const char *name;
	struct routine *code;
	const char *obstacle; /* Without `code`. */
	const struct activation *call;
};

static struct callee look_into(const struct question *asked, const path *taken, guint step)
{
	const struct op *one = path_op(taken, step);
	const struct path_call *call = path_find_call(taken, step);
	struct address address = find_callee(asked, taken, step);
	struct callee found = { one->callee_name };
	if (!address.opened && !found.name && !one->pointer.kind) {
		found.call = find_child(asked, taken, call, NULL);
		address = found.call ? (struct address){ found.call->code->opened,
							 found.call->code->address }
				     : suspects_recall_callee(asked->facts->all, taken->code,
							      path_step(taken, step)->op);
	}
	found.code = atlas_routine(asked->facts->map, address, &found.obstacle);
	if (found.code && !found.call)
		found.call = find_child(asked, taken, call, found.code);
	if (address.opened && !found.name)
		found.name = symbol_starting_at(address.opened->symbols, address.at);
	if (!address.opened)
		found.obstacle = "is in no file that kp has read";
	return found;
}

/* Returns the position of an argument if the callee has only given that back. */
static guint descend(const struct question *asked, const path *taken, guint step)
{
	struct callee callee = look_into(asked, taken, step);
	struct callers link = { taken->code, path_step(taken, step)->op, asked->outer };
	struct question inner = *asked;
	inner.outer = &link;
	if (callee.call && ++inner.depth < MAX_CALL_DEPTH)
		return explain_activation(&inner, callee.call);

	struct cause *found = asked->found;
	if (callee.code) {
		name_function(&inner, callee.code, false);
		found->is_open =
			suspects_add_routine(asked->facts->all, callee.code, asked->number);
		cause_note(found, "It has returned the error, but was not probed inside.");
		return NO_ARGUMENT;
	}
	g_autoptr(source_line) line = source_line_new(link.code, link.op, 0);
	struct culprit *one = cause_add_culprit(found);
	const char *name = callee.name ? callee.name : "an unnamed function";
	culprit_add_place(one, name, NULL, 0, false);
	/* The call of a system call's body has no line worth showing. */
	if (g_str_has_prefix(name, "__do_sys_"))
		culprit_add_callers(one, &link);
	else
		culprit_add_line(one, line, asked->outer);
	cause_note(found, "The error is from %s or from what that calls, but it %s.", name,
		   callee.obstacle);
	return NO_ARGUMENT;
}

static bool returns_pointer(const struct routine *code)
{
	struct type_info info;
	type_resolve(die_type(&code->function), &info);
	return info.kind == TYPE_POINTER;
}

static bool is_whole_error(uint64_t number)
{
	return number_is_error(number) && (number >> 32 == 0 || number >> 32 == UINT32_MAX);
}

/* The line has turned the failure of a call into its own. */
static void add_deeper_cause(const struct question *asked, const path *taken,
			     const struct origin *tested)
{
	const struct path_call *call =
		tested->kind == ORIGIN_RESULT ? path_find_call(taken, tested->step) : NULL;
	if (!call || !call->has_result || asked->causes == MAX_DEEPER_CAUSES ||
	    (call->result && !is_whole_error(call->result)))
		return;
	struct callee callee = look_into(asked, taken, call->step);
	if (!callee.code || (!call->result && !returns_pointer(callee.code)))
		return;
	struct question inner = { asked->facts,
				  call->result,
				  sizeof(uint32_t),
				  call->result,
				  .depth = asked->depth + 1,
				  asked->causes + 1,
				  cause_new() };
	guint argument = NO_ARGUMENT;
	if (callee.call) {
		argument = explain_activation(&inner, callee.call);
	} else {
		name_function(&inner, callee.code, false);
		inner.found->is_open =
			suspects_add_routine(asked->facts->all, callee.code, call->result);
	}
	if (argument != NO_ARGUMENT) {
		cause_free(inner.found);
		return;
	}
	const char *name = callee.code->opened->text ? errno_name(-(uint32_t)call->result) : NULL;
	g_autofree char *number = g_strdup_printf("%d", (int32_t)call->result);
	asked->found->lead = g_strdup_printf("%s returned %s", callee.code->name,
					     name	    ? name
					     : call->result ? number
							    : "NULL");
	asked->found->deeper = inner.found;
}

static void blame_fork(const struct question *asked, const path *taken, struct deciders chosen)
{
	const struct path_fork *split = chosen.last;
	const struct origin *tested = split->before.tested;
	bool is_tested = path_op(taken, split->step)->kind != OP_PLAIN;
	guint steps[] = { split->step, NO_STEP, NO_STEP, NO_STEP, NO_STEP }, count = 1;
	/* A compiler makes one branch of two, by turning their conditions into numbers. */
	if (is_tested && tested[0].kind == ORIGIN_TEST && tested[0].step != NO_STEP) {
		guint second = tested[1].kind == ORIGIN_TEST && tested[1].step != tested[0].step
				       ? tested[1].step
				       : tested[0].also;
		if (second != NO_STEP) {
			steps[count++] = tested[0].step;
			steps[count++] = second;
		}
	}
	if (chosen.rival)
		steps[count] = chosen.rival->step;
	name_lines(asked, taken, steps);
	if (split->is_guess) {
		asked->found->is_certain = false;
		cause_note(asked->found,
			   "No probe can tell which way the kernel has patched this jump.");
	}
	if (is_tested && asked->found->is_certain)
		add_deeper_cause(asked, taken, &tested[tested[0].kind != ORIGIN_RESULT]);
}

static bool is_retry(const struct question *asked, const path *taken, guint step)
{
	g_autoptr(source_line) line = line_of_step(asked, taken, step);
	return line->phrase && phrase_retries(line->text, line->phrase);
}

/* Of a function without a branch. */
static void name_only_return(const struct question *asked, const path *taken, guint step)
{
	g_autoptr(source_line) line =
		source_line_of_statement(taken->code, path_step(taken, step)->op, asked->error);
	add_line(asked, line);
	asked->found->is_certain = true;
	for (guint i = 0; i < taken->calls->len; i++) {
		g_autoptr(source_line) call = line_of_step(
			asked, taken, g_array_index(taken->calls, struct path_call, i).step);
		asked->found->is_certain &= !source_line_equal(line, call);
	}
	if (!asked->found->is_certain)
		cause_note(asked->found,
			   "The compiler may have known what the call there returns.");
}

static void blame_constant(const struct question *asked, const path *taken,
			   const struct outcome *result)
{
	struct deciders chosen = deciders_find(taken, result, NO_STEP);
	/* To try once more might have helped, but is not what has failed. */
	while (chosen.last && is_retry(asked, taken, chosen.last->step)) {
		struct deciders earlier = deciders_find(taken, result, chosen.last->step);
		if (!earlier.last)
			break;
		chosen = earlier;
	}
	if (chosen.last) {
		blame_fork(asked, taken, chosen);
	} else if (!taken->forks.length) {
		name_only_return(asked, taken, result->origin.step);
	} else {
		name_function(asked, taken->code, true);
		cause_note(asked->found,
			   taken->has_more_forks
				   ? "The test that decides lies too far before its end."
				   : "Every way through it ends in this error.");
	}
}

/* The call whose result has decided, if that is sure; or NULL. */
static const struct path_call *find_deciding_call(const path *taken, const struct outcome *result)
{
	struct deciders chosen = deciders_find(taken, result, NO_STEP);
	const struct origin *tested =
		chosen.last && !chosen.rival ? chosen.last->before.tested : NULL;
	const struct path_call *call = tested && tested->kind == ORIGIN_RESULT
					       ? path_find_call(taken, tested->step)
					       : NULL;
	return call && call->has_result ? call : NULL;
}

/* As in `sock = lookup(fd, &err); if (!sock) return err`: the cause is that of the NULL. */
static bool blame_writer(const struct question *asked, const path *taken,
			 const struct path_call *call)
{
	struct question inner = *asked;
	inner.number = call->result;
	return !call->result && descend(&inner, taken, call->step) == NO_ARGUMENT;
}

static void blame_store(const struct question *asked, const path *taken,
			const struct outcome *result)
{
	guint step = result->origin.step;
	const struct path_call *call = find_deciding_call(taken, result);
	if (call && call->step == step && blame_writer(asked, taken, call))
		return;
	struct callee callee = look_into(asked, taken, step);
	struct callers link = { taken->code, path_step(taken, step)->op, asked->outer };
	cause_add_function(asked->found, callee.name ? callee.name : "a function", callee.code,
			   &link);
	name_function(asked, taken->code, false);
	cause_note(asked->found, "The error was in a variable that either may have set.");
}

static bool was_given(const struct path_call *call, uint64_t address)
{
	for (size_t i = 0; address && i < ARGUMENT_REGISTERS; i++)
		if (call->arguments[i].known_bytes == sizeof(address) &&
		    address - call->arguments[i].number < MAX_OUT_STRUCT_BYTES)
			return true;
	return false;
}

static void blame_load(const struct question *asked, const path *taken,
		       const struct outcome *result)
{
	guint step = result->origin.step;
	const struct path_call *call = asked->number ? find_deciding_call(taken, result) : NULL;
	if (call && call->step < step && was_given(call, path_step(taken, step)->source) &&
	    blame_writer(asked, taken, call))
		return;
	name_lines(asked, taken, (const guint[]){ step, NO_STEP });
	if (asked->found->is_certain && asked->number)
		cause_note(asked->found,
			   "This reads the error from memory, where it was put earlier.");
}

static void blame(const struct question *asked, const path *taken, const struct outcome *result)
{
	const struct origin *value = &result->origin;
	bool is_changed = value->also != NO_STEP;
	if (value->kind == ORIGIN_CONSTANT) {
		blame_constant(asked, taken, result);
	} else if (value->kind == ORIGIN_STORED) {
		blame_store(asked, taken, result);
	} else if (value->kind == ORIGIN_UNKNOWN || value->step == NO_STEP) {
		name_function(asked, taken->code, false);
		cause_note(asked->found,
			   "It has returned the error, but its code does not show from where.");
	} else if (value->kind == ORIGIN_TEST) {
		name_lines(asked, taken, (const guint[]){ value->step, value->also, NO_STEP });
	} else if (value->kind == ORIGIN_LOAD) {
		blame_load(asked, taken, result);
	} else {
		name_lines(asked, taken,
			   (const guint[]){ is_changed ? value->also : value->step, NO_STEP });
		if (asked->found->is_certain)
			add_deeper_cause(asked, taken, value);
	}
}

static bool passes_result_on(const struct question *asked, const path *taken,
			     const struct origin *value)
{
	if (value->kind != ORIGIN_RESULT)
		return false;
	const struct path_call *call = path_find_call(taken, value->step);
	struct origin result = { .known_bytes = sizeof(uint64_t), .number = call->result };
	return value->also == NO_STEP ||
	       (call->has_result && origin_is(&result, asked->number, asked->bytes));
}

static void report_gap(const struct question *asked, const path *taken)
{
	name_function(asked, taken->code, false);
	if (taken->end == PATH_UNPROBED)
		asked->found->is_open =
			atlas_want_from(asked->facts->map, taken->code,
					path_step(taken, taken->steps->len - 1)->op);
	cause_note(
		asked->found,
		taken->end == PATH_UNPROBED
			? "It has returned the error, by a path on which not all branches had probes."
			: "It has returned the error, but some of its hits are missing.");
}

static guint explain_activation(const struct question *asked, const struct activation *call)
{
	g_autoptr(path) taken = path_new(asked->facts->log, call);
	struct outcome result = { taken->state.registers[X86_AX], asked->number, asked->bytes,
				  NO_STEP };
	if (taken->end != PATH_WHOLE || (result.origin.known_bytes >= asked->bytes &&
					 !origin_is(&result.origin, asked->number, asked->bytes))) {
		report_gap(asked, taken);
		return NO_ARGUMENT;
	}
	while (passes_result_on(asked, taken, &result.origin)) {
		result.call = result.origin.step;
		guint position = descend(asked, taken, result.call);
		if (position == NO_ARGUMENT)
			return NO_ARGUMENT;
		result.reg = argument_registers[position];
		result.origin = path_find_call(taken, result.call)->arguments[position];
	}
	if (result.origin.kind == ORIGIN_ARGUMENT && result.origin.also == NO_STEP)
		return result.origin.step;
	blame(asked, taken, &result);
	return NO_ARGUMENT;
}

struct cause *explain(const struct inquest *facts, const struct activation *call, uint64_t number,
		      unsigned bytes)
{
	struct question asked = { facts, number, bytes, number, .found = cause_new() };
	if (facts->log->is_cut) {
		cause_note(asked.found, "Hits were lost during the call, or it had more than %d.",
			   MAX_JOURNAL_MARKS);
	} else if (explain_activation(&asked, call) != NO_ARGUMENT) {
		name_function(&asked, call->code, true);
		cause_note(asked.found, "It has only returned what its caller gave it.");
	}
	return asked.found;
}

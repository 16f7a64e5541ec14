#include "probe/variables/visible.h"

#include "base/similar.h"
#include "base/text.h"
#include "dwarf/location/convention.h"
#include "dwarf/location/locate.h"
#include "dwarf/location/result.h"
#include "dwarf/read/die_type.h"
#include "dwarf/scope/outer_scope.h"
#include "probe/variables/access.h"
#include "probe/variables/global.h"

enum {
	NAMES_SHOWN_MOST = 12
};

/* BTF has no addresses, so it speaks for a function only if one symbol has that name. */
static bool find_prototype(visible *scope)
{
	target *opened = scope->walker.target;
	const struct site *site = scope->walker.site;
	const char *name = site->kind == SITE_ENTRY
				   ? symbol_starting_at(opened->symbols, site->address)
				   : NULL;
	kernel_btf *btf = name ? target_btf(opened) : NULL;
	if (!btf)
		return false;
	for (size_t i = symbol_table_seek(opened->symbols, site->address);; i++) {
		const struct symbol *alias = symbol_table_get(opened->symbols, i);
		if (!alias || alias->address != site->address)
			return false;
		name = symbol_name(opened->symbols, alias);
		g_autoptr(GPtrArray) named = symbol_table_named(opened->symbols, name);
		if (named->len != 1 ||
		    kernel_btf_function(btf, name, &scope->function) != PROTOTYPE_FOUND)
			continue;
		if (kernel_btf_describes(btf, opened->symbols, i))
			break;
		prototype_clear(&scope->function);
		scope->may_have_namesake = true;
	}
	convention_place_parameters(opened->arch, scope->function.result,
				    scope->function.parameters);
	return true;
}

void visible_init(visible *scope, target *opened, const struct site *site)
{
	*scope = (visible){ { opened, site }, scope_locals(opened->debug, site) };
	scope->has_prototype = !opened->debug && find_prototype(scope);
}

void visible_clear(visible *scope)
{
	g_clear_pointer(&scope->locals, g_array_unref);
	if (scope->has_prototype)
		prototype_clear(&scope->function);
}

static guint parameter_count(const visible *scope)
{
	return scope->has_prototype ? scope->function.parameters->len : 0;
}

static const struct variable *parameter_at(const visible *scope, guint index)
{
	return &g_array_index(scope->function.parameters, struct variable, index);
}

GPtrArray *visible_names(const visible *scope, bool only_parameters)
{
	GPtrArray *names = g_ptr_array_new();
	for (guint i = 0; i < scope->locals->len; i++) {
		const struct local *local = &g_array_index(scope->locals, struct local, i);
		/* Go calls a result without a name ~r0. */
		if (local->name && *local->name != '~' && !local->is_alias &&
		    (local->is_parameter || !only_parameters) &&
		    !g_ptr_array_find_with_equal_func(names, local->name, g_str_equal, NULL))
			g_ptr_array_add(names, (void *)local->name);
	}
	for (guint i = 0; i < parameter_count(scope); i++)
		if (parameter_at(scope, i)->name && *parameter_at(scope, i)->name)
			g_ptr_array_add(names, (void *)parameter_at(scope, i)->name);
	return names;
}

static bool hint_registers(const struct arch *arch, failure *why)
{
	unsigned first = arch->argument_register_count ? arch->argument_registers[0] : 0;
	return failure_hint(why, "Registers can be read as they are, as in first=%%%s.",
			    arch_register_name(arch, first));
}

bool visible_refuse_assembly(const visible *scope, failure *why)
{
	failure_set(why, FAILURE_NO_DEBUG_INFO, "is unknown: the function is written in assembly");
	return hint_registers(scope->walker.target->arch, why);
}

bool visible_check_known(const visible *scope, failure *why)
{
	const struct site *site = scope->walker.site;
	target *opened = scope->walker.target;
	if (site->frame.unit || scope->has_prototype)
		return true;
	if (site->function.unit)
		return failure_set(
			why, FAILURE_NO_SCOPE,
			"cannot be placed: the debug info does not show which inlined call this is");
	if (opened->debug) {
		failure_set(why, FAILURE_NO_DEBUG_INFO,
			    "is unknown: the debug info does not describe this function");
		const GError *damage = debug_info_damage(opened->debug);
		if (damage)
			return failure_hint(why, "Some of it could not be read: %s",
					    damage->message);
		return hint_registers(opened->arch, why);
	}
	g_autoptr(GError) error = NULL;
	image_need_debug(opened->image, &error);
	if (scope->may_have_namesake) {
		failure_set(
			why, FAILURE_NO_DEBUG_INFO,
			"needs debug info: the prototype in BTF may be that of another function "
			"of this name, which is always inlined");
		hint_registers(opened->arch, why);
		return error && failure_hint_error(why, error);
	}
	failure_set(
		why, FAILURE_NO_DEBUG_INFO,
		target_btf(opened)
			? "needs debug info: BTF describes only the entries of functions whose name is unique"
			: "needs debug info");
	return error && failure_hint_error(why, error);
}

const struct local *visible_local(const visible *scope, const char *name)
{
	const struct local *rival;
	return scope_find(scope->locals, name, &rival);
}

static void object_of_local(const visible *scope, const struct local *local, struct object *object)
{
	object->type = die_type(&local->die);
	object->is_local = true;
	object->declaration = local->die;
	object->name = local->name;
	variable_locate(scope->walker.target->debug, scope->walker.site, &local->die,
			&object->location);
	g_auto(failure) unused = { 0 };
	struct type_info pointer;
	type_resolve(object->type, &pointer);
	if (local->is_indirect && !object_follow(&scope->walker, object, &unused)) {
		object->type = pointer.target;
		location_set(&object->location, piece_absent(ABSENCE_OPTIMIZED_OUT));
	}
}

static const struct local *find_this(const visible *scope)
{
	const struct local *self = visible_local(scope, "this");
	return self && unit_is_cxx(die_abstract(&self->die).unit) ? self : NULL;
}

static struct type pointee_of(struct type pointer)
{
	struct type_info info;
	type_resolve(pointer, &info);
	return info.target;
}

/* In clang's lambdas, `this` is the closure, whose member `this` is the one that the source means.
 */
static enum member_presence this_has(const struct local *self, const char *name, bool *is_captured)
{
	struct type own = pointee_of(die_type(&self->die));
	struct type_member captured;
	enum member_presence presence = type_has_member(own, name);
	*is_captured = presence == MEMBER_ABSENT && type_find_member(own, "this", &captured);
	return *is_captured ? type_has_member(pointee_of(captured.type), name) : presence;
}

static bool step_to(const visible *scope, const char *name, struct object *object, failure *why)
{
	return access_member(&scope->walker, object, name, true, "this", why);
}

/* Sets @why if it is a member that cannot be reached. */
static bool find_member(const visible *scope, const char *name, struct object *object, failure *why)
{
	const struct local *self = find_this(scope);
	bool is_captured;
	if (!self || this_has(self, name, &is_captured) != MEMBER_PRESENT)
		return false;
	object_of_local(scope, self, object);
	if (!is_captured || step_to(scope, "this", object, why))
		step_to(scope, name, object, why);
	return true;
}

static enum global_match refuse_hidden(const char *name, enum failure_code code, const char *reason,
				       failure *why)
{
	failure_set(why, code, "%s", reason);
	failure_hint(why, "For a global, write its scope too, as in ::%s.", name);
	return GLOBAL_AMBIGUOUS;
}

/* For a name that is no local and no member of `this`. */
static enum global_match find_outside(const visible *scope, const char *name, struct object *object,
				      failure *why)
{
	if (strstr(name, "::"))
		return global_object(&scope->walker, name, NULL, object, why);
	struct die entry;
	enum outer_answer answer =
		outer_scope_find(scope->walker.target->debug, scope->walker.site, name, &entry);
	if (answer == OUTER_AMBIGUOUS)
		return refuse_hidden(
			name, FAILURE_AMBIGUOUS,
			"is ambiguous: the debug info does not show which of the scopes around the function has it",
			why);
	if (answer == OUTER_AUTOMATIC)
		return refuse_hidden(name, FAILURE_OUT_OF_SCOPE,
				     "is out of reach: it is a local of the enclosing function",
				     why);
	if (answer == OUTER_MEMBER)
		return refuse_hidden(name, FAILURE_OUT_OF_SCOPE,
				     "is out of reach: it is a data member, and there is no object",
				     why);
	enum global_match match = global_object(&scope->walker, name,
						answer == OUTER_FOUND ? &entry : NULL, object, why);
	const struct local *self = find_this(scope);
	bool is_captured;
	if (match == GLOBAL_FOUND && self && this_has(self, name, &is_captured) == MEMBER_IN_DOUBT)
		return refuse_hidden(
			name, FAILURE_AMBIGUOUS,
			"is ambiguous: the debug info lacks a base class, which may have a member of that name",
			why);
	return match;
}

/* Whether the source could mean something other than a local by @name. */
static bool is_declared_outside(const visible *scope, const char *name)
{
	debug_info *info = scope->walker.target->debug;
	struct die entry;
	if (global_is_in_unit(info, scope->walker.site, name))
		return true;
	return !unit_is_c(die_abstract(&scope->walker.site->frame).unit) &&
	       outer_scope_find(info, scope->walker.site, name, &entry) != OUTER_NOTHING;
}

static bool find_local(const visible *scope, const struct local *local, struct object *object,
		       failure *why)
{
	if (local->is_alias)
		return global_object(&scope->walker, local->name, &local->die, object, why) ==
			       GLOBAL_FOUND &&
		       !why->code;
	object_of_local(scope, local, object);
	return true;
}

static bool refuse_unknown(const visible *scope, const char *name, failure *why)
{
	unsigned line = 0;
	if (site_is_assembly(scope->walker.site))
		return visible_refuse_assembly(scope, why);
	if (scope_has_anywhere(scope->walker.site, name, &line)) {
		failure_set(why, FAILURE_OUT_OF_SCOPE, "is out of scope");
		return failure_hint(why, "It is declared in a block at line %u of the file.", line);
	}
	g_autoptr(GPtrArray) names = visible_names(scope, false);
	g_autofree char *list = text_list(names, NAMES_SHOWN_MOST);
	struct similar similar = similar_start(name);
	for (guint i = 0; i < names->len; i++)
		similar_offer(&similar, names->pdata[i]);
	failure_set(why, FAILURE_UNKNOWN, "is not a variable");
	const struct symbol *symbol = symbol_table_find(scope->walker.target->symbols, name);
	if (symbol && symbol->kind == SYMBOL_FUNCTION)
		return failure_hint(why,
				    "It is a function. For several probes, give each with -a.");
	if (scope->has_prototype)
		return failure_hint(why, "Without debug info there are only the parameters: %s.",
				    names->len ? list : "none");
	if (similar.count && names->len > NAMES_SHOWN_MOST)
		return failure_hint(why, "Did you mean %s?", similar.names[0]);
	return failure_hint(why, "The variables here are: %s.", names->len ? list : "none");
}

static bool find_parameter(const visible *scope, const char *name, struct object *object)
{
	for (guint i = 0; i < parameter_count(scope); i++) {
		const struct variable *parameter = parameter_at(scope, i);
		if (!g_strcmp0(parameter->name, name)) {
			*object = (struct object){ parameter->type, parameter->location,
						   .is_local = true, .name = parameter->name };
			return true;
		}
	}
	return false;
}

bool visible_find(const visible *scope, const char *name, struct object *object, failure *why)
{
	const struct local *rival;
	const struct local *local = scope_find(scope->locals, name, &rival);
	*object = (struct object){ 0 };
	if (find_parameter(scope, name, object))
		return true;
	if (local && !local->is_later && !local->is_doubtful)
		return find_local(scope, local, object, why);
	/* Where the frame is in doubt, so is whether one of its locals hides a global. */
	if (scope->walker.site->function.unit && !visible_check_known(scope, why))
		return false;
	bool has_other = !rival && find_member(scope, name, object, why);
	if (!rival && !has_other && (!local || is_declared_outside(scope, name)))
		has_other = find_outside(scope, name, object, why) != GLOBAL_MISSING;
	if (local && !local->is_later && (rival || has_other))
		return failure_set(
			why, FAILURE_SHADOWED,
			"is ambiguous: the debug info does not show whether the one declared at line %u is still in scope",
			local->line);
	if (has_other)
		return !why->code;
	if (!local)
		return visible_check_known(scope, why) && refuse_unknown(scope, name, why);
	return find_local(scope, local, object, why);
}

bool visible_result(const visible *scope, struct object *object)
{
	target *opened = scope->walker.target;
	*object = (struct object){ 0 };
	if (scope->has_prototype) {
		object->type = scope->function.result;
		convention_place_result(opened->arch, object->type, &object->location);
	} else if (scope->walker.site->function.unit) {
		object->type = result_locate(opened->debug, scope->walker.site, &object->location);
	}
	return scope->has_prototype || scope->walker.site->function.unit;
}

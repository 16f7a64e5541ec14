#include "probe/plan/marker_argument.h"

#include "probe/plan/definition.h"
#include "probe/plan/raw_field.h"

#include "base/error.h"
#include "tracefs/check.h"

/* The N of argN or $argN; 0 for any other argument. */
static unsigned marker_argument_number(const struct probe_argument *argument)
{
	const char *name = argument->base + (*argument->base == '$');
	guint64 number;
	if (!g_str_has_prefix(name, "arg") ||
	    !g_ascii_string_to_unsigned(name + strlen("arg"), 10, 1, UINT_MAX, &number, NULL))
		return 0;
	return (unsigned)number;
}

bool marker_argument_check(const struct probe_argument *argument, GError **error)
{
	if (argument->kind != ARGUMENT_VARIABLE && argument->kind != ARGUMENT_RETVAL)
		return true;
	if (!marker_argument_number(argument)) {
		error_set(error, ERROR_NOT_FOUND, "a marker has no '%s'", argument->base);
		return error_hint(error, "Its arguments are arg1, arg2 and so on. For a variable, "
					 "probe the marker's line.");
	}
	if (argument->reading)
		return error_set(error, ERROR_USAGE, ":%s is for variables, and a marker has none",
				 reading_name(argument->reading));
	if (!argument->value->operands[0])
		return true;
	error_set(error, ERROR_USAGE, "'%s' has no type, so it has no members or elements",
		  argument->base);
	return error_hint(error, "Read what it points to with a cast: %s:string or %s:u32[4].",
			  argument->base, argument->base);
}

static void omit(struct plan_site *site, const char *expression, enum failure_code code,
		 const GError *why)
{
	int length = (int)strcspn(why->message, "\n");
	g_autofree char *reason = g_strdup_printf("cannot be fetched: %.*s", length, why->message);
	plan_site_omit(site, expression, code, reason);
}

static struct fetch_place place_of(const struct marker_job *job)
{
	return (struct fetch_place){ .target = job->target,
				     .arch = job->target->arch,
				     .address = job->site->address };
}

static void add(const struct marker_job *job, const char *name, const char *expression,
		struct plan_field *made)
{
	struct fetch_place place = place_of(job);
	g_auto(failure) why = { 0 };
	made->field.name = g_strdup(name);
	made->field.expression = g_strdup(expression);
	made->argument = job->site->fields->len + job->site->omissions->len;
	if (backend_add_field(job->backend ? job->backend : &definition_backend,
			      &(struct field_job){ &place, job->site }, made, &why))
		return;
	const char *detail = strstr(why.reason, ": ");
	g_autofree char *reason = g_strconcat("cannot be fetched", detail ? detail : ": it ",
					      detail ? NULL : why.reason, NULL);
	plan_site_omit(job->site, expression, FAILURE_REFUSED, reason);
}

static bool is_in_memory(const struct sdt_operand *operand)
{
	return operand->kind == SDT_MEMORY || operand->kind == SDT_SYMBOL;
}

/* A string or an array is what the operand points to. */
static bool cast_follows(const struct fetch_type *cast)
{
	return fetch_type_is_string(cast) || cast->count;
}

static bool check_cast(const target *opened, const struct sdt_operand *operand,
		       const struct fetch_type *cast, GError **error)
{
	if (!cast_follows(cast)) {
		if (operand->kind == SDT_HIGH_BYTE && cast->kind != FETCH_TYPE_NONE)
			return error_set(error, ERROR_UNSUPPORTED, "a high byte takes no cast");
		return cast->bits <= operand->size * 8 || operand->kind == SDT_CONSTANT ||
		       error_set(error, ERROR_UNSUPPORTED, "it has %u bits, fewer than the cast",
				 operand->size * 8);
	}
	if (operand->size != opened->arch->address_size || operand->is_float)
		return error_set(error, ERROR_UNSUPPORTED, "it is not a pointer");
	return operand->size == sizeof(uint64_t) || !is_in_memory(operand) ||
	       error_set(error, ERROR_UNSUPPORTED,
			 "a 64-bit kernel cannot follow a 32-bit pointer that is in memory");
}

static struct storage find_storage(const target *opened, const struct sdt_operand *operand)
{
	struct storage stored = { .in_memory = is_in_memory(operand),
				  .bit_skip = operand->kind == SDT_HIGH_BYTE ? CHAR_BIT : 0,
				  .bits = operand->kind == SDT_HIGH_BYTE ? CHAR_BIT
									 : operand->size * CHAR_BIT,
				  .is_signed = operand->is_signed && !operand->is_float };
	uint64_t displacement;
	unsigned reg;
	sdt_operand_displacement(operand, opened->symbols, &displacement, NULL);
	if (operand->base && arch_find_register(opened->arch, operand->base, &reg))
		stored.at = expr_register(reg, displacement);
	else
		stored.at =
			expr_leaf(operand->kind == SDT_SYMBOL ? EXPR_LINK_ADDRESS : EXPR_CONSTANT,
				  displacement);
	return stored;
}

/* @fetch is how tracefs spells the operand. */
static void make_field(const target *opened, const struct sdt_operand *operand, const char *fetch,
		       struct fetch_type cast, struct plan_field *made)
{
	struct storage stored = find_storage(opened, operand);
	if (operand->kind == SDT_CONSTANT && cast.kind)
		stored.bits = 0;
	made->value = storage_value(&stored, SPACE_DEFAULT);
	made->fetch = cast_follows(&cast) ? g_strdup_printf("+0(%s)", fetch) : g_strdup(fetch);
	made->fetch_type = cast;
	if (cast.kind) {
		plan_field_apply_fetch_type(made, opened->arch->address_size, true);
		return;
	}
	fetch_type_parse(sdt_operand_type(operand), &made->fetch_type, NULL);
	bool is_float = operand->is_float && operand->size >= sizeof(float);
	made->field.type = (struct value_type){ is_float ? VALUE_FLOAT : VALUE_INTEGER, stored.bits,
						stored.is_signed };
}

static void add_operand(const struct marker_job *job, unsigned number,
			const struct probe_argument *argument)
{
	const target *opened = job->target;
	g_autofree char *expression = g_strdup_printf("arg%u", number);
	if (number > job->operands->len) {
		g_autofree char *reason =
			g_strdup_printf("does not exist: the marker has %u", job->operands->len);
		plan_site_omit(job->site, expression, FAILURE_UNKNOWN, reason);
		return;
	}
	const struct sdt_operand *operand =
		&g_array_index(job->operands, struct sdt_operand, number - 1);
	struct fetch_type cast = argument->type;
	g_autoptr(GError) why = NULL;
	g_autofree char *fetch = sdt_operand_fetch(operand, opened->arch->machine, opened->symbols,
						   job->site->address, &why);
	if (!fetch || !check_cast(opened, operand, &cast, &why)) {
		omit(job->site, expression, fetch ? FAILURE_CAST : FAILURE_OPERAND, why);
		return;
	}
	if (fetch_type_lacks_size(&cast))
		cast.bits = operand->size * CHAR_BIT;
	g_auto(owned_plan_field) made = { 0 };
	make_field(opened, operand, fetch, cast, &made);
	add(job, argument->name ? argument->name : expression, expression, &made);
}

void marker_argument_add(const struct marker_job *job, const struct probe_argument *argument)
{
	if (argument->kind == ARGUMENT_PARAMS || argument->kind == ARGUMENT_VARS) {
		for (guint i = 0; i < job->operands->len; i++)
			add_operand(job, i + 1, argument);
	} else if (marker_argument_number(argument)) {
		add_operand(job, marker_argument_number(argument), argument);
	} else {
		/* The kernel's default name, argN, would pass it off as one of the marker's. */
		g_autofree char *name = g_strdup_printf("raw%u", job->site->fields->len + 1);
		struct fetch_place place = place_of(job);
		g_auto(owned_plan_field) made = { 0 };
		field_of_fetch(&place, job->site->def, argument->base, argument->type, &made);
		add(job, argument->name ? argument->name : name, argument->base, &made);
	}
}

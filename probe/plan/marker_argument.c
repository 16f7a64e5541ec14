#include "probe/plan/marker_argument.h"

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
	if (!argument->step_count)
		return true;
	error_set(error, ERROR_USAGE, "'%s' has no type, so it has no members or elements",
		  argument->base);
	return error_hint(error, "Read what it points to with a cast: %s:string or %s:u32[4].",
			  argument->base, argument->base);
}

static void omit(struct plan_site *site, const char *expression, const char *code,
		 const GError *why)
{
	int length = (int)strcspn(why->message, "\n");
	g_autofree char *reason = g_strdup_printf("cannot be fetched: %.*s", length, why->message);
	plan_site_omit(site, expression, code, reason);
}

static void add(const target *opened, struct plan_site *site, const struct fetch_argument *fetch,
		const char *expression, struct plan_argument meaning)
{
	g_autoptr(GError) why = NULL;
	if (!probe_def_check_argument(site->def, fetch, &opened->features, &why)) {
		omit(site, expression, "refused", why);
		return;
	}
	meaning.expression = g_strdup(expression);
	meaning.scale = 1;
	plan_site_add_argument(site, fetch, meaning);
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

static struct plan_argument meaning_of(const struct sdt_operand *operand,
				       const struct fetch_type *cast)
{
	if (fetch_type_is_string(cast) && !cast->count)
		return (struct plan_argument){ .kind = VALUE_KIND_STRING };
	if (cast->kind != FETCH_TYPE_NONE)
		return (struct plan_argument){ .kind = VALUE_KIND_RAW };
	return (struct plan_argument){
		.kind = operand->is_float && operand->size >= sizeof(float) ? VALUE_KIND_FLOAT
									    : VALUE_KIND_INTEGER,
		.is_signed = operand->is_signed && !operand->is_float,
		.bits = operand->size * 8,
	};
}

static void add_operand(const target *opened, struct plan_site *site, const GArray *operands,
			unsigned number, const struct probe_argument *argument)
{
	g_autofree char *expression = g_strdup_printf("arg%u", number);
	if (number > operands->len) {
		g_autofree char *reason =
			g_strdup_printf("does not exist: the marker has %u", operands->len);
		plan_site_omit(site, expression, "unknown", reason);
		return;
	}

	const struct sdt_operand *operand =
		&g_array_index(operands, struct sdt_operand, number - 1);
	struct fetch_type cast = argument->type;
	g_autoptr(GError) why = NULL;
	g_autofree char *value = sdt_operand_fetch(operand, opened->arch->machine, opened->symbols,
						   site->address, &why);
	if (!value || !check_cast(opened, operand, &cast, &why)) {
		omit(site, expression, value ? "cast" : "operand", why);
		return;
	}

	if (fetch_type_lacks_size(&cast))
		cast.bits = operand->size * 8;
	g_autofree char *type = fetch_type_format(&cast);
	g_autofree char *followed = g_strdup_printf("+0(%s)", value);
	struct fetch_argument fetch = { argument->name ? argument->name : expression,
					cast_follows(&cast) ? followed : value,
					type ? type : (char *)sdt_operand_type(operand) };
	add(opened, site, &fetch, expression, meaning_of(operand, &cast));
}

void marker_argument_add(const target *opened, struct plan_site *site, const GArray *operands,
			 const struct probe_argument *argument)
{
	if (argument->kind == ARGUMENT_PARAMS || argument->kind == ARGUMENT_VARS) {
		for (guint i = 0; i < operands->len; i++)
			add_operand(opened, site, operands, i + 1, argument);
	} else if (marker_argument_number(argument)) {
		add_operand(opened, site, operands, marker_argument_number(argument), argument);
	} else {
		g_autofree char *type = fetch_type_format(&argument->type);
		/* The kernel's default name, argN, would pass it off as one of the marker's. */
		g_autofree char *name = g_strdup_printf("raw%u", site->def->arguments->len + 1);
		struct fetch_argument fetch = { argument->name ? argument->name : name,
						argument->base, type };
		add(opened, site, &fetch, argument->base, (struct plan_argument){ 0 });
	}
}

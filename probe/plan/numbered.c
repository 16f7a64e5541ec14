#include "probe/plan/numbered.h"

#include "probe/plan/go_calls.h"
#include "tracefs/fetch.h"

static bool check_site(const target *opened, const struct plan_site *site, failure *why)
{
	if (go_find_goroutine(opened, site) != GOROUTINE_NONE)
		return failure_set(why, FAILURE_TYPE,
				   "has no fixed place in Go, which has conventions of its own") ||
		       failure_hint(why, "Name the parameter.");
	if (site->inlined->len)
		return failure_set(why, FAILURE_INLINED, "has no known place in an inlined call");
	bool is_at_entry = (site->role == ROLE_ENTRY || site->role == ROLE_PAIRED_ENTRY) &&
			   (site->address == site->function_address || site->is_at_call);
	return is_at_entry ||
	       failure_set(why, FAILURE_ENTRY_VALUE,
			   "is known only at the first instruction of a function") ||
	       failure_hint(why, "Probe the function itself. In unoptimized code, name no variable "
				 "in the same probe.");
}

static char *spell_slot(const struct arch *arch, const struct plan_site *site, uint64_t number)
{
	if (number <= arch->argument_register_count)
		return g_strconcat(
			"%", arch_register_name(arch, arch->argument_registers[number - 1]), NULL);
	uint64_t offset = arch->stack_arguments_offset - site->stack_shift +
			  (number - 1 - arch->argument_register_count) * arch->address_size;
	return g_strdup_printf("+%" G_GUINT64_FORMAT "(%%%s)", offset,
			       arch_register_name(arch, arch->stack_pointer));
}

bool numbered_argument_spell(const target *opened, const struct plan_site *site,
			     const struct fetch_type *type, GString *fetch, failure *why)
{
	struct fetch_shape shape;
	if (!fetch_parse(fetch->str, &shape, NULL) || shape.base != FETCH_ARGUMENT)
		return true;
	if (!check_site(opened, site, why))
		return false;
	bool is_pointer = shape.loads || type->count || fetch_type_is_string(type);
	if (is_pointer && opened->arch->address_size != sizeof(long))
		return failure_set(why, FAILURE_TYPE,
				   "is a pointer of 32 bits, which a raw fetch cannot follow") ||
		       failure_hint(why, "Name the parameter.");
	g_autofree char *slot = spell_slot(opened->arch, site, shape.number);
	g_autofree char *spelled =
		g_strdup_printf(is_pointer && !shape.loads ? "+0(%s)" : "%s", slot);
	const char *start = strstr(fetch->str, "$arg");
	gssize at = start - fetch->str;
	g_string_erase(fetch, at, (gssize)strcspn(start, ")"));
	g_string_insert(fetch, at, spelled);
	return true;
}

#include "tracefs/check_argument.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/fetch.h"
#include "tracefs/name.h"
#include "tracefs/type.h"

enum {
	/* The kernel compiles a fetch into 16 instructions, of which the last ends it. */
	MOST_INSTRUCTIONS = 15,
	/* Words in a 16 KiB kernel stack: the limit of $stackN and $argN. */
	MOST_STACK_SLOT = 2048,
	/* The kernel rewrites all %pd and %pD arguments of a probe into one buffer. */
	MOST_REWRITTEN_BYTES = 256,
	/* A string takes only its offset and length in the fixed part of a record. */
	STRING_FIELD_BYTES = 4,
};

/* An argument as the kernel sees it, after it has rewritten %pd and %pD. */
struct subject {
	const probe_def *def;
	const struct tracefs_features *features;
	struct fetch_shape shape;
	struct fetch_type type;
	size_t length;
	bool rewritten;
};

static bool need(bool present, const char *what, const char *since, GError **error)
{
	return present || error_set(error, ERROR_UNSUPPORTED,
				    "the kernel does not support %s (Linux %s does)", what, since);
}

static bool check_features(const struct subject *subject, GError **error)
{
	const struct tracefs_features *has = subject->features;
	const struct fetch_shape *shape = &subject->shape;
	enum fetch_type_kind kind = subject->type.kind;
	bool user = shape->any_user || kind == FETCH_TYPE_USTRING;
	bool immediate = shape->base == FETCH_NUMBER || shape->base == FETCH_TEXT;
	return need(has->hex_types || kind != FETCH_TYPE_HEX, "the x types", "4.9", error) &&
	       need(has->symbol_type || kind != FETCH_TYPE_SYMBOL, "the type symbol", "4.20",
		    error) &&
	       need(has->arrays || !subject->type.count, "arrays", "4.20", error) &&
	       need(has->user_memory || !user, "ustring and +u", "5.3", error) &&
	       need(has->immediates || !immediate, "constants", "5.4", error) &&
	       need(has->symstr || kind != FETCH_TYPE_SYMSTR, "the type symstr", "6.2", error) &&
	       need(has->char_type || kind != FETCH_TYPE_CHAR, "the type char", "6.3", error) &&
	       need(has->current_task || !shape->uses_task, "$current", "7.3", error) &&
	       need(has->per_cpu || !shape->per_cpu_steps, "this_cpu_ptr() and this_cpu_read()",
		    "7.3", error) &&
	       need(has->btf_names || shape->base != FETCH_BTF_NAME, "a name inside a raw fetch",
		    "6.5", error) &&
	       need(has->path_types || !subject->rewritten, "the types %pd and %pD", "6.10", error);
}

static bool refuse(GError **error, const char *reason)
{
	return error_set(error, ERROR_USAGE, "%s", reason);
}

static bool check_on_user_probe(const struct subject *subject, GError **error)
{
	if (fetch_needs_kernel(&subject->shape))
		return refuse(
			error,
			"$current, this_cpu_ptr() and this_cpu_read() work only in kernel probes");
	switch (subject->shape.base) {
	case FETCH_SYMBOL:
		refuse(error, "@SYMBOL reads only kernel symbols");
		return error_hint(error, "Name the program's variable without the @.");
	case FETCH_ARGUMENT:
	case FETCH_BTF_NAME:
		refuse(error, "$argN and names in a raw fetch work only in kernel probes");
		return error_hint(error, "Name the parameter, or its register.");
	case FETCH_TEXT:
		return refuse(error, "a uprobe cannot record a constant string");
	default:
		break;
	}
	if (subject->type.kind == FETCH_TYPE_SYMBOL || subject->type.kind == FETCH_TYPE_SYMSTR ||
	    subject->rewritten)
		return refuse(error, "symbol, symstr, %pd and %pD work only in kernel probes");
	return true;
}

static bool check_on_kernel_probe(const struct subject *subject, GError **error)
{
	enum fetch_base base = subject->shape.base;
	if (base == FETCH_FILE_OFFSET)
		return refuse(error, "@+OFFSET works only in uprobes");
	if ((base == FETCH_ARGUMENT || base == FETCH_STACK_SLOT) &&
	    subject->shape.number > MOST_STACK_SLOT)
		return error_set(error, ERROR_LIMIT, "the N of $stackN and $argN is at most %d",
				 MOST_STACK_SLOT);
	if ((base == FETCH_ARGUMENT || base == FETCH_RETVAL || base == FETCH_BTF_NAME) &&
	    !subject->shape.uses_task && !subject->def->place.symbol)
		return refuse(error, "$argN and $retval need a function's name, not an address");
	if (base != FETCH_ARGUMENT)
		return true;
	return need(subject->features->argument_numbers, "$argN", "4.20", error) &&
	       need(subject->features->entry_arguments || !subject->def->is_return,
		    "$argN in a return probe", "6.9", error);
}

static bool check_base(const struct subject *subject, GError **error)
{
	if (subject->shape.base == FETCH_RETVAL && !subject->def->is_return)
		return refuse(error, "$retval exists only in a %return probe");
	if (subject->shape.base == FETCH_REGISTER &&
	    !fetch_check_register(&subject->shape, subject->features->arch, error))
		return false;
	return subject->def->kind == PROBE_USER ? check_on_user_probe(subject, error)
						: check_on_kernel_probe(subject, error);
}

static bool ends_in_load(const struct fetch_shape *shape)
{
	return !shape->is_per_cpu[0] && (shape->loads || fetch_base_is_load(shape));
}

static bool is_own_string(const struct fetch_shape *shape)
{
	return shape->base == FETCH_COMM || shape->base == FETCH_TEXT;
}

static bool symstr_can_take(const struct subject *subject)
{
	const struct fetch_shape *shape = &subject->shape;
	if (ends_in_load(shape))
		return !shape->last_is_user;
	if (shape->is_per_cpu[0] || shape->base == FETCH_TASK)
		return false;
	if (shape->base == FETCH_ARGUMENT)
		return !subject->def->is_return;
	return shape->base != FETCH_NUMBER && shape->base != FETCH_STACK_POINTER;
}

static bool check_type_fits(const struct subject *subject, GError **error)
{
	const struct fetch_shape *shape = &subject->shape;
	const struct fetch_type *type = &subject->type;
	if (fetch_type_lacks_size(type))
		return refuse(error, "the type needs a size, as in u32");
	if (is_own_string(shape))
		return type->kind == FETCH_TYPE_NONE ||
		       (type->kind == FETCH_TYPE_STRING && !type->count) ||
		       refuse(error, "$comm and a constant string can only have the type string");
	if (shape->base == FETCH_BTF_NAME && !shape->loads && !shape->per_cpu_steps)
		return true;
	if (type->kind == FETCH_TYPE_SYMSTR && !symstr_can_take(subject))
		return refuse(error, "symstr needs a register, a stack slot or kernel memory");
	if (type->count && !ends_in_load(shape))
		return refuse(error, "an array must be in memory");
	if (type->count && shape->last_is_user && !fetch_type_is_string(type))
		return refuse(error, "the kernel cannot read an array of numbers from user memory");
	if (fetch_type_is_string(type) && !ends_in_load(shape) &&
	    (shape->base != FETCH_NUMBER || shape->per_cpu_steps)) {
		refuse(error, "a string must be in memory");
		return error_hint(error, "For a pointer to one, write +0(FETCH):string.");
	}
	return true;
}

static unsigned count_instructions(const struct subject *subject)
{
	const struct fetch_shape *shape = &subject->shape;
	const struct fetch_type *type = &subject->type;
	/* The last load doubles as the store, unless the value loaded is itself followed. */
	bool own_store = !ends_in_load(shape) || type->kind == FETCH_TYPE_SYMSTR ||
			 (fetch_type_is_string(type) && type->count);
	return 1 + fetch_base_is_load(shape) + shape->per_cpu_steps +
	       (shape->base == FETCH_SYMBOL) + shape->loads + own_store +
	       (type->kind == FETCH_TYPE_BITFIELD) + (type->count != 0);
}

static bool check_size(const struct subject *subject, GError **error)
{
	if (subject->length > PROBE_MOST_FETCH_BYTES)
		return error_set(error, ERROR_LIMIT,
				 "its fetch is %zu bytes long, and the kernel allows %d",
				 subject->length, PROBE_MOST_FETCH_BYTES);
	if (count_instructions(subject) > MOST_INSTRUCTIONS)
		return error_set(error, ERROR_LIMIT,
				 "its fetch has more levels of pointers than the kernel allows");
	return true;
}

static size_t field_bytes(const struct subject *subject)
{
	const struct fetch_type *type = &subject->type;
	size_t bytes = type->bits ? type->bits / 8 : sizeof(uint64_t);
	if (type->kind == FETCH_TYPE_CHAR)
		bytes = 1;
	if (fetch_type_is_string(type) || type->kind == FETCH_TYPE_SYMSTR ||
	    is_own_string(&subject->shape))
		bytes = STRING_FIELD_BYTES;
	return bytes * MAX(type->count, 1);
}

/* The kernel turns FETCH:%pd into +0x0(+0x28(FETCH)):string, and %pD into one load more. */
static void rewrite_path_type(struct subject *subject)
{
	bool is_file = subject->type.kind == FETCH_TYPE_FILE_NAME;
	if (!is_file && subject->type.kind != FETCH_TYPE_DENTRY_NAME)
		return;
	subject->rewritten = true;
	subject->length += strlen("+0x0(+0x28()):string") - strlen(":%pd");
	subject->length += is_file ? strlen("+0x48()") : 0;
	fetch_wrap_in_loads(&subject->shape, is_file ? 3 : 2);
	/* That is a load, which a string of its own does not allow. */
	subject->type.kind =
		is_own_string(&subject->shape) ? FETCH_TYPE_USTRING : FETCH_TYPE_STRING;
}

static bool subject_parse(struct subject *subject, const struct fetch_argument *argument,
			  GError **error)
{
	if (!fetch_parse(argument->fetch, &subject->shape, error) ||
	    (argument->type && !fetch_type_parse(argument->type, &subject->type, error)))
		return false;
	subject->length =
		strlen(argument->fetch) + (argument->type ? strlen(argument->type) + 1 : 0);
	rewrite_path_type(subject);
	return true;
}

static char *effective_name(const struct fetch_argument *argument, guint index)
{
	return argument->name ? g_strdup(argument->name) : g_strdup_printf("arg%u", index + 1);
}

static bool check_name(const probe_def *def, guint index, const struct fetch_argument *argument,
		       GError **error)
{
	g_autofree char *name = effective_name(argument, index);
	if (!name_check(NAME_ARGUMENT, name, error))
		return false;
	for (guint i = 0; i < index; i++) {
		const struct fetch_argument *earlier = probe_def_argument(def, i);
		g_autofree char *given = earlier->name ? NULL : effective_name(earlier, i);
		if (!g_strcmp0(name, given ? given : earlier->name)) {
			error_set(error, ERROR_USAGE, "another argument is named '%s' too", name);
			return error_hint(error, "Name one of them yourself: NAME=ARGUMENT");
		}
	}
	return true;
}

static void totals_add(struct argument_totals *totals, const struct subject *subject,
		       const struct fetch_argument *argument)
{
	size_t name_bytes = argument->name ? strlen(argument->name) + 1 : 0;
	totals->count++;
	totals->record_bytes += field_bytes(subject);
	totals->line_bytes += 1 + name_bytes + strlen(argument->fetch) +
			      (argument->type ? strlen(argument->type) + 1 : 0);
	if (subject->rewritten)
		totals->rewritten_bytes += name_bytes + subject->length + 1;
}

void argument_totals_add(struct argument_totals *totals, const struct fetch_argument *argument)
{
	struct subject subject = { 0 };
	if (subject_parse(&subject, argument, NULL))
		totals_add(totals, &subject, argument);
	else
		totals->count++;
}

static bool check_total(size_t total, size_t most, const char *what, GError **error)
{
	return total <= most ||
	       error_set(error, ERROR_LIMIT, "a probe has room for only %zu %s", most, what);
}

bool argument_check(const probe_def *def, const struct fetch_argument *argument,
		    const struct tracefs_features *features, struct argument_totals *totals,
		    GError **error)
{
	struct subject subject = { .def = def, .features = features };
	if (!check_name(def, totals->count, argument, error) ||
	    !subject_parse(&subject, argument, error) || !check_base(&subject, error) ||
	    !check_features(&subject, error) || !check_type_fits(&subject, error) ||
	    !check_size(&subject, error))
		return false;
	totals_add(totals, &subject, argument);
	return check_total(totals->count, PROBE_MOST_ARGUMENTS, "arguments", error) &&
	       check_total(totals->record_bytes, PROBE_MOST_RECORD_BYTES, "bytes of values",
			   error) &&
	       check_total(totals->line_bytes, PROBE_MOST_LINE_BYTES, "bytes of definition",
			   error) &&
	       check_total(totals->rewritten_bytes, MOST_REWRITTEN_BYTES,
			   "bytes of %pd and %pD fetches", error);
}

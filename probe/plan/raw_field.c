#include "probe/plan/raw_field.h"

#include "tracefs/fetch.h"

/* Whatever the program, the kernel loads its own words. */
enum {
	WORD_BYTES = sizeof(long)
};

static const expr *stack_word(const struct arch *arch, uint64_t offset, unsigned size)
{
	return expr_load(expr_register(arch->stack_pointer, offset), size, SPACE_DEFAULT);
}

static const expr *find_argument(const struct arch *arch, uint64_t number)
{
	if (number <= arch->argument_register_count)
		return expr_register(arch->argument_registers[number - 1], 0);
	return stack_word(arch,
			  arch->stack_arguments_offset +
				  (number - 1 - arch->argument_register_count) * WORD_BYTES,
			  WORD_BYTES);
}

/* The kernel adds the offset to the probe's address less the probe's own offset in the file. */
static const expr *find_file_offset(const struct fetch_place *place, const probe_def *def,
				    uint64_t offset)
{
	offset -= def->place.offset;
	return def->is_return ? expr_leaf(EXPR_LINK_ADDRESS, place->address + offset)
			      : expr_register(place->arch->instruction_pointer, offset);
}

/* Sets the innermost part of a fetch in @stored. It stays NULL if kp cannot know it. */
static void find_base(const struct fetch_place *place, const probe_def *def,
		      const struct fetch_shape *shape, struct storage *stored)
{
	const struct arch *arch = place->arch;
	g_autofree char *name = g_strndup(shape->name, shape->name_length);
	unsigned reg;
	stored->in_memory = fetch_base_is_load(shape);
	switch (shape->base) {
	case FETCH_REGISTER:
		stored->at = arch_find_register(arch, name, &reg) ? expr_register(reg, 0) : NULL;
		break;
	case FETCH_STACK_POINTER:
		stored->at = expr_register(arch->stack_pointer, 0);
		break;
	case FETCH_RETVAL:
		stored->at = expr_register(arch->result_registers[0], 0);
		break;
	case FETCH_STACK_SLOT:
		stored->at = stack_word(arch, shape->number * WORD_BYTES, WORD_BYTES);
		break;
	case FETCH_ARGUMENT:
		stored->at = def->is_return ? NULL : find_argument(arch, shape->number);
		break;
	case FETCH_SYMBOL:
		stored->at = expr_offset(expr_symbol(name), shape->number);
		break;
	case FETCH_FILE_OFFSET:
		stored->at = find_file_offset(place, def, shape->number);
		break;
	case FETCH_ADDRESS:
	case FETCH_NUMBER:
		stored->at = expr_constant(shape->number);
		break;
	case FETCH_COMM:
		stored->at = expr_leaf(EXPR_INPUT, INPUT_COMM);
		break;
	case FETCH_TASK:
		stored->at = expr_leaf(EXPR_INPUT, INPUT_TASK);
		break;
	case FETCH_TEXT:
	case FETCH_BTF_NAME:
		break;
	}
}

static const expr *word_of(const struct storage *stored)
{
	return stored->in_memory ? expr_load(stored->at, WORD_BYTES, SPACE_DEFAULT) : stored->at;
}

/* Applies to @stored what lies around the base, from the inside out. */
static void follow_steps(const struct fetch_shape *shape, struct storage *stored)
{
	for (unsigned i = shape->loads;; i--) {
		if (shape->is_per_cpu[i])
			*stored = (struct storage){ .at = expr_unary(EXPR_PER_CPU, 0,
								     word_of(stored)) };
		if (!i)
			return;
		*stored =
			(struct storage){ .at = expr_offset(word_of(stored), shape->offsets[i - 1]),
					  .in_memory = true };
	}
}

void field_of_fetch(const struct fetch_place *place, const probe_def *def, const char *fetch,
		    struct fetch_type type, struct plan_field *made)
{
	struct fetch_shape shape = { .base = FETCH_BTF_NAME };
	struct storage stored = { 0 };
	if (fetch_parse(fetch, &shape, NULL) && shape.loads <= FETCH_KEPT_OFFSETS &&
	    (def->kind == PROBE_KERNEL || !fetch_needs_kernel(&shape)))
		find_base(place, def, &shape, &stored);
	if (stored.at)
		follow_steps(&shape, &stored);
	bool keeps_default_type = !type.kind;
	if (!type.kind && (shape.base == FETCH_COMM || shape.base == FETCH_TEXT))
		type.kind = FETCH_TYPE_STRING;

	made->fetch = g_strdup(fetch);
	made->fetch_type = type;
	made->keeps_default_type = keeps_default_type;
	made->space = shape.last_is_user ? SPACE_USER : SPACE_DEFAULT;
	made->value = stored.at;
	/* The last load is of the type's size. A string or an array starts where that would read.
	 */
	unsigned size = type.kind == FETCH_TYPE_CHAR ? 1 : type.bits / CHAR_BIT;
	if (stored.at && stored.in_memory && !type.count && !fetch_type_is_string(&type))
		made->value = expr_load(stored.at, size ? size : WORD_BYTES, made->space);
	plan_field_apply_fetch_type(made, WORD_BYTES, def->kind == PROBE_USER);
}

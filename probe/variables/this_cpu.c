#include "probe/variables/this_cpu.h"

#include "value/made_type.h"

bool this_cpu_find_by_symbol(target *opened, const char *name, struct object *object, failure *why)
{
	struct type type = object->type;
	if (why->code != FAILURE_PER_CPU) {
		kernel_btf *btf = target_other_types(opened);
		if (!btf || !kernel_btf_per_cpu_variable(btf, name, &type))
			return false;
	}
	failure_clear(why);
	*object = object_in_memory(type, expr_symbol(name));
	return true;
}

/* Such addresses do not move with the kernel's code, so they go by a symbol among them. */
static const expr *name_template(target *opened, uint64_t address)
{
	const struct symbol *anchor =
		opened->image->kind == IMAGE_KERNEL
			? symbol_table_find(opened->symbols, "__per_cpu_start")
			: symbol_table_at(opened->symbols, address);
	return anchor ? expr_offset(expr_symbol(symbol_name(opened->symbols, anchor)),
				    address - anchor->address)
		      : NULL;
}

/* NULL unless @address lies in a per-CPU variable. */
static const expr *find_template(target *opened, const expr *address)
{
	if (address->op == EXPR_ADD) {
		const expr *start = find_template(opened, address->operands[0]);
		return start ? expr_binary(EXPR_ADD, start, address->operands[1]) : NULL;
	}
	if (address->op == EXPR_SYMBOL)
		return !opened->debug || target_symbol_is_per_cpu(opened, address->name) ? address
											 : NULL;
	return address->op == EXPR_LINK_ADDRESS && opened->text &&
			       kernel_text_is_per_cpu(opened->text, address->number)
		       ? name_template(opened, address->number)
		       : NULL;
}

bool this_cpu_take(const struct walker *walker, struct object *object, failure *why)
{
	struct piece *piece = object->location.pieces;
	const expr *template =
		piece->kind == PIECE_MEMORY ? find_template(walker->target, piece->value) : NULL;
	if (template) {
		piece->value = expr_unary(EXPR_PER_CPU, 0, template);
		return true;
	}
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind != TYPE_POINTER)
		return failure_set(
			why, FAILURE_TYPE,
			"takes a per-CPU variable or a pointer to one, and this is neither");
	const expr *pointer = object_number(walker, object, why), *guard = object->guard;
	template = find_template(walker->target, pointer);
	*object = object_of_value(type_make_pointer(info.target, (unsigned)info.size),
				  expr_unary(EXPR_PER_CPU, 0, template ? template : pointer));
	object->guard = guard;
	return !why->code;
}

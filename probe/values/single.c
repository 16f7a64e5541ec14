#include "probe/values/single.h"

#include "probe/values/counted.h"
#include "probe/values/value_names.h"
#include "probe/variables/byte_order.h"
#include "probe/variables/leaves.h"

enum {
	WORD_BITS = 64
};

static unsigned address_size(const struct field_maker *maker)
{
	return maker->walker->target->arch->address_size;
}

static bool is_word(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool refuse_absent(const struct field_maker *maker, enum absence absence)
{
	return failure_set_absence(maker->why, absence, maker->walker->target->arch);
}

static void apply_fetch_type(const struct field_maker *maker)
{
	plan_field_apply_fetch_type(maker->made, address_size(maker),
				    target_is_program(maker->walker->target));
}

static bool read_from(const struct field_maker *maker, const expr *address, struct fetch_type type)
{
	maker->made->fetch_type = type;
	maker->made->storage = (struct storage){ .at = address,
						 .in_memory = true,
						 .is_user = maker->request->user };
	maker->made->value = address;
	apply_fetch_type(maker);
	return true;
}

/* Strings and arrays are read from where they start. */
static bool read_in_place(const struct field_maker *maker, struct fetch_type type)
{
	struct piece piece = object_piece(maker->object, CHAR_BIT);
	if (piece.kind == PIECE_ABSENT)
		return refuse_absent(maker, piece.absence);
	if (piece.kind != PIECE_MEMORY || piece.bit_skip || maker->object->location.count > 1) {
		failure_set(maker->why, FAILURE_SPLIT, "is not in memory as a whole");
		return failure_hint(maker->why, "Name its elements one by one.");
	}
	return read_from(maker, piece.value, type);
}

static bool read_sequence(const struct field_maker *maker, const struct type_info *info,
			  struct fetch_type type)
{
	unsigned word = address_size(maker);
	bool is_address = info->kind == TYPE_POINTER || info->kind == TYPE_REFERENCE ||
			  (info->kind == TYPE_INTEGER && info->size == word && word == 8);
	if (!is_address && info->kind != TYPE_ARRAY &&
	    !(type.count && info->kind != TYPE_INTEGER)) {
		g_autofree char *cast = fetch_type_format(&type);
		return failure_set(
			maker->why, FAILURE_TYPE,
			"cannot be read as %s: it has type %s, which is no pointer or array", cast,
			maker->made->type_name);
	}
	if (info->kind == TYPE_INTEGER)
		*maker->caveat = "is a number, so its cast reads memory at that address";
	if (fetch_type_lacks_size(&type)) {
		struct type_info element;
		type_resolve(info->target, &element);
		type.bits = fetch_size_for(element.size * CHAR_BIT);
	}
	maker->made->is_member |= !is_address;
	return (!is_address || object_follow(maker->walker, maker->object, maker->why)) &&
	       read_in_place(maker, type) &&
	       (type.count ||
		counted_limit_text(maker, info->kind == TYPE_ARRAY ? info->count : 0));
}

static bool refuse_float(const struct field_maker *maker, uint64_t size)
{
	failure_set(maker->why, FAILURE_FLOAT,
		    maker->request->is_typed && size
			    ? "is a floating-point number of a size that kp does not show"
			    : "is a floating-point number, and probes have no type for those");
	return is_word(size) && object_piece(maker->object, size * CHAR_BIT).kind != PIECE_ABSENT &&
	       failure_hint(maker->why, "Record its bits with the cast :x%u.",
			    fetch_size_for(size * CHAR_BIT));
}

static bool read_array(const struct field_maker *maker, const struct type_info *info)
{
	struct type_info element;
	type_resolve(info->target, &element);
	if (type_is_text(maker->object->type) && !maker->object->length)
		return read_sequence(maker, info, (struct fetch_type){ FETCH_TYPE_STRING });
	if (element.kind == TYPE_FLOAT)
		return refuse_float(maker, 0);
	if (!info->count || !is_word(element.size)) {
		failure_set(maker->why, FAILURE_AGGREGATE, "is an array of %s",
			    info->count ? "wide values" : "unknown length");
		return failure_hint(
			maker->why,
			"Name an element, or say how many to read with a cast such as :x[4].");
	}
	if (info->count > FETCH_MOST_ELEMENTS)
		*maker->caveat =
			"is recorded up to its 64th element, the most that a fetch can hold";
	bool is_decimal =
		maker->request->is_typed && element.kind == TYPE_INTEGER && element.size > 1;
	struct fetch_type type = { .kind = element.is_signed ? FETCH_TYPE_SIGNED
					   : is_decimal	     ? FETCH_TYPE_UNSIGNED
							     : FETCH_TYPE_HEX,
				   .bits = (unsigned)element.size * CHAR_BIT,
				   .count = (unsigned)MIN(info->count, FETCH_MOST_ELEMENTS) };
	return read_sequence(maker, info, type);
}

static struct piece find_scalar(const struct field_maker *maker, unsigned bits)
{
	struct piece piece = object_piece(maker->object, bits);
	if (piece.absence == ABSENCE_SPLIT && maker->request->computes)
		return location_join(&maker->object->location, maker->object->bit_offset, bits);
	return piece;
}

static bool read_scalar(const struct field_maker *maker, unsigned bits, bool is_signed,
			struct fetch_type type)
{
	struct piece piece = find_scalar(maker, bits);
	if (piece.kind == PIECE_POINTER) {
		refuse_absent(maker, ABSENCE_OPTIMIZED_OUT);
		return failure_hint(maker->why,
				    "What it points to may still be readable, with -> or [0].");
	}
	if (piece.kind == PIECE_ABSENT)
		return refuse_absent(maker, piece.absence);
	struct plan_field *made = maker->made;
	made->fetch_type = type;
	made->storage = (struct storage){ .at = piece.value,
					  .in_memory = piece.kind == PIECE_MEMORY,
					  .bit_skip = (unsigned)piece.bit_skip,
					  .bits = bits,
					  .is_signed = is_signed,
					  .is_user = maker->request->user };
	made->value = storage_value(&made->storage, made->space);
	return true;
}

static bool read_cast(const struct field_maker *maker, const struct type_info *info)
{
	struct fetch_type type = maker->request->cast;
	if (type.count || fetch_type_is_string(&type))
		return read_sequence(maker, info, type);
	uint64_t own = maker->object->bit_size ? maker->object->bit_size : info->size * CHAR_BIT;
	if (fetch_type_lacks_size(&type))
		type.bits = fetch_size_for(own);
	unsigned wanted = type.kind == FETCH_TYPE_CHAR ? CHAR_BIT : address_size(maker) * CHAR_BIT;
	wanted = type.bits ? type.bits : wanted;
	/* What lies beyond a number is no part of it: the next variable, or leftovers. */
	if (own && own < wanted && fetch_type_is_number(&type) && !maker->object->bit_size &&
	    is_word(info->size)) {
		*maker->caveat = "is narrower than its cast, so it is recorded at its own size";
		type.bits = (unsigned)own;
		if (type.kind == FETCH_TYPE_SIGNED && !info->is_signed)
			type.kind = FETCH_TYPE_UNSIGNED;
	}
	if (!read_scalar(maker, (unsigned)(own ? MIN(own, wanted) : wanted),
			 type.kind == FETCH_TYPE_SIGNED, type))
		return false;
	apply_fetch_type(maker);
	return true;
}

static enum value_kind kind_of(const struct type_info *info)
{
	struct type_info pointee;
	if (info->kind == TYPE_POINTER || info->kind == TYPE_REFERENCE) {
		type_resolve(info->target, &pointee);
		return pointee.kind == TYPE_FUNCTION ? VALUE_SYMBOL : VALUE_HEX;
	}
	if (info->kind == TYPE_FLOAT)
		return VALUE_FLOAT;
	if (info->is_boolean)
		return VALUE_BOOLEAN;
	return info->is_character && !g_strcmp0(info->name, "char") ? VALUE_CHARACTER
								    : VALUE_INTEGER;
}

/* As the kernel declares file names. A `u8 *` or a writable one is more often a buffer. */
static bool is_unsigned_text(struct type type)
{
	g_autofree char *name = type_name(type);
	if (!g_str_equal(name, "unsigned char*"))
		return false;
	struct type_info pointer, element = { 0 };
	type_resolve(type, &pointer);
	pointer.target.source->describe(pointer.target, &element);
	return element.kind == TYPE_QUALIFIER && !g_strcmp0(element.name, "const");
}

bool object_is_text(const struct object *object)
{
	return type_is_text(object->type) ||
	       (is_unsigned_text(object->type) &&
		!(object->name && g_str_has_suffix(object->name, "addr")));
}

static bool check_float(const struct field_maker *maker, const struct type_info *info)
{
	if (object_piece(maker->object, info->size * CHAR_BIT).absence == ABSENCE_REGISTER)
		return failure_set(maker->why, FAILURE_REGISTER,
				   "is a floating-point number in %s, which probes cannot read",
				   maker->walker->target->arch->other_registers);
	return (maker->request->is_typed && info->size >= sizeof(float) && is_word(info->size)) ||
	       refuse_float(maker, info->size);
}

static bool check_scalar(const struct field_maker *maker, const struct type_info *info)
{
	bool is_number = info->kind != TYPE_UNKNOWN && info->kind != TYPE_VOID &&
			 info->kind != TYPE_FUNCTION;
	bool is_split = info->size > address_size(maker) &&
			find_scalar(maker, WORD_BITS).absence == ABSENCE_SPLIT;
	if (is_number && (maker->object->bit_size || (is_word(info->size) && !is_split)))
		return true;
	return failure_set(maker->why, FAILURE_TYPE, "has type %s, which a probe cannot record%s",
			   maker->made->type_name,
			   info->kind != TYPE_UNKNOWN && is_word(info->size) ? " from two registers"
									     : "");
}

/* A bitfield is shown in its declared type, which is wide enough for every enumerator. */
static void describe_scalar(const struct field_maker *maker, const struct type_info *info,
			    unsigned bits)
{
	struct value_type *type = &maker->made->field.type;
	*type = (struct value_type){ kind_of(info), bits, info->is_signed };
	maker->made->is_pointer = type->kind == VALUE_HEX;
	if (maker->request->is_typed)
		value_names_add(maker->walker, maker->object, type);
}

/* A definition keeps the bytes as they are, as perf's does. */
static bool put_in_host_order(const struct field_maker *maker, const struct type_info *info)
{
	if (!maker->request->is_typed || !object_is_big_endian(maker->object))
		return true;
	if (!maker->request->computes) {
		failure_set(
			maker->why, FAILURE_BACKEND,
			"is big-endian, and the kernel's filters would test its bytes the wrong way round");
		return failure_hint(maker->why, "To test them as they are, add the cast :x%u.",
				    fetch_size_for(info->size * CHAR_BIT));
	}
	maker->made->value = expr_unary(EXPR_SWAP, info->size, maker->made->value);
	if (object_is_ipv4(maker->object))
		maker->made->field.type.format = FORMAT_IPV4;
	return true;
}

/* A string that is always NULL here is shown like one that is NULL at some hits. */
static bool read_text(const struct field_maker *maker, const struct type_info *info)
{
	struct fetch_type type = { FETCH_TYPE_STRING };
	struct piece pointer = object_piece(maker->object, address_size(maker) * CHAR_BIT);
	return pointer.kind == PIECE_VALUE && pointer.value == expr_constant(0)
		       ? read_from(maker, pointer.value, type)
		       : read_sequence(maker, info, type);
}

static bool read_as_declared(const struct field_maker *maker, const struct type_info *info)
{
	if (info->kind == TYPE_ARRAY)
		return read_array(maker, info);
	if (maker->request->is_typed && !maker->request->keeps_pointers &&
	    object_is_text(maker->object))
		return read_text(maker, info);
	if ((info->kind == TYPE_FLOAT && !check_float(maker, info)) || !check_scalar(maker, info))
		return false;
	unsigned bits =
		maker->object->bit_size ? maker->object->bit_size : (unsigned)info->size * CHAR_BIT;
	struct fetch_type type = { info->is_signed ? FETCH_TYPE_SIGNED : FETCH_TYPE_HEX,
				   fetch_size_for(MAX(bits, info->size * CHAR_BIT)) };
	describe_scalar(maker, info, type.bits);
	return read_scalar(maker, MIN(bits, WORD_BITS), info->is_signed, type) &&
	       put_in_host_order(maker, info);
}

static bool read_object(const struct field_maker *maker)
{
	const struct field_request *request = maker->request;
	struct object *object = maker->object;
	struct type_info info, referent;
	if (request->reading)
		return counted_read_as_asked(maker);
	/* Without BPF, a slice of a fixed length can still be an array. */
	if (object->length &&
	    (request->is_general || request->cast.kind || object->length->op != EXPR_CONSTANT))
		return counted_read_slice(maker);
	bool is_done = false;
	if (fetch_type_is_string(&request->cast) && !request->cast.count &&
	    !counted_read_contents(maker, &is_done))
		return false;
	if (is_done)
		return true;
	type_resolve(object->type, &info);
	type_resolve(info.target, &referent);
	/* A reference to a number stands for the number. One to a struct gives its address. */
	if (info.kind == TYPE_REFERENCE && !type_is_compound(info.target) &&
	    referent.kind != TYPE_FUNCTION) {
		if (!object_follow(maker->walker, object, maker->why))
			return false;
		info = referent;
	}
	return request->cast.kind ? read_cast(maker, &info) : read_as_declared(maker, &info);
}

/* What the kernel's own trace shows of a definition is the kernel's, so that has no guard. */
static bool apply_guard(const struct field_maker *maker)
{
	struct plan_field *made = maker->made;
	if (!maker->object->guard || !maker->request->computes)
		return true;
	if (!maker->request->is_general &&
	    (made->field.count || made->field.type.kind == VALUE_TEXT))
		return failure_set(
			maker->why, FAILURE_BACKEND,
			"does not exist at every hit, and only BPF can check for that first");
	made->value = expr_guard(maker->object->guard, made->value);
	return true;
}

bool field_of_object(const struct walker *walker, const struct object *object,
		     const struct field_request *request, struct plan_field *made,
		     const char **caveat, failure *why)
{
	struct object followed = *object;
	struct field_maker maker = { walker, &followed, request, made, caveat, why };
	made->type_name = type_name(object->type);
	made->space = request->user ? SPACE_USER : SPACE_DEFAULT;
	return read_object(&maker) && apply_guard(&maker);
}

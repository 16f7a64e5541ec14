#include "probe/plan/recipe.h"

#include <inttypes.h>

#include "probe/variables/leaves.h"

struct reader_state {
	const struct walker *walker;
	struct fetch_place *place;
	struct object *object;
	const struct recipe_request *request;
	recipe *result;
	failure *why;
};

void recipe_clear(recipe *result)
{
	g_free(result->fetch);
	g_free(result->type);
	g_free(result->meaning.type_name);
	g_clear_pointer(&result->meaning.enumerators, g_array_unref);
	*result = (recipe){ 0 };
}

static uint64_t low_bits(uint64_t number, unsigned bits)
{
	return bits < 64 ? number & ((UINT64_C(1) << bits) - 1) : number;
}

/* The smallest fetch size that holds @bits. */
static unsigned container_of(uint64_t bits)
{
	return bits <= 8 ? 8 : bits <= 16 ? 16 : bits <= 32 ? 32 : 64;
}

static bool is_number(const struct fetch_type *type)
{
	return type->kind == FETCH_TYPE_UNSIGNED || type->kind == FETCH_TYPE_SIGNED ||
	       type->kind == FETCH_TYPE_HEX;
}

static bool refuse_absent(const struct reader_state *state, enum absence absence)
{
	return failure_set_absence(state->why, absence, state->walker->target->arch);
}

static bool finish(const struct reader_state *state, char *fetch, const struct fetch_type *type)
{
	state->result->fetch = fetch;
	state->result->type = fetch_type_format(type);
	return fetch;
}

/* Strings and arrays are read from where they start. */
static bool read_in_place(const struct reader_state *state, const struct fetch_type *type)
{
	struct piece piece = object_piece(state->object, 8);
	if (piece.kind == PIECE_ABSENT)
		return refuse_absent(state, piece.absence);
	if (piece.kind != PIECE_MEMORY || piece.bit_skip || state->object->location.count > 1) {
		failure_set(state->why, "split", "is not in memory as a whole");
		return failure_hint(state->why, "Name its elements one by one.");
	}
	return finish(
		state,
		fetch_text_of_memory(state->place, &piece.value, state->request->user, state->why),
		type);
}

static bool read_sequence(const struct reader_state *state, const struct type_info *info,
			  struct fetch_type type)
{
	unsigned word = state->walker->target->arch->address_size;
	bool is_address = info->kind == TYPE_POINTER || info->kind == TYPE_REFERENCE ||
			  (info->kind == TYPE_INTEGER && info->size == word && word == 8);
	if (!is_address && info->kind != TYPE_ARRAY &&
	    !(type.count && info->kind != TYPE_INTEGER)) {
		g_autofree char *cast = fetch_type_format(&type);
		return failure_set(
			state->why, "type",
			"cannot be read as %s: it has type %s, which is no pointer or array", cast,
			state->result->meaning.type_name);
	}
	if (info->kind == TYPE_INTEGER)
		state->result->caveat = "is a number, so its cast reads memory at that address";
	if (fetch_type_lacks_size(&type)) {
		struct type_info element;
		type_resolve(info->target, &element);
		type.bits = container_of(element.size * 8);
	}
	state->result->meaning.kind = type.count ? VALUE_KIND_ARRAY : VALUE_KIND_STRING;
	if (is_address && !object_follow(state->walker, state->object, 0, state->why))
		return false;
	return read_in_place(state, &type);
}

static bool is_word(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool refuse_float(const struct reader_state *state, uint64_t size)
{
	failure_set(state->why, "float",
		    "is a floating-point number, and probes have no type for those");
	return is_word(size) &&
	       failure_hint(state->why, "Record its bits with the cast :x%u, or use kp trace.",
			    container_of(size * 8));
}

static bool read_array(const struct reader_state *state, const struct type_info *info)
{
	struct type_info element;
	type_resolve(info->target, &element);
	if (type_is_text(state->object->type))
		return read_sequence(state, info, (struct fetch_type){ FETCH_TYPE_STRING });
	if (element.kind == TYPE_FLOAT)
		return refuse_float(state, 0);
	if (!info->count || !is_word(element.size)) {
		failure_set(state->why, "aggregate", "is an array of %s",
			    info->count ? "wide values" : "unknown length");
		return failure_hint(
			state->why,
			"Name an element, or say how many to read with a cast such as :x[4].");
	}
	if (info->count > FETCH_MOST_ELEMENTS)
		state->result->caveat =
			"is recorded up to its 64th element, the most that a fetch can hold";
	struct fetch_type type = { element.is_signed ? FETCH_TYPE_SIGNED : FETCH_TYPE_HEX,
				   (unsigned)element.size * 8,
				   .count = (unsigned)MIN(info->count, FETCH_MOST_ELEMENTS) };
	return read_sequence(state, info, type);
}

/* The kernel's only way to pick bits out of a word, and it knows no sign. */
static bool read_bits(const struct reader_state *state, char *fetch, uint64_t skip, unsigned bits,
		      bool is_signed)
{
	if (skip + bits > 64) {
		g_free(fetch);
		return refuse_absent(state, ABSENCE_SPLIT);
	}
	if (is_signed && !state->request->options->computed)
		state->result->caveat =
			"is signed, but the kernel can only cut it out of its word as an unsigned number";
	return finish(state, fetch,
		      &(struct fetch_type){ FETCH_TYPE_BITFIELD, container_of(skip + bits), bits,
					    (unsigned)skip });
}

static bool read_constant(const struct reader_state *state, uint64_t number, unsigned bits,
			  struct fetch_type type)
{
	number = low_bits(number, bits);
	bool is_negative = state->result->meaning.is_signed && number >> (bits - 1);
	if (is_negative)
		return finish(state,
			      g_strdup_printf("\\%" PRId64,
					      (int64_t)(number | ~low_bits(UINT64_MAX, bits))),
			      &type);
	return finish(state,
		      g_strdup_printf(number > UINT16_MAX ? "\\0x%" PRIx64 : "\\%" PRIu64, number),
		      &type);
}

static bool read_value(const struct reader_state *state, const struct piece *piece, unsigned bits,
		       struct fetch_type type)
{
	const struct value *value = &piece->value;
	struct plan_argument *meaning = &state->result->meaning;
	uint64_t shortfall;
	g_autofree char *fetch = fetch_text_of_base(state->place, value, &shortfall, state->why);
	if (!fetch)
		return false;
	uint64_t addend = value->offsets[value->loads] + shortfall * value->scale;
	if (*fetch == '\\')
		return read_constant(state, addend, bits, type);

	unsigned known = (unsigned)MIN(piece->bit_skip + bits, value->bits);
	if (low_bits(addend, known) || low_bits(value->scale, known) != 1) {
		if (!state->request->options->computed || piece->bit_skip || known < bits ||
		    meaning->kind == VALUE_KIND_RAW)
			return refuse_absent(state, ABSENCE_COMPUTED);
		meaning->scale = value->scale;
		meaning->addend = addend;
		return finish(state, g_steal_pointer(&fetch),
			      &(struct fetch_type){ FETCH_TYPE_HEX, container_of(bits) });
	}
	if (piece->bit_skip || bits != container_of(bits))
		return known < bits ? refuse_absent(state, ABSENCE_COMPUTED)
				    : read_bits(state, g_steal_pointer(&fetch), piece->bit_skip,
						bits, meaning->is_signed);
	if (known == bits)
		return finish(state, g_steal_pointer(&fetch), &type);

	/* It is kept narrower than its type, and extended when it is used. */
	bool extends_sign = value->extension == EXTENSION_SIGN;
	if (value->extension == EXTENSION_UNKNOWN ||
	    (extends_sign && (!meaning->is_signed || known != container_of(known))))
		return refuse_absent(state, ABSENCE_COMPUTED);
	meaning->bits = known;
	meaning->is_signed = extends_sign;
	if (known != container_of(known))
		return read_bits(state, g_steal_pointer(&fetch), 0, known, false);
	if (is_number(&type))
		type = (struct fetch_type){ extends_sign		  ? FETCH_TYPE_SIGNED
					    : type.kind == FETCH_TYPE_HEX ? FETCH_TYPE_HEX
									  : FETCH_TYPE_UNSIGNED,
					    known };
	return finish(state, g_steal_pointer(&fetch), &type);
}

static bool read_scalar(const struct reader_state *state, unsigned bits, struct fetch_type type)
{
	struct piece piece = object_piece(state->object, bits);
	state->result->meaning.bits = bits;
	if (piece.kind == PIECE_POINTER) {
		refuse_absent(state, ABSENCE_OPTIMIZED_OUT);
		return failure_hint(state->why,
				    "What it points to may still be readable, with -> or [0].");
	}
	if (piece.kind == PIECE_ABSENT)
		return refuse_absent(state, piece.absence);
	if (piece.kind == PIECE_VALUE)
		return read_value(state, &piece, bits, type);
	char *fetch =
		fetch_text_of_memory(state->place, &piece.value, state->request->user, state->why);
	if (fetch && (piece.bit_skip || bits != container_of(bits)))
		return read_bits(state, fetch, piece.bit_skip, bits,
				 state->result->meaning.is_signed);
	return finish(state, fetch, &type);
}

static bool read_cast(const struct reader_state *state, const struct type_info *info)
{
	struct fetch_type type = state->request->cast;
	if (type.count || fetch_type_is_string(&type))
		return read_sequence(state, info, type);
	uint64_t own = state->object->bit_size ? state->object->bit_size : info->size * 8;
	if (fetch_type_lacks_size(&type))
		type.bits = container_of(own);
	unsigned wanted = type.bits ? type.bits
			  : type.kind == FETCH_TYPE_CHAR
				  ? 8
				  : state->walker->target->arch->address_size * 8;
	state->result->meaning.is_signed = type.kind == FETCH_TYPE_SIGNED;
	/* What lies beyond a number is not part of it: the next variable, or leftovers in a
	 * register. */
	if (own && own < wanted && is_number(&type) && !state->object->bit_size &&
	    is_word(info->size)) {
		state->result->caveat =
			"is narrower than its cast, so it is recorded at its own size";
		type.bits = (unsigned)own;
		if (type.kind == FETCH_TYPE_SIGNED && !info->is_signed)
			type.kind = FETCH_TYPE_UNSIGNED;
		state->result->meaning.is_signed = type.kind == FETCH_TYPE_SIGNED;
	}
	return read_scalar(state, (unsigned)(own ? MIN(own, wanted) : wanted), type);
}

static enum plan_kind kind_of(const struct type_info *info)
{
	if (info->kind == TYPE_POINTER || info->kind == TYPE_REFERENCE)
		return VALUE_KIND_POINTER;
	if (info->kind == TYPE_ENUM)
		return VALUE_KIND_ENUM;
	if (info->kind == TYPE_FLOAT)
		return VALUE_KIND_FLOAT;
	if (info->is_boolean)
		return VALUE_KIND_BOOLEAN;
	return info->is_character && !g_strcmp0(info->name, "char") ? VALUE_KIND_CHARACTER
								    : VALUE_KIND_INTEGER;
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

static bool read_as_declared(const struct reader_state *state, const struct type_info *info)
{
	const struct plan_options *options = state->request->options;
	struct plan_argument *meaning = &state->result->meaning;
	if (info->kind == TYPE_ARRAY)
		return read_array(state, info);
	if (options->strings &&
	    (type_is_text(state->object->type) || is_unsigned_text(state->object->type)))
		return read_sequence(state, info, (struct fetch_type){ FETCH_TYPE_STRING });
	if (info->kind == TYPE_FLOAT &&
	    (!options->computed || info->size < 4 || !is_word(info->size))) {
		struct piece piece = object_piece(state->object, info->size * 8);
		if (piece.absence != ABSENCE_REGISTER)
			return refuse_float(state, info->size);
		return failure_set(state->why, "register",
				   "is a floating-point number in %s, which probes cannot read",
				   state->walker->target->arch->other_registers);
	}
	if (info->kind == TYPE_UNKNOWN || info->kind == TYPE_VOID || info->kind == TYPE_FUNCTION ||
	    (!state->object->bit_size &&
	     (!is_word(info->size) || (info->size > state->walker->target->arch->address_size &&
				       object_piece(state->object, 64).absence == ABSENCE_SPLIT))))
		return failure_set(state->why, "type", "has type %s, which a probe cannot record%s",
				   meaning->type_name,
				   info->kind != TYPE_UNKNOWN && is_word(info->size)
					   ? " from two registers"
					   : "");
	meaning->kind = kind_of(info);
	meaning->is_signed = info->is_signed;
	if (info->kind == TYPE_ENUM)
		meaning->enumerators = type_enumerators(state->object->type);
	unsigned bits =
		state->object->bit_size ? state->object->bit_size : (unsigned)info->size * 8;
	return read_scalar(
		state, MIN(bits, 64),
		(struct fetch_type){ info->is_signed ? FETCH_TYPE_SIGNED : FETCH_TYPE_HEX,
				     container_of(MAX(bits, info->size * 8)) });
}

static bool read_object(const struct walker *walker, struct fetch_place *place,
			struct object *object, const struct recipe_request *request, recipe *result,
			failure *why)
{
	struct reader_state state = { walker, place, object, request, result, why };
	struct type_info info;
	struct type_info referent;
	*result = (recipe){ .meaning = { .type_name = type_name(object->type), .scale = 1 } };
	place->external = object->external;
	if (fetch_type_is_string(&request->cast) && !request->cast.count &&
	    !object_find_text(walker, object, why))
		return false;
	type_resolve(object->type, &info);
	type_resolve(info.target, &referent);
	/* A reference to a number stands for the number. One to a struct gives its address. */
	if (info.kind == TYPE_REFERENCE && !type_is_compound(info.target) &&
	    referent.kind != TYPE_FUNCTION) {
		if (!object_follow(walker, object, 0, why))
			return false;
		info = referent;
	}
	return request->cast.kind ? read_cast(&state, &info) : read_as_declared(&state, &info);
}

static char *formula_text(const struct formula *formula)
{
	unsigned unused = 64 - formula->bits;
	int64_t scale = (int64_t)(formula->scale << unused) >> unused;
	int64_t addend = (int64_t)(formula->addend << unused) >> unused;
	GString *text = g_string_new(formula->fetch);
	if (scale != 1)
		g_string_append_printf(text, " * %" PRId64, scale);
	if (addend)
		g_string_append_printf(text, " %c %" PRIu64, addend < 0 ? '-' : '+',
				       addend < 0 ? -(uint64_t)addend : (uint64_t)addend);
	return g_string_free(text, FALSE);
}

static void find_formula(const struct walker *walker, struct fetch_place place,
			 struct object object, struct recipe_request request, failure *why)
{
	struct plan_options options = *request.options;
	options.computed = true;
	request.options = &options;
	g_auto(recipe) found = { 0 };
	g_auto(failure) other = { 0 };
	if (!read_object(walker, &place, &object, &request, &found, &other))
		return;
	const struct plan_argument *meaning = &found.meaning;
	struct formula formula = { g_steal_pointer(&found.fetch),
				   g_steal_pointer(&found.type),
				   meaning->scale,
				   meaning->addend,
				   meaning->bits,
				   meaning->is_signed };
	if (g_str_equal(why->code, "computed")) {
		g_autofree char *text = formula_text(&formula);
		failure_set(why, "computed", "is computed as %s, which a probe cannot do", text);
		failure_hint(why, "kp trace can show it.");
	}
	why->formula = formula;
}

bool recipe_of_object(const struct walker *walker, struct fetch_place *place,
		      const struct object *object, const struct recipe_request *request,
		      recipe *result, failure *why)
{
	struct object copy = *object;
	if (read_object(walker, place, &copy, request, result, why))
		return true;
	if (!request->options->computed &&
	    (g_str_equal(why->code, "computed") || g_str_equal(why->code, "float")))
		find_formula(walker, *place, *object, *request, why);
	return false;
}

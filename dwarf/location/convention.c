#include "dwarf/location/convention.h"

#include "dwarf/location/copying.h"

enum {
	WORD = 8,
	IN_REGISTERS_MOST = 2 * WORD,
	FLOAT_MEMBERS_MOST = 4,
	FIELDS_MOST = 1024
};

enum passing {
	PASSING_UNKNOWN,
	PASSING_WORDS,	  /* Each word in an integer or a float register. */
	PASSING_FLOATS,	  /* arm64: up to four floats of one size, a register each. */
	PASSING_STACK,	  /* A copy on the stack; a result, through a hidden pointer. */
	PASSING_INDIRECT, /* arm64: a pointer to a copy. */
};

struct shape {
	enum passing passing;
	uint64_t size;
	unsigned fields;
	unsigned floats;
	uint64_t float_size;
	bool mixed_floats;
	bool has_integer[2];
	uint8_t float_bytes[2]; /* A bit for each byte of the word. */
	bool has_wide_member;
	bool is_aggregate;
	bool is_result;
};

/* Notes what each word holds. False for what has rules of its own: packing, vectors, wide types. */
static bool survey(struct shape *shape, struct type type, uint64_t offset, unsigned depth)
{
	struct type_info info;
	type = type_resolve_defined(type, &info);
	if (depth > TYPE_DEPTH_MOST || shape->fields > FIELDS_MOST)
		return false;
	if (info.kind == TYPE_ARRAY) {
		uint64_t step = info.count ? info.size / info.count : 0;
		for (uint64_t i = 0; i < MIN(info.count, IN_REGISTERS_MOST); i++)
			if (!step || !survey(shape, info.target, offset + i * step, depth + 1))
				return false;
		return info.is_plain;
	}
	if (info.kind == TYPE_STRUCT || info.kind == TYPE_UNION) {
		g_autoptr(GArray) members = type_members(type);
		shape->fields++;
		shape->mixed_floats |= info.kind == TYPE_UNION;
		for (guint i = 0; i < members->len; i++) {
			struct type_member *member = &g_array_index(members, struct type_member, i);
			uint64_t at = offset + member->bit_offset / 8;
			if (member->bit_size && at < IN_REGISTERS_MOST)
				shape->has_integer[at / WORD] = true;
			else if (!member->bit_size && !survey(shape, member->type, at, depth + 1))
				return false;
		}
		/* An empty base class has no place of its own. */
		if (shape->is_result && (members->len || depth))
			return copying_of_class(type) == COPYING_PLAIN;
		return info.is_plain && members->len;
	}
	if (!info.size || info.size > WORD || offset % info.size || info.kind == TYPE_UNKNOWN)
		return false;
	shape->fields++;
	shape->has_wide_member |= info.size == WORD;
	if (info.kind == TYPE_FLOAT) {
		shape->mixed_floats |= shape->floats++ && shape->float_size != info.size;
		shape->float_size = info.size;
		if (offset < IN_REGISTERS_MOST)
			shape->float_bytes[offset / WORD] |= ((1U << info.size) - 1)
							     << offset % WORD;
	} else if (offset < IN_REGISTERS_MOST) {
		shape->has_integer[offset / WORD] = true;
	}
	return true;
}

/* Debug info leaves out unnamed bitfields, and for GCC one makes its word an integer. */
static bool has_unexplained_gap(const struct shape *shape)
{
	for (uint64_t at = 0; at < shape->size; at += WORD) {
		unsigned filled = shape->float_bytes[at / WORD];
		bool is_full = filled == (1U << MIN(shape->size - at, WORD)) - 1;
		bool is_padded = filled & 1 && shape->has_wide_member;
		if (!shape->has_integer[at / WORD] && !is_full && !is_padded)
			return true;
	}
	return false;
}

static bool is_copied_by_code(struct type type, unsigned depth, unsigned *budget)
{
	struct type_info info;
	type_resolve_defined(type, &info);
	if (depth > TYPE_DEPTH_MOST || !*budget)
		return false;
	--*budget;
	if (info.kind == TYPE_ARRAY)
		return is_copied_by_code(info.target, depth + 1, budget);
	if (info.kind != TYPE_STRUCT && info.kind != TYPE_UNION)
		return false;
	g_autoptr(GArray) members = type_members(type);
	for (guint i = 0; i < members->len; i++)
		if (is_copied_by_code(g_array_index(members, struct type_member, i).type, depth + 1,
				      budget))
			return true;
	return copying_of_class(type) == COPYING_BY_CODE;
}

/* On x86-64, whatever its members are. Only a vector of 32 or 64 bytes could fit in a register. */
static bool is_returned_in_memory(struct type type, uint64_t size)
{
	unsigned budget = FIELDS_MOST;
	return (size > IN_REGISTERS_MOST && size != 4ULL * WORD && size != 8ULL * WORD) ||
	       is_copied_by_code(type, 0, &budget);
}

static struct shape shape_of(const struct arch *arch, struct type type, bool is_result)
{
	struct type_info info;
	type_resolve_defined(type, &info);
	struct shape shape = { .size = info.size, .is_result = is_result };
	shape.is_aggregate = info.kind == TYPE_STRUCT || info.kind == TYPE_UNION;
	if (arch->machine == EM_386) {
		if (info.size && (!shape.is_aggregate || info.is_plain) &&
		    info.kind != TYPE_ARRAY && info.kind != TYPE_UNKNOWN &&
		    (shape.is_aggregate || info.size < 16))
			shape.passing = PASSING_STACK;
		return shape;
	}
	if (is_result && arch->machine == EM_X86_64 && shape.is_aggregate &&
	    is_returned_in_memory(type, shape.size)) {
		shape.passing = PASSING_STACK;
		return shape;
	}
	if (is_result && info.kind == TYPE_INTEGER && info.size == IN_REGISTERS_MOST)
		return (struct shape){ PASSING_WORDS, info.size, .has_integer = { true, true } };
	if (!survey(&shape, type, 0, 0))
		return shape;
	shape.passing = shape.size > IN_REGISTERS_MOST ? PASSING_STACK : PASSING_WORDS;
	if (arch->machine != EM_AARCH64) {
		if (shape.passing == PASSING_WORDS && has_unexplained_gap(&shape))
			shape.passing = PASSING_UNKNOWN;
		return shape;
	}

	bool only_floats = !shape.has_integer[0] && !shape.has_integer[1];
	if (only_floats && shape.mixed_floats)
		shape.passing = PASSING_UNKNOWN;
	else if (only_floats && shape.floats <= FLOAT_MEMBERS_MOST &&
		 shape.floats * shape.float_size == shape.size)
		shape.passing = PASSING_FLOATS;
	else if (shape.passing == PASSING_STACK)
		shape.passing = PASSING_INDIRECT;
	shape.has_integer[0] = shape.has_integer[1] = true;
	return shape;
}

/* What is left for the next argument. */
struct slots {
	const struct arch *arch;
	const unsigned *registers;
	unsigned integers;
	unsigned floats;
	uint64_t stack;
	bool unknown;
};

static bool take_registers(struct slots *slots, const struct shape *shape,
			   struct location *location)
{
	unsigned words = shape->size > WORD ? 2 : 1;
	unsigned integers = shape->has_integer[0] + (words == 2 && shape->has_integer[1]);
	if (integers > slots->integers || words - integers > slots->floats) {
		if (slots->arch->machine == EM_AARCH64)
			slots->integers = 0;
		return false;
	}
	slots->integers -= integers;
	slots->floats -= words - integers;
	location->count = words;
	for (unsigned i = 0; i < words; i++) {
		location->pieces[i] = piece_absent(ABSENCE_REGISTER);
		if (shape->has_integer[i])
			location->pieces[i] =
				piece_of(PIECE_VALUE, expr_register(*slots->registers++, 0));
		location->pieces[i].bit_size = 64;
	}
	return true;
}

static void place(struct slots *slots, struct shape shape, struct location *location)
{
	const struct arch *arch = slots->arch;
	slots->unknown |= shape.passing == PASSING_UNKNOWN;
	if (slots->unknown) {
		location_set(location, piece_absent(ABSENCE_CONVENTION));
	} else if (shape.passing == PASSING_INDIRECT) {
		place(slots, (struct shape){ PASSING_WORDS, WORD, .has_integer = { true } },
		      location);
		const expr *address = location->pieces[0].value;
		if (location->pieces[0].kind == PIECE_MEMORY)
			address = expr_load(address, WORD, SPACE_DEFAULT);
		location_set(location, piece_of(PIECE_MEMORY, address));
	} else if (shape.passing == PASSING_FLOATS && shape.floats <= slots->floats) {
		slots->floats -= shape.floats;
		location_set(location, piece_absent(ABSENCE_REGISTER));
	} else if (shape.passing != PASSING_WORDS || !take_registers(slots, &shape, location)) {
		if (shape.passing == PASSING_FLOATS)
			slots->floats = 0;
		location_set(location, piece_of(PIECE_MEMORY,
						expr_register(arch->stack_pointer, slots->stack)));
		slots->stack +=
			(shape.size + arch->address_size - 1) & -(uint64_t)arch->address_size;
	}
}

void convention_place_parameters(const struct arch *arch, struct type result, GArray *parameters)
{
	struct slots slots = { arch, arch->argument_registers, arch->argument_register_count,
			       arch->float_register_count, arch->stack_arguments_offset };
	/* x86 passes the address for a large result as a hidden first argument. arm64 uses x8. */
	struct shape returned = shape_of(arch, result, true);
	if (returned.is_aggregate && arch->machine != EM_AARCH64) {
		struct shape pointer = { arch->argument_register_count ? PASSING_WORDS
								       : PASSING_STACK,
					 arch->address_size, .has_integer = { true } };
		struct location hidden;
		slots.unknown = returned.passing == PASSING_UNKNOWN;
		if (returned.passing == PASSING_STACK)
			place(&slots, pointer, &hidden);
	}
	for (guint i = 0; i < parameters->len; i++) {
		struct variable *parameter = &g_array_index(parameters, struct variable, i);
		place(&slots, shape_of(arch, parameter->type, false), &parameter->location);
	}
}

static void place_i386_result(const struct arch *arch, struct type type, struct location *location)
{
	struct type_info info;
	type_resolve(type, &info);
	if (info.kind == TYPE_FLOAT) {
		location_set(location, piece_absent(ABSENCE_REGISTER));
		return;
	}
	location->count = 2;
	for (unsigned i = 0; i < 2; i++) {
		location->pieces[i] =
			piece_of(PIECE_VALUE, expr_register(arch->result_registers[i], 0));
		location->pieces[i].bit_size = 32;
	}
}

void convention_place_result(const struct arch *arch, struct type type, struct location *location)
{
	struct shape shape = shape_of(arch, type, true);
	struct slots slots = { arch, arch->result_registers, 2, FLOAT_MEMBERS_MOST };
	struct type_info info;
	type_resolve(type, &info);
	if (info.kind == TYPE_FLOAT)
		location_set(location, piece_absent(ABSENCE_REGISTER));
	else if (shape.passing == PASSING_STACK && !shape.is_aggregate)
		place_i386_result(arch, type, location);
	else if (shape.passing == PASSING_STACK)
		location_set(location,
			     piece_of(PIECE_MEMORY, expr_register(arch->result_registers[0], 0)));
	else if (shape.passing == PASSING_INDIRECT)
		location_set(location, piece_absent(ABSENCE_CONVENTION));
	else
		place(&slots, shape, location);
}

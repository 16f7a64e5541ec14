#include "dwarf/location/rust_result.h"

#include "dwarf/location/result_use.h"
#include "dwarf/read/die_type.h"
#include "dwarf/sites/entry_sites.h"

enum {
	WORD_BYTES = 8,
	/* Releases of rustc 1, by their second number. */
	FIRST_KNOWN_RELEASE = 61,
	MARKS_CHANGES_RELEASE =
		65, /* Its LLVM says when it has changed how a function is called. */
	LAST_STRICT_RELEASE =
		63, /* The forms of an enum share a register only if their types are equal... */
	FIRST_LENIENT_RELEASE = 80, /* ...or if they are integers or pointers of one size. */
};

enum form {
	FORM_EMPTY,
	FORM_ONE,
	FORM_TWO,
	FORM_MEMORY,
	FORM_UNKNOWN,
};

struct scalar {
	uint64_t offset, size;
	enum type_kind kind;
	bool is_signed;
	bool is_bit; /* It has two values, and the rest of its register may hold anything. */
};

struct passed {
	enum form form;
	struct scalar scalars[2];
};

/* The debug info shows neither repr(C) nor extern "C", and each changes how a result is passed. */
struct doubts {
	bool may_be_for_c;
	bool has_float;
};

struct survey {
	uint64_t release;
	struct doubts *doubts;
	unsigned depth;
};

static struct passed classify(struct survey survey, struct type type, uint64_t offset);

static struct passed classify_members(struct survey survey, struct type type, uint64_t offset)
{
	g_autoptr(GArray) members = type_members(type);
	struct passed whole = { FORM_EMPTY };
	for (guint i = 0; i < members->len; i++) {
		const struct type_member *member = &g_array_index(members, struct type_member, i);
		struct passed one =
			classify(survey, member->type, offset + member->bit_offset / CHAR_BIT);
		if (!whole.form) {
			whole = one;
		} else if (whole.form == FORM_ONE && one.form == FORM_ONE) {
			bool is_first = one.scalars[0].offset < whole.scalars[0].offset;
			whole = (struct passed){ FORM_TWO,
						 { (is_first ? one : whole).scalars[0],
						   (is_first ? whole : one).scalars[0] } };
		} else if (one.form) {
			whole.form = whole.form == FORM_UNKNOWN || one.form == FORM_UNKNOWN
					     ? FORM_UNKNOWN
					     : FORM_MEMORY;
		}
	}
	return whole;
}

/* The one number that all forms with data have in the same place, after @so_far and @next. */
static struct passed join_forms(struct survey survey, struct passed so_far, struct passed next)
{
	if (!so_far.form || !next.form)
		return so_far.form ? so_far : next;
	const struct scalar *a = so_far.scalars, *b = next.scalars;
	if (so_far.form != FORM_ONE || next.form != FORM_ONE)
		return (struct passed){ MAX(MAX(so_far.form, next.form), FORM_MEMORY) };
	if (a->offset != b->offset || a->size != b->size ||
	    (a->kind == TYPE_FLOAT) != (b->kind == TYPE_FLOAT))
		return (struct passed){ FORM_MEMORY };
	if ((a->kind != b->kind || a->is_signed != b->is_signed) &&
	    survey.release < FIRST_LENIENT_RELEASE)
		return (struct passed){ survey.release <= LAST_STRICT_RELEASE ? FORM_MEMORY
									      : FORM_UNKNOWN };
	so_far.scalars[0].is_bit &= b->is_bit;
	return so_far;
}

static struct passed classify_enum(struct survey survey, const GArray *forms,
				   const struct type_member *tag, uint64_t offset)
{
	struct passed data = { FORM_EMPTY };
	unsigned with_data = 0;
	bool has_niche = false, has_small_tags = true;
	for (guint i = 0; i < forms->len; i++) {
		const struct type_variant *form = &g_array_index(forms, struct type_variant, i);
		struct passed one = classify_members(survey, form->member.type, offset);
		with_data += one.form != FORM_EMPTY;
		has_niche |= form->is_default;
		has_small_tags &= form->tag <= 1;
		data = join_forms(survey, data, one);
	}
	struct passed own = classify(survey, tag->type, offset + tag->bit_offset / CHAR_BIT);
	if (!own.form)
		return with_data > 1 ? (struct passed){ FORM_UNKNOWN } : data;
	if (has_niche) {
		for (int i = 0; i < 2; i++)
			data.scalars[i].is_bit &= data.scalars[i].offset != own.scalars[0].offset;
		return with_data > 1 ? (struct passed){ FORM_MEMORY } : data;
	}
	own.scalars[0].is_bit = has_small_tags && own.scalars[0].size == 1;
	if (data.form == FORM_ONE)
		return (struct passed){ FORM_TWO, { own.scalars[0], data.scalars[0] } };
	return data.form ? (struct passed){ MAX(data.form, FORM_MEMORY) } : own;
}

static bool is_bit(struct type type, const struct type_info *info)
{
	g_autoptr(GArray) names = type_enumerators(type);
	for (guint i = 0; i < names->len; i++)
		if ((uint64_t)g_array_index(names, struct type_enumerator, i).value > 1)
			return false;
	return info->size == 1 && (info->is_boolean || names->len);
}

/* Tuples, references and the types of the standard library are not laid out for C. */
static bool is_programs_own(struct type type)
{
	struct type_info info;
	struct die entry = type_die(type_resolve(type, &info));
	g_autofree char *name = entry.unit ? die_qualified_name(&entry) : NULL;
	return !name || !g_regex_match_simple("^([(&*]|(core|alloc|std)::)", name, G_REGEX_RAW, 0);
}

static struct passed classify(struct survey survey, struct type type, uint64_t offset)
{
	struct type_info info;
	type_resolve(type, &info);
	if (!info.size)
		return (struct passed){ FORM_EMPTY };
	survey.doubts->has_float |= info.kind == TYPE_FLOAT;
	if (info.kind == TYPE_ARRAY && ++survey.depth < TYPE_DEPTH_MOST)
		classify(survey, info.target, offset);
	if (info.kind == TYPE_ARRAY)
		return (struct passed){ FORM_MEMORY };
	if (info.kind == TYPE_UNION || info.kind == TYPE_UNKNOWN ||
	    ++survey.depth > TYPE_DEPTH_MOST)
		return (struct passed){ FORM_UNKNOWN };
	if (info.kind != TYPE_STRUCT)
		return (struct passed){ FORM_ONE,
					{ { offset, info.size,
					    info.kind == TYPE_ENUM ? TYPE_INTEGER : info.kind,
					    info.is_signed, is_bit(type, &info) } } };
	struct type_member tag;
	g_autoptr(GArray) forms = type_variants(type, &tag);
	struct passed whole = forms->len ? classify_enum(survey, forms, &tag, offset)
					 : classify_members(survey, type, offset);
	if ((survey.depth == 1 || (whole.form == FORM_ONE && !forms->len)) && is_programs_own(type))
		survey.doubts->may_be_for_c = true;
	/* Padding beyond what the numbers need comes from an alignment that was asked for. */
	const struct scalar *last = &whole.scalars[whole.form == FORM_TWO];
	uint64_t alignment = MAX(whole.scalars[0].size, last->size);
	if ((whole.form == FORM_ONE || whole.form == FORM_TWO) &&
	    info.size != (whole.form == FORM_TWO ? 2 : 1) * alignment)
		whole.form = FORM_UNKNOWN;
	return whole;
}

static void add_piece(struct location *location, struct piece piece, uint64_t bytes)
{
	piece.bit_size = bytes * CHAR_BIT;
	if (bytes)
		location->pieces[location->count++] = piece;
}

static void place_scalars(const struct arch *arch, const struct passed *result,
			  struct location *location)
{
	const unsigned *next = arch->result_registers;
	uint64_t end = 0;
	location->count = 0;
	for (unsigned i = 0; i <= (result->form == FORM_TWO); i++) {
		const struct scalar *one = &result->scalars[i];
		add_piece(location, piece_absent(ABSENCE_OPTIMIZED_OUT), one->offset - end);
		end = one->offset + one->size;
		if (one->kind == TYPE_FLOAT)
			add_piece(location, piece_absent(ABSENCE_REGISTER), one->size);
		for (uint64_t done = 0; one->kind != TYPE_FLOAT && done < one->size;
		     done += WORD_BYTES)
			add_piece(location,
				  piece_of(PIECE_VALUE, expr_extend(expr_register(*next++, 0),
								    one->is_bit, false)),
				  MIN(one->size, WORD_BYTES));
	}
}

static uint64_t release_of(const struct unit *unit)
{
	const char *version = unit->producer ? strstr(unit->producer, "rustc version 1.") : NULL;
	return version ? g_ascii_strtoull(version + strlen("rustc version 1."), NULL, 10) : 0;
}

/* LLVM drops the half of a result that no caller of a local function uses, and may move the other.
 */
static bool may_lack_half(const struct site *site, const struct symbol *symbol, uint64_t release)
{
	if (release >= MARKS_CHANGES_RELEASE)
		return die_number(&site->function, DW_AT_calling_convention, DW_CC_normal) !=
		       DW_CC_normal;
	return symbol->binding == SYMBOL_LOCAL && !function_looks_unoptimized(&site->function);
}

/* Where the two conventions would differ, the code of a caller has to tell. */
static bool is_borne_out(debug_info *info, uint64_t entry, enum form form, uint64_t size,
			 const struct doubts *doubts)
{
	if (!doubts->may_be_for_c || size > 2ULL * WORD_BYTES || form == FORM_ONE)
		return true;
	if (doubts->has_float)
		return false;
	if (form == FORM_MEMORY && size <= WORD_BYTES)
		return true;
	return result_second_register_fate(info, entry) ==
	       (form == FORM_TWO ? RESULT_KEPT : RESULT_DROPPED);
}

void rust_place_result(debug_info *info, const struct site *site, struct type type,
		       struct location *location)
{
	const struct arch *arch = debug_info_arch(info);
	const symbol_table *symbols = debug_info_symbols(info);
	const struct symbol *symbol = symbol_table_at(symbols, site->address);
	struct doubts doubts = { 0 };
	struct survey survey = { release_of(site->function.unit), &doubts };
	struct type_info whole;
	type_resolve(type, &whole);
	location_set(location, piece_absent(ABSENCE_CONVENTION));
	/* A name that is not mangled is most likely for C to call. */
	if (arch->machine != EM_X86_64 || survey.release < FIRST_KNOWN_RELEASE || !symbol ||
	    !g_regex_match_simple("^_[RZ]", symbol_name(symbols, symbol), G_REGEX_RAW, 0))
		return;
	struct passed result = classify(survey, type, 0);
	if (!is_borne_out(info, symbol->address, result.form, whole.size, &doubts))
		return;
	bool is_small = whole.size <= 2ULL * WORD_BYTES;
	if (result.form == FORM_ONE ||
	    (result.form == FORM_TWO && is_small && !may_lack_half(site, symbol, survey.release)))
		place_scalars(arch, &result, location);
	else if (result.form == FORM_MEMORY && whole.size <= WORD_BYTES)
		location_set(location,
			     piece_of(PIECE_VALUE, expr_register(arch->result_registers[0], 0)));
	/* A local function need not hand the address back. */
	else if (result.form == FORM_MEMORY ||
		 (result.form == FORM_UNKNOWN && whole.size > 4ULL * WORD_BYTES))
		location_set(location,
			     piece_of(PIECE_MEMORY,
				      symbol->binding == SYMBOL_LOCAL
					      ? expr_leaf(EXPR_ENTRY_REGISTER,
							  arch->argument_registers[0])
					      : expr_register(arch->result_registers[0], 0)));
}

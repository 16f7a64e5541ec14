/*
 * Go's DWARF cannot be taken as it stands. It gives a variable one piece for each word that the
 * optimizer has kept, and nothing for padding or for a word that is gone. A string of which only
 * the length is used has a single place, which reads as that of the whole string.
 *
 * So at the entry the calling convention decides. Further on, each piece is matched to a word of
 * the type, and a piece that could be either of two words is not used.
 */
#include "dwarf/location/go_locate.h"

#include "dwarf/location/call_frames.h"
#include "dwarf/location/go_abi.h"
#include "dwarf/location/go_pieces.h"
#include "dwarf/read/die_type.h"
#include "dwarf/scope/scope.h"
#include "elf/go_code.h"

enum {
	NO_WORD = -1,
	/* This release may list a word twice, so the number of pieces says nothing. */
	REPEATS_PIECES = 16,
};

struct search {
	debug_info *info;
	const struct arch *arch;
	const struct site *site;
	const struct die *variable;
	const struct go_argument *argument; /* NULL for a local. */
	uint64_t entry;
	struct go_stack_check check;
	struct go_shape shape;
	struct location pieces;	   /* At the site. */
	struct list_entry stretch; /* Where those hold. */
	/* For each piece, the word that its place at the entry shows it to be. */
	int known[LOCATION_PIECES_MOST];
};

bool go_is_local(const struct site *site, const struct die *variable)
{
	return site->function.unit && variable->unit->language == DW_LANG_Go &&
	       !variable_is_static(variable) && !die_number(variable, DW_AT_external, 0);
}

/* Which word of the argument the caller puts in the place of @piece. */
static int word_passed_in(const struct search *search, const struct piece *piece)
{
	struct location passed;
	go_abi_locate(search->arch, search->argument, &passed);
	for (unsigned i = 0; piece->kind != PIECE_ABSENT && i < search->shape.count; i++) {
		const struct go_word *word = &search->shape.words[i];
		struct piece own = location_select(&passed, word->offset * 8, word->size * 8ULL);
		if (own.kind == piece->kind && piece_form(&own).reg == piece_form(piece).reg &&
		    piece_form(&own).offsets[0] == piece_form(piece).offsets[0])
			return (int)i;
	}
	return NO_WORD;
}

/* A list has the same pieces in each of its entries. A result's place is known only on the stack.
 */
static void identify_pieces(struct search *search)
{
	const struct go_argument *argument = search->argument;
	struct location first = { 0 };
	if (argument && !argument->is_result)
		go_pieces_at(search->arch, search->variable, search->entry, &first);
	else if (argument && !argument->in_registers)
		first = search->pieces;
	for (unsigned i = 0; i < search->pieces.count; i++)
		search->known[i] = first.count == search->pieces.count
					   ? word_passed_in(search, &first.pieces[i])
					   : NO_WORD;
}

static bool may_be_word(const struct search *search, int piece, int word)
{
	uint64_t bits = search->pieces.pieces[piece].bit_size;
	return (search->known[piece] == NO_WORD || search->known[piece] == word) &&
	       (bits == UINT64_MAX || bits == search->shape.words[word].size * 8ULL);
}

/* Gives each piece the nearest word that it may be, from the front (@step 1) or the back (-1). */
static bool match_words(const struct search *search, int step, int *words)
{
	int pieces = (int)search->pieces.count;
	int count = (int)search->shape.count;
	int piece = step > 0 ? 0 : pieces - 1;
	int matched = 0;
	for (int word = step > 0 ? 0 : count - 1; word >= 0 && word < count && matched < pieces;
	     word += step) {
		if (may_be_word(search, piece, word)) {
			words[piece] = word;
			piece += step;
			matched++;
		}
	}
	return matched == pieces;
}

static void place_words(struct search *search, struct piece *words)
{
	int earliest[LOCATION_PIECES_MOST];
	int latest[LOCATION_PIECES_MOST];
	identify_pieces(search);
	bool may_repeat =
		go_release_of(search->variable->unit) == REPEATS_PIECES && search->shape.count > 1;
	bool do_match =
		!may_repeat && match_words(search, 1, earliest) && match_words(search, -1, latest);
	for (unsigned i = 0; i < search->shape.count; i++)
		words[i] = piece_absent(do_match ? ABSENCE_OPTIMIZED_OUT : ABSENCE_UNLABELED);
	for (unsigned i = 0; !do_match && i < search->pieces.count; i++)
		if (search->known[i] != NO_WORD)
			words[search->known[i]] = search->pieces.pieces[i];
	for (unsigned i = 0; do_match && i < search->pieces.count; i++) {
		const struct piece *piece = &search->pieces.pieces[i];
		for (int word = earliest[i]; piece->kind != PIECE_ABSENT && word <= latest[i];
		     word++)
			words[word] = piece_absent(ABSENCE_UNLABELED);
		if (earliest[i] == latest[i])
			words[earliest[i]] = *piece;
	}
}

static bool is_unoptimized(const struct unit *unit)
{
	return unit->producer && strstr(unit->producer, " -N");
}

/* Whether a single place in memory is that of all the variable, and not of one of its words. */
static bool is_whole(const struct search *search)
{
	const struct piece *piece = search->pieces.pieces;
	if (search->pieces.count != 1 || piece->kind != PIECE_MEMORY ||
	    piece->bit_size != UINT64_MAX)
		return false;
	/* A word of its own would have been in a register before it came to the stack. */
	return !search->shape.is_split || go_pieces_are_fixed(search->variable) ||
	       is_unoptimized(search->variable->unit) ||
	       go_pieces_stay_in_frame(search->arch, search->variable);
}

/* An unoptimized function has pieces only in its prologue, with padding that may be miscounted. */
static void drop_padding(struct location *pieces)
{
	unsigned kept = 0;
	for (unsigned i = 0; i < pieces->count; i++)
		if (pieces->pieces[i].absence != ABSENCE_OPTIMIZED_OUT)
			pieces->pieces[kept++] = pieces->pieces[i];
	pieces->count = kept;
}

/* Whether the function has stored to @slot between its entry and the site. */
static bool is_filled(const struct search *search, const GArray *stores, const struct piece *slot)
{
	for (guint i = 0; i < stores->len; i++) {
		const struct go_store *store = &g_array_index(stores, struct go_store, i);
		struct frame_rule rule;
		if (call_frames_rule(debug_info_frames(search->info), store->address, &rule) &&
		    linear_of(rule.address, search->arch->address_size).offsets[0] +
				    piece_form(slot).offsets[0] ==
			    store->offset)
			return true;
	}
	return false;
}

/*
 * A parameter too large to split lives in its place for spilling once the prologue has stored it
 * there. DWARF goes on naming the registers that it came in, which miss any assignment.
 */
static void place_spilled_words(const struct search *search, struct piece *words)
{
	const struct go_argument *argument = search->argument;
	g_autoptr(GArray) stores = go_code_first_stores(debug_info_code(search->info),
							search->check.end, search->site->address);
	for (unsigned i = 0; i < search->shape.count; i++) {
		struct piece slot = go_piece_at_offset(
			search->arch, argument->offset + search->shape.words[i].offset);
		if (!argument->has_offset && stores->len)
			words[i] = piece_absent(ABSENCE_CONVENTION);
		else if (is_filled(search, stores, &slot))
			words[i] = slot;
	}
}

static bool may_be_spilled(const struct search *search)
{
	const struct go_argument *argument = search->argument;
	return argument && argument->in_registers && !argument->is_result &&
	       !argument->shape.is_split && !is_unoptimized(search->variable->unit);
}

static void drop_piece(struct piece *piece, enum absence absence)
{
	piece->kind = PIECE_ABSENT;
	piece->absence = absence;
}

/* Takes from @location, which has a piece for each word, those that a restart would have lost. */
static void drop_unread_words(const struct search *search, struct location *location)
{
	const struct go_argument *argument = search->argument;
	if (!argument || !argument->in_registers || argument->is_result ||
	    search->site->address < search->check.end)
		return;
	struct location passed;
	go_abi_locate(search->arch, argument, &passed);
	for (unsigned i = 0; i < MIN(passed.count, location->count); i++) {
		const struct piece *source = &passed.pieces[i];
		struct piece *piece = &location->pieces[i];
		bool is_reassigned = piece->kind == PIECE_VALUE
					     ? piece_form(piece).reg != piece_form(source).reg
					     : argument->shape.is_split;
		if (source->kind == PIECE_VALUE &&
		    !(search->check.kept >> piece_form(source).reg & 1) && !is_reassigned)
			drop_piece(piece, ABSENCE_UNREAD);
	}
}

/*
 * Before Go 1.17, the first place of a variable that is assigned early is said to hold from the
 * function's entry. No register holds anything there, and where it really starts is lost.
 */
static void drop_early_registers(struct search *search)
{
	if (search->stretch.low > search->entry ||
	    !go_code_uses_stack_convention(debug_info_symbols(search->info), search->entry))
		return;
	for (unsigned i = 0; i < search->pieces.count; i++)
		if (search->pieces.pieces[i].kind == PIECE_VALUE)
			drop_piece(&search->pieces.pieces[i], ABSENCE_OPTIMIZED_OUT);
}

/*
 * Since Go 1.25, a variable on the heap is described by the stack slot of the pointer to it. The
 * optimizer may never fill that slot, or share it with another variable.
 */
static bool has_unsure_pointer(const struct search *search)
{
	return search->pieces.count && expr_has(search->pieces.pieces[0].value, EXPR_LOAD) &&
	       !is_unoptimized(search->variable->unit);
}

static void locate_in_body(struct search *search, struct location *location)
{
	search->stretch = go_pieces_at(search->arch, search->variable, search->site->address,
				       &search->pieces);
	if (is_unoptimized(search->variable->unit))
		drop_padding(&search->pieces);
	if ((!search->pieces.count && !may_be_spilled(search)) || has_unsure_pointer(search)) {
		location_set(location, piece_absent(ABSENCE_OPTIMIZED_OUT));
		return;
	}
	drop_early_registers(search);
	bool has_shape = go_shape_of(search->arch, die_type(search->variable), &search->shape);
	if (has_shape && is_whole(search)) {
		*location = search->pieces;
	} else if (!has_shape || !search->shape.has_words) {
		location_set(location, piece_absent(ABSENCE_UNLABELED));
	} else {
		struct piece words[MAX_GO_WORDS];
		place_words(search, words);
		if (may_be_spilled(search))
			place_spilled_words(search, words);
		go_shape_locate(&search->shape, words, location);
		drop_unread_words(search, location);
	}
}

static const struct go_argument *find_argument(const GArray *arguments, const struct die *die)
{
	for (guint i = 0; arguments && i < arguments->len; i++) {
		const struct go_argument *argument =
			&g_array_index(arguments, struct go_argument, i);
		if (die ? !g_strcmp0(die_name(&argument->die), die_name(die)) : argument->is_result)
			return argument;
	}
	return NULL;
}

/* The frame's address at a function's entry, and again at its return instructions. */
static const expr *outer_frame(const struct arch *arch)
{
	return expr_register(arch->stack_pointer, arch->stack_arguments_offset);
}

/* A parameter that escapes is copied to the heap, and the function then uses only `&name`. */
static bool find_heap_pointer(const struct search *search, struct die *pointer)
{
	g_autofree char *name = g_strconcat("&", die_name(search->variable), NULL);
	for (bool more = die_child(&search->site->frame, pointer); more; more = die_next(pointer))
		if (!g_strcmp0(die_name(pointer), name))
			return true;
	return false;
}

static void locate_on_heap(const struct search *search, const struct die *pointer,
			   struct location *location)
{
	unsigned word = search->arch->address_size;
	go_locate_variable(search->info, search->site, pointer, location);
	struct piece piece = location_select(location, 0, word * 8ULL);
	if (piece.kind == PIECE_MEMORY)
		piece.value = expr_load(piece.value, word, SPACE_DEFAULT);
	location_set(location, piece.absence ? piece_absent(piece.absence)
					     : piece_of(PIECE_MEMORY, piece.value));
}

void go_locate_variable(debug_info *info, const struct site *site, const struct die *variable,
			struct location *location)
{
	struct search search = { info, debug_info_arch(info), site, variable };
	bool is_parameter = die_tag(variable) == DW_TAG_formal_parameter;
	uint32_t view;
	bool is_own = die_entry(&site->function, &search.entry, &view) && !site_is_inlined(site);
	g_autoptr(GArray) arguments =
		is_parameter && is_own ? go_abi_arguments(info, &site->function) : NULL;
	search.argument = find_argument(arguments, variable);
	search.check = go_code_stack_check(debug_info_code(info), search.entry);
	bool at_entry = is_own && site->address <= search.check.end;
	bool is_passed = search.argument && !search.argument->is_result;
	struct die declaration = go_abi_declaration(info, &site->function);
	struct die pointer;
	if (is_passed && (at_entry || !die_equal(&declaration, &site->function))) {
		go_abi_locate(search.arch, search.argument, location);
		drop_unread_words(&search, location);
	} else if (at_entry && site->kind == SITE_ENTRY) {
		location_set(location, piece_absent(ABSENCE_OPTIMIZED_OUT));
	} else if (is_parameter && find_heap_pointer(&search, &pointer)) {
		locate_on_heap(&search, &pointer, location);
		return;
	} else {
		locate_in_body(&search, location);
	}
	struct frame_rule rule = { .address = outer_frame(search.arch) };
	bool has_frame =
		at_entry || call_frames_rule(debug_info_frames(info), site->address, &rule);
	go_pieces_rebase(location, has_frame ? rule.address : NULL);
}

struct type go_locate_result(debug_info *info, const struct die *function, const struct die *result,
			     struct location *location)
{
	const struct arch *arch = debug_info_arch(info);
	g_autoptr(GArray) arguments = go_abi_arguments(info, function);
	const struct go_argument *found = find_argument(arguments, result);
	if (!found) {
		location_set(location, piece_absent(ABSENCE_CONVENTION));
		return (struct type){ 0 };
	}
	go_abi_locate(arch, found, location);
	go_pieces_rebase(location, outer_frame(arch));
	return die_type(&found->die);
}

#include "dwarf/location/locate.h"

#include "dwarf/location/call_frames.h"
#include "dwarf/location/expression.h"
#include "dwarf/location/go_locate.h"
#include "dwarf/location/passing.h"
#include "dwarf/read/die_type.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/entry_sites.h"
#include "dwarf/sites/flow.h"
#include "dwarf/sites/folding.h"
#include "elf/dynamic.h"
#include "elf/instruction.h"

enum {
	FRAME_RULES_MOST = 4096
};

struct place {
	debug_info *info;
	const struct site *site;
	uint64_t address;
	bool at_entry; /* Of the out-of-line function: nothing has run but its padding. */
};

static size_t entry_padding(debug_info *info, uint64_t entry)
{
	const struct symbol *fentry = symbol_table_find(debug_info_symbols(info), "__fentry__");
	struct code code = { debug_info_arch(info)->machine, entry,
			     elf_file_bytes_at(debug_info_code(info), entry) };
	return instruction_entry_padding(&code, fentry ? fentry->address : 0);
}

/* The first instruction after the padding may be the head of a loop, which the NOPs align. */
static bool is_in_padding(debug_info *info, const struct site *site, uint64_t entry)
{
	uint64_t end = entry + entry_padding(info, entry);
	return site->address < end ||
	       (site->address == end && !flow_may_jump_to(info, &site->function, end, end));
}

static struct place place_of(debug_info *info, const struct site *site)
{
	struct place place = { info, site, site->address };
	uint64_t entry;
	if (function_entry(info, &site->function, &entry))
		place.at_entry =
			site->address == entry || (site->address - entry <= MAX_ENTRY_PADDING &&
						   is_in_padding(info, site, entry));
	return place;
}

static unsigned frame_register(const expr *address)
{
	return linear_of(address, sizeof(uint32_t)).reg;
}

/*
 * A frame base that is a register holds only once the frame is set up, and while nothing is pushed.
 * That is where the frame's address follows the rule that most of the function's code has.
 */
static bool frame_is_set_up(const struct place *place)
{
	struct call_frames *frames = debug_info_frames(place->info);
	struct frame_rule here;
	struct frame_rule rule;
	struct list_entry range;
	struct list_walk walk = die_ranges(&place->site->function);
	if (!list_next(&walk, &range) || !call_frames_rule(frames, place->address, &here) ||
	    !call_frames_rule(frames, range.low, &rule))
		return !place->at_entry;
	const expr *bare = rule.address;
	const expr *widest = bare;
	uint64_t width = 0;
	for (unsigned i = 0; i < FRAME_RULES_MOST && rule.high < range.high; i++) {
		uint64_t low = rule.high;
		if (!call_frames_rule(frames, low, &rule) || rule.high <= low)
			break;
		uint64_t size = MIN(rule.high, range.high) - low;
		/* Once there is a frame pointer, the rules before and after it are prologue and
		 * epilogue. */
		bool outranks = frame_register(rule.address) != frame_register(bare) &&
				frame_register(widest) == frame_register(bare);
		bool outranked = frame_register(rule.address) == frame_register(bare) &&
				 frame_register(widest) != frame_register(bare);
		if (rule.address != bare && !outranked && (outranks || size > width)) {
			widest = rule.address;
			width = size;
		}
	}
	return here.address == widest;
}

static enum absence frame_address(void *data, enum frame_part part, const expr **value)
{
	const struct place *place = data;
	struct frame_rule rule;
	if (part != FRAME_ADDRESS ||
	    !call_frames_rule(debug_info_frames(place->info), place->address, &rule))
		return ABSENCE_NO_FRAME;
	*value = rule.address;
	return ABSENCE_NONE;
}

static bool find_expression(const struct die *die, unsigned name, uint64_t address, uint32_t view,
			    struct bytes *expression)
{
	struct list_entry entry;
	if (!die_location_at(die, name, address, view, &entry))
		return false;
	*expression = entry.expression;
	return true;
}

static enum absence frame_part(void *data, enum frame_part part, const expr **value)
{
	const struct place *place = data;
	const struct die *function = &place->site->function;
	struct bytes expression;
	if (part == FRAME_ADDRESS)
		return frame_address(data, part, value);
	if (!function->unit ||
	    !find_expression(function, DW_AT_frame_base, place->address, VIEW_LAST, &expression))
		return ABSENCE_NO_FRAME;
	struct expression_context context = { debug_info_arch(place->info), function->unit,
					      .frame = frame_address, data };
	struct location base;
	expression_evaluate(&context, expression, &base);
	const struct piece *piece = &base.pieces[0];
	if (piece->kind != PIECE_VALUE && piece->kind != PIECE_MEMORY)
		return ABSENCE_NO_FRAME;
	if (piece->kind == PIECE_VALUE && !frame_is_set_up(place))
		return place->at_entry ? ABSENCE_NOT_STORED : ABSENCE_NO_FRAME;
	*value = piece->value;
	return ABSENCE_NONE;
}

static void locate_constant(const struct attribute *attribute, struct location *location)
{
	struct piece piece = piece_absent(ABSENCE_COMPUTED);
	if (form_is_constant(attribute->value.form)) {
		piece = piece_of(PIECE_VALUE, expr_constant(attribute->value.number));
	} else if (form_is_block(attribute->value.form)) {
		piece = piece_of(PIECE_BYTES, expr_constant(0));
		piece.bytes = attribute->value.block;
	}
	location_set(location, piece);
}

/* A parameter's first location may start just after the entry's own row, or after the padding. */
static bool find_at_entry(const struct place *place, const struct die *variable,
			  struct bytes *expression)
{
	const struct site *site = place->site;
	if (!place->at_entry || site->kind != SITE_ENTRY || site_is_inlined(site) ||
	    die_tag(variable) != DW_TAG_formal_parameter)
		return false;
	if (find_expression(variable, DW_AT_location, place->address, 1, expression))
		return true;
	uint64_t after = place->address + entry_padding(place->info, place->address);
	return find_expression(variable, DW_AT_location, after, 0, expression) ||
	       find_expression(variable, DW_AT_location, after, 1, expression);
}

static bool carries_arguments(const struct arch *arch, unsigned reg)
{
	for (unsigned i = 0; i < arch->argument_register_count; i++)
		if (arch->argument_registers[i] == reg)
			return true;
	return false;
}

static void drop_piece(struct piece *piece)
{
	piece->kind = PIECE_ABSENT;
	piece->absence = ABSENCE_NOT_STORED;
}

static bool is_unfilled_register(const expr *node, const void *data)
{
	const struct arch *arch = data;
	return node->op == EXPR_REGISTER && node->number != arch->stack_pointer &&
	       !carries_arguments(arch, (unsigned)node->number);
}

/* GCC may name, from the entry on, the register that the prologue will move a parameter to. */
static void drop_unfilled_registers(const struct arch *arch, struct location *location)
{
	for (unsigned i = 0; arch->argument_register_count && i < location->count; i++)
		if (expr_any(location->pieces[i].value, is_unfilled_register, arch))
			drop_piece(&location->pieces[i]);
}

struct slot_check {
	const struct arch *arch;
	bool is_fixed;
};

static bool loads_unfilled_slot(const expr *node, const void *data)
{
	const struct slot_check *check = data;
	uint64_t reg, offset;
	if (node->op != EXPR_LOAD ||
	    !expr_is_based(node->operands[0], EXPR_REGISTER, &reg, &offset))
		return false;
	return reg == check->arch->stack_pointer
		       ? (int64_t)offset < (int64_t)check->arch->stack_arguments_offset
		       : check->is_fixed && !carries_arguments(check->arch, (unsigned)reg);
}

/* At the entry only the caller has written to the stack, and no register points into the frame. */
static void drop_unfilled_slots(const struct arch *arch, bool is_fixed, struct location *location)
{
	for (unsigned i = 0; i < location->count; i++) {
		struct piece *piece = &location->pieces[i];
		const expr *value = piece->kind == PIECE_MEMORY
					    ? expr_load(piece->value, 1, SPACE_DEFAULT)
					    : piece->value;
		if (expr_any(value, loads_unfilled_slot, &(struct slot_check){ arch, is_fixed }))
			drop_piece(piece);
	}
}

static bool names_stack_pointer(const struct arch *arch, struct bytes expression)
{
	return expression.size && expression.data[0] == DW_OP_breg0 + arch->stack_pointer;
}

static bool names_frame_base(struct bytes expression)
{
	return expression.size && expression.data[0] == DW_OP_fbreg;
}

/* One location for a whole function does not say from where on the slot is filled. */
static bool precedes_store(const struct place *place, const struct die *variable)
{
	const struct site *site = place->site;
	if (site->kind == SITE_INSTRUCTION)
		return site_is_in_prologue(place->info, site);
	return site->kind == SITE_ENTRY && site_is_inlined(site) &&
	       die_tag(variable) == DW_TAG_formal_parameter &&
	       !function_looks_unoptimized(&site->function);
}

static void locate_by_dwarf(struct place *place, const struct die *variable,
			    struct location *location)
{
	struct attribute attribute;
	struct die holder = *variable;
	location_set(location, piece_absent(ABSENCE_OPTIMIZED_OUT));
	if (!die_own_attribute(variable, DW_AT_location, &attribute)) {
		if (die_constant(variable, &attribute))
			locate_constant(&attribute, location);
		/* Only a static has a location that all copies of its function share. */
		holder = die_abstract(variable);
		if (!die_own_attribute(&holder, DW_AT_location, &attribute) ||
		    !form_is_block(attribute.value.form))
			return;
	}
	struct bytes expression;
	if (!find_expression(&holder, DW_AT_location, place->address, place->site->view,
			     &expression) &&
	    !find_at_entry(place, &holder, &expression))
		return;
	const struct arch *arch = debug_info_arch(place->info);
	bool is_own = die_equal(&holder, variable);
	struct expression_context context = { arch, holder.unit, place->at_entry,
					      is_own ? frame_part : NULL, place };
	expression_evaluate(&context, expression, location);

	bool is_fixed = form_is_block(attribute.value.form);
	bool is_unfilled = is_fixed && (place->at_entry ? names_stack_pointer(arch, expression)
							: names_frame_base(expression) &&
								  precedes_store(place, variable));
	if (!is_own && (expr_has(location->pieces[0].value, EXPR_REGISTER) ||
			expr_has(location->pieces[0].value, EXPR_ENTRY_REGISTER)))
		location_set(location, piece_absent(ABSENCE_OPTIMIZED_OUT));
	else if (is_unfilled)
		location_set(location, piece_absent(ABSENCE_NOT_STORED));
	else if (place->at_entry)
		drop_unfilled_slots(arch, is_fixed, location);
	if (place->at_entry && die_tag(variable) == DW_TAG_formal_parameter &&
	    unit_is_c_or_cxx(die_abstract(variable).unit) &&
	    die_number(&place->site->function, DW_AT_calling_convention, DW_CC_normal) ==
		    DW_CC_normal)
		drop_unfilled_registers(arch, location);
}

void variable_locate_linked(debug_info *info, const char *imported, struct location *location)
{
	const struct piece *piece = location->pieces;
	uint64_t address = piece->value->number;
	bool is_static = location->count == 1 && piece->kind == PIECE_MEMORY &&
			 piece->value->op == EXPR_LINK_ADDRESS;
	uint64_t slot;
	bool may_be_copied = is_static && elf_file_header(debug_info_code(info))->e_type == ET_DYN;
	if ((!imported && !may_be_copied) ||
	    !dynamic_find_slot(debug_info_code(info), imported, address, &slot))
		return;
	const expr *value = expr_load(expr_leaf(EXPR_LINK_ADDRESS, slot),
				      debug_info_arch(info)->address_size, SPACE_DEFAULT);
	location_set(location, piece_of(PIECE_MEMORY, value));
}

/* Under another convention, such as ms_abi, the caller leaves room that the prologue fills. */
static void doubt_home_slot(const struct place *place, const struct die *variable,
			    struct location *location)
{
	struct location usual = *location;
	passing_locate(place->info, place->site, variable, &usual);
	if (usual.pieces[0].kind == PIECE_VALUE)
		location_set(location, piece_absent(ABSENCE_CONVENTION));
}

/* At the entry of a function whose own code is gone. lld has moved its locations to address 0. */
static void locate_folded_parameter(debug_info *info, const struct site *site,
				    const struct die *parameter, struct location *location)
{
	locate_by_dwarf(&(struct place){ .info = info, .site = site, .at_entry = true }, parameter,
			location);
	if (location->pieces[0].kind == PIECE_ABSENT && passing_is_standard(info, site))
		passing_locate(info, site, parameter, location);
}

void variable_locate(debug_info *info, const struct site *site, const struct die *variable,
		     struct location *location)
{
	if (die_tag(variable) == DW_TAG_formal_parameter && site->function.unit &&
	    !folding_has_code(&site->function)) {
		locate_folded_parameter(info, site, variable, location);
		return;
	}
	if (go_is_local(site, variable)) {
		go_locate_variable(info, site, variable, location);
		return;
	}
	struct place place = place_of(info, site);
	locate_by_dwarf(&place, variable, location);
	bool is_unfilled = false;
	for (unsigned i = 0; i < location->count; i++)
		is_unfilled |= location->pieces[i].absence == ABSENCE_NOT_STORED;
	bool is_passed = place.at_entry && die_tag(variable) == DW_TAG_formal_parameter &&
			 !site_is_inlined(site);
	if (is_passed && is_unfilled && passing_is_standard(info, site))
		passing_locate(info, site, variable, location);
	else if (is_passed && location->pieces[0].kind == PIECE_MEMORY &&
		 piece_form(location->pieces).reg == debug_info_arch(info)->stack_pointer &&
		 function_looks_unoptimized(&site->function))
		doubt_home_slot(&place, variable, location);
	variable_locate_linked(info, NULL, location);
}

void pointee_locate(debug_info *info, const struct site *site, const struct piece *pointer,
		    struct location *location)
{
	struct place place = place_of(info, site);
	struct die pointee;
	if (die_in_section(pointer->pointee.unit, pointer->pointee.die, &pointee))
		locate_by_dwarf(&place, &pointee, location);
	else
		location_set(location, piece_absent(ABSENCE_OPTIMIZED_OUT));
}

/* It is an expression, or a variable that the compiler has made for it. */
static const expr *locate_bound(struct place *place, const struct attribute *bound)
{
	struct location location;
	struct die variable;
	struct type_info type;
	if (form_is_block(bound->value.form)) {
		struct expression_context context = { debug_info_arch(place->info), bound->unit,
						      place->at_entry, frame_part, place };
		expression_evaluate(&context, bound->value.block, &location);
		return location.count == 1 && location.pieces[0].kind == PIECE_MEMORY
			       ? location.pieces[0].value
			       : NULL;
	}
	if (!attribute_reference(bound, &variable))
		return NULL;
	locate_by_dwarf(place, &variable, &location);
	type_resolve(die_type(&variable), &type);
	struct piece number =
		location_join(&location, 0, MIN(type.size, sizeof(uint64_t)) * CHAR_BIT);
	return type.size && number.kind == PIECE_VALUE ? number.value : NULL;
}

const expr *array_locate_length(debug_info *info, const struct site *site, struct type array)
{
	struct type_info described;
	struct die range = type_die(type_resolve(array, &described));
	struct attribute bound;
	if (!range.unit || !site->function.unit || !die_child(&range, &range))
		return NULL;
	struct place place = place_of(info, site);
	if (die_own_attribute(&range, DW_AT_count, &bound))
		return locate_bound(&place, &bound);
	const expr *last = die_own_attribute(&range, DW_AT_upper_bound, &bound)
				   ? locate_bound(&place, &bound)
				   : NULL;
	return last ? expr_offset(last, 1) : NULL;
}

GArray *variable_ranges(const struct site *site, const struct die *variable)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct address_range));
	struct attribute attribute;
	struct list_walk walk = die_locations(variable, DW_AT_location);
	if (!die_own_attribute(variable, DW_AT_location, &attribute) ||
	    form_is_block(attribute.value.form)) {
		g_autoptr(GArray) path = variable->unit == site->frame.unit
						 ? die_path(&site->frame, variable->offset)
						 : NULL;
		walk = die_ranges(path && path->len > 1
					  ? &g_array_index(path, struct die, path->len - 2)
					  : &site->frame);
	}
	struct list_entry entry;
	while (list_next(&walk, &entry)) {
		struct address_range range = { entry.low, entry.high };
		if (range.low < range.high)
			g_array_append_val(ranges, range);
	}
	return ranges;
}

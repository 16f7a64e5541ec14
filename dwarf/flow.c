#include "dwarf/flow.h"

#include "dwarf/body.h"
#include "dwarf/lists.h"
#include "elf/instruction.h"

enum {
	PIECES_MOST = 64,
	NO_STEP = G_MAXUINT
};

struct step {
	uint64_t address;
	uint64_t target; /* Of a direct jump or branch; else 0. */
	bool follows;	 /* The instruction before runs on into it. */
	bool is_padding;
	bool always_jumps;
	guint first_source; /* The jumps to here are chained through `next_source`, last first. */
	guint next_source;
	uint64_t callee;      /* Of a direct call; else 0. */
	uint64_t callee_slot; /* Of a call through a pointer at a fixed place; else 0. */
};

struct flow {
	debug_info *info;
	GArray *steps;
	GHashTable *numbers;
	GArray *indirect_jumps;
	uint64_t entry;
	guint calls;
	bool is_usable;
};

static struct step *step_at(const struct flow *flow, guint number)
{
	return &g_array_index(flow->steps, struct step, number);
}

static guint number_at(const struct flow *flow, uint64_t address)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(flow->numbers, &address)) - 1;
}

static bool add_piece(struct flow *flow, debug_info *info, const struct list_entry *range)
{
	struct code code = { debug_info_arch(info)->machine, range->low,
			     elf_file_bytes_at(debug_info_code(info), range->low) };
	if (range->high < range->low || code.bytes.size < range->high - range->low)
		return false;
	code.bytes.size = range->high - range->low;
	g_autoptr(GArray) instructions = instruction_decode_all(&code, NULL);
	bool follows = false;
	/* A kernel goes on after the trap of a WARN(). */
	bool traps_resume = elf_file_section_named(debug_info_code(info), "__bug_table");
	for (guint i = 0; instructions && i < instructions->len; i++) {
		const struct instruction *one = &g_array_index(instructions, struct instruction, i);
		bool jumps = one->kind == INSTRUCTION_JUMP || one->kind == INSTRUCTION_BRANCH;
		if (one->kind == INSTRUCTION_UNKNOWN)
			return false;
		if (jumps && !one->has_target)
			g_array_append_val(flow->indirect_jumps, flow->steps->len);
		struct step step = { one->address,
				     jumps && one->has_target ? one->target : 0,
				     follows,
				     g_str_has_prefix(one->mnemonic, "nop") ||
					     g_str_equal(one->mnemonic, "int3"),
				     one->kind == INSTRUCTION_JUMP,
				     NO_STEP,
				     NO_STEP };
		if (one->kind == INSTRUCTION_CALL) {
			step.callee = one->target;
			step.callee_slot = one->memory;
			flow->calls++;
		}
		g_array_append_val(flow->steps, step);
		follows = one->kind != INSTRUCTION_JUMP && one->kind != INSTRUCTION_RETURN &&
			  (traps_resume || !g_str_equal(one->mnemonic, "ud2"));
	}
	return instructions;
}

static bool is_jumped_to(const struct flow *flow, const struct step *step)
{
	return step->first_source != NO_STEP || step->address == flow->entry;
}

static void link_jumps(struct flow *flow)
{
	for (guint i = 0; i < flow->steps->len; i++)
		g_hash_table_insert(flow->numbers, &step_at(flow, i)->address,
				    GUINT_TO_POINTER(i + 1));
	for (guint i = 0; i < flow->steps->len; i++) {
		guint target = number_at(flow, step_at(flow, i)->target);
		flow->calls += target == NO_STEP && step_at(flow, i)->target;
		if (target == NO_STEP)
			continue;
		step_at(flow, i)->next_source = step_at(flow, target)->first_source;
		step_at(flow, target)->first_source = i;
	}
	/* Padding leads on only if the instruction before it does. */
	for (guint i = 1; i + 1 < flow->steps->len; i++) {
		struct step *step = step_at(flow, i);
		if (!step->is_padding || is_jumped_to(flow, step))
			continue;
		step_at(flow, i + 1)->follows &= step->follows;
		step->callee = step_at(flow, i - 1)->callee;
		step->callee_slot = step_at(flow, i - 1)->callee_slot;
	}
}

struct flow *flow_of(debug_info *info, struct body *body)
{
	if (!body->flow) {
		struct flow *flow = body->flow = g_new(struct flow, 1);
		*flow = (struct flow){ info,
				       g_array_new(FALSE, FALSE, sizeof(struct step)),
				       g_hash_table_new(g_int64_hash, g_int64_equal),
				       g_array_new(FALSE, FALSE, sizeof(guint)),
				       body_frame(body, 0)->entry,
				       .is_usable = true };
		struct list_entry range;
		struct list_walk walk = die_ranges(&body->function);
		for (unsigned i = 0; flow->is_usable && list_next(&walk, &range); i++)
			flow->is_usable = i < PIECES_MOST && add_piece(flow, info, &range);
		link_jumps(flow);
	}
	return body->flow->is_usable ? body->flow : NULL;
}

void flow_free(struct flow *flow)
{
	if (!flow)
		return;
	g_hash_table_unref(flow->numbers);
	g_array_unref(flow->steps);
	g_array_unref(flow->indirect_jumps);
	g_free(flow);
}

/* x86 jumps end in their distance, of one byte or four. */
static bool holds_jump(struct bytes code, int64_t target)
{
	for (size_t end = 2; end <= code.size; end++) {
		const uint8_t *after = code.data + end;
		int64_t distance = target - (int64_t)end;
		if (distance == (int8_t)after[-1] && (after[-2] == 0xeb || after[-2] >> 4 == 7))
			return true;
		uint32_t long_distance = GUINT32_TO_LE((uint32_t)distance);
		if (end > sizeof(long_distance) &&
		    !memcmp(after - sizeof(long_distance), &long_distance, sizeof(long_distance)))
			return true;
	}
	return false;
}

bool flow_may_jump_to(debug_info *info, const struct die *function, uint64_t start,
		      uint64_t address)
{
	if (debug_info_arch(info)->machine == EM_AARCH64)
		return true;
	struct list_entry range;
	struct list_walk walk = die_ranges(function);
	for (unsigned i = 0; i < PIECES_MOST && list_next(&walk, &range); i++) {
		uint64_t low = MAX(range.low, start);
		struct bytes code = elf_file_bytes_at(debug_info_code(info), low);
		code.size = MIN(code.size, range.high - low);
		if (low < range.high && holds_jump(code, (int32_t)(address - low)))
			return true;
	}
	return false;
}

guint flow_call_count(const struct flow *flow)
{
	return flow->calls;
}

uint64_t flow_last_jump_back(const struct flow *flow, uint64_t address)
{
	guint number = number_at(flow, address);
	guint last = number == NO_STEP ? NO_STEP : step_at(flow, number)->first_source;
	return last != NO_STEP && last >= number ? step_at(flow, last)->address : 0;
}

GArray *flow_jumps_to(const struct flow *flow, uint64_t address)
{
	GArray *jumps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	guint number = flow ? number_at(flow, address) : NO_STEP;
	for (guint source = number == NO_STEP ? NO_STEP : step_at(flow, number)->first_source;
	     source != NO_STEP; source = step_at(flow, source)->next_source)
		g_array_append_val(jumps, step_at(flow, source)->address);
	return jumps;
}

uint64_t flow_jump_target(const struct flow *flow, uint64_t address)
{
	guint number = number_at(flow, address);
	return number != NO_STEP && step_at(flow, number)->always_jumps
		       ? step_at(flow, number)->target
		       : 0;
}

static bool is_run_into(const struct flow *flow, guint number)
{
	if (!step_at(flow, number)->follows)
		return false;
	const struct step *before = step_at(flow, number - 1);
	return (!before->callee && !before->callee_slot) ||
	       !dead_ends_include(debug_info_dead_ends(flow->info), before->callee,
				  before->callee_slot);
}

static void add_sources(const struct flow *flow, guint number, GArray *pending)
{
	const struct step *step = step_at(flow, number);
	guint before = number - 1;
	if (is_run_into(flow, number))
		g_array_append_val(pending, before);
	else if (!is_jumped_to(flow, step)) /* Then it is a case of a switch. */
		g_array_append_vals(pending, flow->indirect_jumps->data, flow->indirect_jumps->len);
	for (guint source = step->first_source; source != NO_STEP;
	     source = step_at(flow, source)->next_source)
		g_array_append_val(pending, source);
}

bool flow_walk_back(const struct flow *flow, uint64_t address,
		    enum flow_verdict (*visit)(uint64_t address, void *data), void *data)
{
	guint start = number_at(flow, address);
	if (start == NO_STEP)
		return false;
	g_autofree bool *seen = g_new0(bool, flow->steps->len);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint));
	bool reached_entry = address == flow->entry;
	add_sources(flow, start, pending);
	while (pending->len) {
		guint number = g_array_index(pending, guint, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		if (seen[number])
			continue;
		seen[number] = true;
		if (visit(step_at(flow, number)->address, data) == FLOW_STOP)
			continue;
		reached_entry |= step_at(flow, number)->address == flow->entry;
		add_sources(flow, number, pending);
	}
	return reached_entry;
}

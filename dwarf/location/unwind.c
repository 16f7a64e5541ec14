/*
 * libdwfl has an unwinder, but wants a session for each process, with its files open. The rules
 * belong to files, so one table here serves every process that maps one.
 */
#include "dwarf/location/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

enum {
	CACHED_RULES_MOST = 16384,
	OPERANDS_MOST = 16,
	ARM64_ADDRESS_BITS = 48, /* Pointer authentication signs the rest. */
};

struct unwind_table {
	Dwarf_CFI *eh_frame;
	Elf *debug_frame_file; /* Opened only when .eh_frame falls short. */
	Dwarf *dwarf;
	GHashTable *rules; /* Address to Dwarf_Frame, or to NULL. */
};

struct evaluation {
	const struct unwind_state *state;
	uint64_t frame_address;
	uint64_t operands[OPERANDS_MOST];
	unsigned count;
	bool failed;
};

unwind_table *unwind_table_new(elf_file *code, elf_file *debug)
{
	unwind_table *table = g_new0(unwind_table, 1);
	table->eh_frame = dwarf_getcfi_elf(elf_file_handle(code));
	if (debug && elf_file_section_named(debug, ".debug_frame"))
		table->debug_frame_file = elf_file_handle(debug);
	else if (elf_file_section_named(code, ".debug_frame"))
		table->debug_frame_file = elf_file_handle(code);
	table->rules = g_hash_table_new_full(NULL, NULL, NULL, free);
	return table;
}

void unwind_table_free(unwind_table *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->rules);
	dwarf_cfi_end(table->eh_frame);
	dwarf_end(table->dwarf);
	g_free(table);
}

static Dwarf_Frame *find_rules(unwind_table *table, uint64_t address)
{
	Dwarf_Frame *rules = NULL;
	if (g_hash_table_lookup_extended(table->rules, GSIZE_TO_POINTER(address), NULL,
					 (void **)&rules))
		return rules;
	if (dwarf_cfi_addrframe(table->eh_frame, address, &rules)) {
		if (table->debug_frame_file)
			table->dwarf = dwarf_begin_elf(g_steal_pointer(&table->debug_frame_file),
						       DWARF_C_READ, NULL);
		if (dwarf_cfi_addrframe(dwarf_getcfi(table->dwarf), address, &rules))
			rules = NULL;
	}
	if (g_hash_table_size(table->rules) == CACHED_RULES_MOST)
		g_hash_table_remove_all(table->rules);
	g_hash_table_insert(table->rules, GSIZE_TO_POINTER(address), rules);
	return rules;
}

static bool get_register(const struct unwind_state *state, uint64_t number, uint64_t *value)
{
	if (number >= UNWIND_REGISTERS || !(state->known >> number & 1))
		return false;
	*value = state->registers[number];
	return true;
}

static void set_register(struct unwind_state *state, unsigned number, uint64_t value)
{
	state->registers[number] = value;
	state->known |= UINT64_C(1) << number;
}

static bool load(const struct unwind_state *state, uint64_t address, uint64_t *value)
{
	struct reader reader = reader_start(state->stack, address - state->stack_address);
	*value = reader_uint(&reader, state->arch->address_size);
	return !reader.failed;
}

static void push(struct evaluation *run, uint64_t value)
{
	run->failed |= run->count == OPERANDS_MOST;
	if (!run->failed)
		run->operands[run->count++] = value;
}

static uint64_t pop(struct evaluation *run)
{
	run->failed |= !run->count;
	return run->failed ? 0 : run->operands[--run->count];
}

static void push_register(struct evaluation *run, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;
	run->failed |= !get_register(run->state, number, &value);
	push(run, value + offset);
}

static uint64_t combine(struct evaluation *run, unsigned operation)
{
	uint64_t right = pop(run);
	uint64_t left = pop(run);
	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		run->failed = true;
		return 0;
	}
}

/* What compilers, linkers and C libraries write: PLT stubs, signal frames, realigned stacks. */
static void execute(struct evaluation *run, const Dwarf_Op *op)
{
	uint64_t value = 0;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		push(run, op->atom - DW_OP_lit0);
	} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
		push(run, op->number);
	} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		push_register(run, op->atom - DW_OP_breg0, op->number);
	} else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
		push_register(run, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	} else if (op->atom == DW_OP_call_frame_cfa) {
		push(run, run->frame_address);
	} else if (op->atom == DW_OP_plus_uconst) {
		push(run, pop(run) + op->number);
	} else if (op->atom == DW_OP_deref) {
		value = pop(run);
		run->failed |= !load(run->state, value, &value);
		push(run, value);
	} else if (op->atom == DW_OP_drop) {
		pop(run);
	} else if (op->atom != DW_OP_stack_value) {
		push(run, combine(run, op->atom));
	}
}

static bool evaluate(const struct unwind_state *state, uint64_t frame_address, const Dwarf_Op *ops,
		     size_t count, uint64_t *value)
{
	struct evaluation run = { state, frame_address };
	for (size_t i = 0; i < count; i++)
		execute(&run, &ops[i]);
	*value = pop(&run);
	return !run.failed;
}

static bool recover(Dwarf_Frame *rules, const struct unwind_state *state, uint64_t frame_address,
		    unsigned number, bool holds_return, uint64_t *value)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops = NULL;
	size_t count = 0;
	if (dwarf_frame_register(rules, (int)number, room, &ops, &count))
		return false;
	/* libdw calls rbx undefined until a rule names it, so only a return address can be that. */
	if (!count)
		return !(ops && holds_return) && get_register(state, number, value);
	if (!evaluate(state, frame_address, ops, count, value))
		return false;
	unsigned last = ops[count - 1].atom;
	return last == DW_OP_stack_value || last == DW_OP_regx || load(state, *value, value);
}

static bool apply_rules(Dwarf_Frame *rules, const struct unwind_state *state,
			struct unwind_state *caller)
{
	const struct arch *arch = state->arch;
	bool is_signal = false;
	int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
	Dwarf_Op *ops = NULL;
	size_t count = 0;
	uint64_t frame_address = 0;
	uint64_t value = 0;
	if (link < 0 || dwarf_frame_cfa(rules, &ops, &count) ||
	    !evaluate(state, 0, ops, count, &frame_address))
		return false;
	for (unsigned number = 0; number < arch->instruction_pointer; number++)
		if (recover(rules, state, frame_address, number, false, &value))
			set_register(caller, number, value);
	set_register(caller, arch->stack_pointer, frame_address);
	if (!recover(rules, state, frame_address, (unsigned)link, true, &value))
		return false;
	set_register(caller, arch->instruction_pointer, value);
	caller->is_return = !is_signal;
	return true;
}

static bool follow_frame_pointer(const struct unwind_state *state, struct unwind_state *caller)
{
	const struct arch *arch = state->arch;
	unsigned number = arch == &arch_arm64 ? 29 : arch == &arch_x86_64 ? 6 : 5;
	uint64_t frame = 0;
	uint64_t saved = 0;
	uint64_t link = 0;
	if (!get_register(state, number, &frame) || frame < state->registers[arch->stack_pointer] ||
	    !load(state, frame, &saved) || !load(state, frame + arch->address_size, &link))
		return false;
	set_register(caller, number, saved);
	set_register(caller, arch->stack_pointer, frame + 2 * arch->address_size);
	set_register(caller, arch->instruction_pointer, link);
	caller->is_return = true;
	return true;
}

bool unwind_step(unwind_table *table, uint64_t address, struct unwind_state *state)
{
	const struct arch *arch = state->arch;
	struct unwind_state caller = *state;
	caller.known = 0;
	Dwarf_Frame *rules = table ? find_rules(table, address) : NULL;
	if (!(rules ? apply_rules(rules, state, &caller) : follow_frame_pointer(state, &caller)))
		return false;

	uint64_t *pc = &caller.registers[arch->instruction_pointer];
	if (arch == &arch_arm64)
		*pc &= (UINT64_C(1) << ARM64_ADDRESS_BITS) - 1;
	bool moved = *pc != state->registers[arch->instruction_pointer] ||
		     caller.registers[arch->stack_pointer] != state->registers[arch->stack_pointer];
	*state = caller;
	return moved && *pc;
}

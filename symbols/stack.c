#include "symbols/stack.h"

#include "symbols/source_lines.h"

enum {
	NONE = UNWIND_REGISTERS
};

/* DWARF's number for each bit of sample_regs_user. arm64 counts alike in both. */
static const uint8_t x86_64_numbers[] = { 0,  3,    2,	  1,	4,    5,    6,	  7,
					  16, NONE, NONE, NONE, NONE, NONE, NONE, NONE,
					  8,  9,    10,	  11,	12,   13,   14,	  15 };
static const uint8_t i386_numbers[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8 };

bool event_has_stacks(const struct recorded_event *event)
{
	const uint64_t copy = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN ||
	       (event->attr.sample_type & copy) == copy || recorded_event_is_off_cpu(event);
}

static const struct arch *choose_arch(const char *name, uint64_t abi)
{
	const struct arch *arch = !name				 ? arch_of_host()
				  : g_str_equal(name, "aarch64") ? &arch_arm64
				  : strstr(name, "86")		 ? &arch_x86_64
								 : NULL;
	if (abi != PERF_SAMPLE_REGS_ABI_32)
		return arch;
	return arch && arch != &arch_arm64 ? &arch_i386 : NULL;
}

static unsigned dwarf_number(const struct arch *arch, unsigned bit)
{
	if (arch == &arch_x86_64)
		return bit < sizeof(x86_64_numbers) ? x86_64_numbers[bit] : NONE;
	if (arch == &arch_i386)
		return bit < sizeof(i386_numbers) ? i386_numbers[bit] : NONE;
	return MIN(bit, NONE);
}

static bool start_unwinding(const char *arch, const struct perf_event_attr *attr,
			    const struct sample *sample, struct unwind_state *state)
{
	*state = (struct unwind_state){ choose_arch(arch, sample->registers_abi),
					.stack = sample->stack };
	if (!state->arch)
		return false;
	const uint8_t *value = sample->registers.data;
	for (uint64_t bits = attr->sample_regs_user; bits; bits &= bits - 1) {
		unsigned number = dwarf_number(state->arch, (unsigned)__builtin_ctzll(bits));
		if (number != NONE) {
			memcpy(&state->registers[number], value, sizeof(uint64_t));
			state->known |= UINT64_C(1) << number;
		}
		value += sizeof(uint64_t);
	}
	state->stack_address = state->registers[state->arch->stack_pointer];
	return state->known >> state->arch->instruction_pointer & 1;
}

void stack_push_with_inlined(struct stack *stack, unsigned depth_most, struct frame frame,
			     bool is_past)
{
	const struct function *holder = frame.function;
	uint64_t offset = frame.offset - (is_past && frame.distance);
	const struct inlined_call *call =
		holder ? binary_inlined_calls(frame.binary, offset) : NULL;
	for (; stack->depth < depth_most; call++) {
		frame.function = call && call->function ? call->function : holder;
		stack->frames[stack->depth++] = frame;
		if (!call || !call->function)
			return;
		frame.call_line = call->line;
	}
}

/* Like perf, shows a caller by the last byte of its call. */
static void unwind(machine *host, const struct thread *thread, struct unwind_state *state,
		   const struct stack_options *options, struct stack *stack)
{
	for (bool more = true; more && stack->depth < options->depth_most;) {
		uint64_t ip = state->registers[state->arch->instruction_pointer] - state->is_return;
		struct frame frame;
		machine_resolve(host, thread, ip, false, &frame);
		if (options->inlined == INLINED_IN_NONE)
			stack->frames[stack->depth++] = frame;
		else
			stack_push_with_inlined(stack, options->depth_most, frame, false);
		uint64_t address = 0;
		bool placed = binary_address(frame.binary, frame.offset, &address);
		/* With the file lost, its frame pointer cannot be taken for one. */
		more = (placed || frame.binary->kind == BINARY_JIT) &&
		       unwind_step(binary_unwind_table(frame.binary), address, state);
	}
}

static bool has_call_branches(const struct perf_event_attr *attr)
{
	const uint64_t levels = PERF_SAMPLE_BRANCH_PLM_ALL;
	uint64_t kinds = attr->branch_sample_type;
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       kinds & PERF_SAMPLE_BRANCH_CALL_STACK &&
	       (kinds & PERF_SAMPLE_BRANCH_USER || !(kinds & levels));
}

static void push_user_frame(machine *host, const struct thread *thread, uint64_t ip,
			    const struct stack_options *options, struct stack *stack)
{
	struct frame frame;
	machine_resolve(host, thread, ip, false, &frame);
	if (options->inlined == INLINED_IN_ALL)
		stack_push_with_inlined(stack, options->depth_most, frame, false);
	else if (stack->depth < options->depth_most)
		stack->frames[stack->depth++] = frame;
}

/*
 * With --call-graph lbr, the branches are the calls that have not returned, and each starts at its
 * call instruction. @walked is the rest of the kernel's chain, whose first address alone is sure.
 */
static void follow_branches(machine *host, const struct thread *thread, const struct sample *sample,
			    size_t walked, const struct stack_options *options, struct stack *stack)
{
	if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER && sample->ip)
		push_user_frame(host, thread, sample->ip, options, stack);
	else if (walked < sample->callchain_length)
		push_user_frame(host, thread, sample->callchain[walked], options, stack);
	else if (sample->branch_count)
		push_user_frame(host, thread, sample->branches[0].to, options, stack);
	for (size_t i = 0; i < sample->branch_count; i++)
		if ((int64_t)sample->branches[i].from > 0)
			push_user_frame(host, thread, sample->branches[i].from, options, stack);
}

void stack_resolve(machine *host, const char *arch, const struct thread *thread,
		   const struct recorded_event *event, const struct sample *sample,
		   const struct stack_options *options, struct stack *stack)
{
	struct unwind_state state;
	bool unwinds = sample->registers.size && sample->stack.size &&
		       start_unwinding(arch, &event->attr, sample, &state);
	uint64_t context = PERF_CONTEXT_USER;
	bool is_return = false;
	stack->depth = 0;
	for (size_t i = 0; i < sample->callchain_length && stack->depth < options->depth_most;
	     i++) {
		uint64_t ip = sample->callchain[i];
		if (ip == PERF_CONTEXT_USER && !unwinds && has_call_branches(&event->attr)) {
			follow_branches(host, thread, sample, i + 1, options, stack);
			return;
		}
		if (ip >= PERF_CONTEXT_MAX) {
			context = ip;
			is_return = false;
			continue;
		}
		if (context == PERF_CONTEXT_USER && unwinds)
			continue;
		struct frame *frame = &stack->frames[stack->depth++];
		if (context == PERF_CONTEXT_USER || context == PERF_CONTEXT_KERNEL)
			machine_resolve(host, context == PERF_CONTEXT_USER ? thread : NULL, ip,
					is_return, frame);
		else
			machine_resolve_foreign(host, ip, frame);
		if (G_UNLIKELY(options->inlined == INLINED_IN_ALL)) {
			/* On x86 a kprobe's address is given as if its int3 had run. */
			bool is_past = is_return || (context == PERF_CONTEXT_KERNEL &&
						     event->attr.type == PERF_TYPE_TRACEPOINT &&
						     choose_arch(arch, 0) == &arch_x86_64);
			stack->depth--;
			stack_push_with_inlined(stack, options->depth_most, *frame, is_past);
		}
		is_return = true;
	}
	if (unwinds)
		unwind(host, thread, &state, options, stack);
}

#include "bpf/assembler.h"

assembler *assembler_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct bpf_insn));
}

static void emit(assembler *out, int code, int to, int from, int16_t offset, int32_t number)
{
	struct bpf_insn instruction = { .code = (__u8)code,
					.dst_reg = (__u8)to,
					.src_reg = (__u8)from,
					.off = offset,
					.imm = number };
	g_array_append_val(out, instruction);
}

void emit_register(assembler *out, int op, int to, int from)
{
	emit(out, BPF_ALU64 | op | BPF_X, to, from, 0, 0);
}

void emit_number(assembler *out, int op, int to, int32_t number)
{
	emit(out, BPF_ALU64 | op, to, 0, 0, number);
}

void emit_swap(assembler *out, int reg, int32_t bits)
{
	emit(out, BPF_ALU | BPF_END | BPF_TO_BE, reg, 0, 0, bits);
}

void emit_constant(assembler *out, int to, uint64_t number)
{
	if ((int64_t)number == (int32_t)number) {
		emit_number(out, BPF_MOV, to, (int32_t)number);
		return;
	}
	emit(out, BPF_LD | BPF_DW, to, 0, 0, (int32_t)number);
	emit(out, 0, 0, 0, 0, (int32_t)(number >> 32));
}

void emit_load(assembler *out, int size, int to, int base, int16_t offset)
{
	emit(out, BPF_LDX | BPF_MEM | size, to, base, offset, 0);
}

void emit_store(assembler *out, int size, int base, int16_t offset, int from)
{
	emit(out, BPF_STX | BPF_MEM | size, base, from, offset, 0);
}

void emit_store_number(assembler *out, int size, int base, int16_t offset, int32_t number)
{
	emit(out, BPF_ST | BPF_MEM | size, base, 0, offset, number);
}

static void emit_jump(assembler *out, int code, int left, int right, int32_t number, label *target)
{
	*target = g_slist_prepend(*target, GUINT_TO_POINTER(out->len));
	emit(out, BPF_JMP | code, left, right, 0, number);
}

void emit_jump_register(assembler *out, int op, int left, int right, label *target)
{
	emit_jump(out, op | BPF_X, left, right, 0, target);
}

void emit_jump_number(assembler *out, int op, int left, int32_t number, label *target)
{
	emit_jump(out, op, left, 0, number, target);
}

void emit_goto(assembler *out, label *target)
{
	emit_jump(out, BPF_JA, 0, 0, 0, target);
}

void place_label(assembler *out, label *target)
{
	for (const GSList *jump = *target; jump; jump = jump->next) {
		guint index = GPOINTER_TO_UINT(jump->data);
		g_array_index(out, struct bpf_insn, index).off = (int16_t)(out->len - index - 1);
	}
	g_clear_slist(target, NULL);
}

void emit_call(assembler *out, enum bpf_func_id helper)
{
	emit(out, BPF_JMP | BPF_CALL, 0, 0, 0, (int32_t)helper);
}

void emit_return(assembler *out, int32_t result)
{
	emit_number(out, BPF_MOV, BPF_REG_0, result);
	emit(out, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void assembler_replace_calls(assembler *out, enum bpf_func_id helper, enum bpf_func_id other)
{
	for (guint i = 0; i < out->len; i++) {
		struct bpf_insn *instruction = &g_array_index(out, struct bpf_insn, i);
		if (instruction->code == (BPF_JMP | BPF_CALL) &&
		    instruction->imm == (int32_t)helper)
			instruction->imm = (int32_t)other;
	}
}

/* Writes BPF instructions. Arithmetic is on whole words, and all jumps go forward. */
#pragma once

#include <glib.h>
#include <linux/bpf.h>
#include <stdint.h>

/* Of struct bpf_insn. */
typedef GArray assembler;
/* The jumps that wait for a place. It starts as NULL, and place_label() makes it NULL again. */
typedef GSList *label;

assembler *assembler_new(void);

/* @op is BPF_ADD, BPF_MOV or the like. */
void emit_register(assembler *out, int op, int to, int from);
void emit_number(assembler *out, int op, int to, int32_t number);
/* Reverses the low @bits of @reg, on a little-endian processor, and clears the others. */
void emit_swap(assembler *out, int reg, int32_t bits);
void emit_constant(assembler *out, int to, uint64_t number);

/* @size is BPF_B, BPF_DW or the like. */
void emit_load(assembler *out, int size, int to, int base, int16_t offset);
void emit_store(assembler *out, int size, int base, int16_t offset, int from);
void emit_store_number(assembler *out, int size, int base, int16_t offset, int32_t number);

/* @op is BPF_JEQ or the like. */
void emit_jump_register(assembler *out, int op, int left, int right, label *target);
void emit_jump_number(assembler *out, int op, int left, int32_t number, label *target);
void emit_goto(assembler *out, label *target);
/* The jumps to @target so far go to the next instruction. */
void place_label(assembler *out, label *target);

void emit_call(assembler *out, enum bpf_func_id helper);
void emit_return(assembler *out, int32_t result);
void assembler_replace_calls(assembler *out, enum bpf_func_id helper, enum bpf_func_id other);

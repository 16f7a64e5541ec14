/*
 * Machine code of x86-64, i386 and arm64. Decoding fails with ERROR_UNSUPPORTED if Capstone was
 * built without the processor. Not for use from several threads.
 */
#pragma once

#include "elf/machine_code.h"

enum {
	MAX_ENTRY_PADDING = 1024
};

/* The instruction @offset bytes into @code, which must be less than its size. */
bool instruction_decode(const struct code *code, size_t offset, struct instruction *instruction,
			GError **error);
/* All of @code, as an array of struct instruction. */
GArray *instruction_decode_all(const struct code *code, GError **error);

enum boundary_verdict {
	BOUNDARY_YES,
	BOUNDARY_NO,	  /* Inside the instruction from `before` to `after`. */
	BOUNDARY_UNKNOWN, /* Decoding stopped at `before`. */
};

struct boundary {
	enum boundary_verdict verdict;
	size_t before;
	size_t after;
};

/* Whether an instruction starts @offset bytes into @code. Offset 0 and arm64 need no Capstone. */
bool instruction_boundary(const struct code *code, size_t offset, struct boundary *boundary,
			  GError **error);

/* The instruction of @code that holds @address. False if the code before it does not decode. */
bool instruction_decode_around(const struct code *code, uint64_t address,
			       struct instruction *instruction);
/* Whether @instruction returns, or may jump out of @code. */
bool instruction_leaves(const struct code *code, const struct instruction *instruction);

/* The rest needs no Capstone. @bytes starts at the instruction in question. */

/* Where the arm64 call, jump or branch @word at @address leads; 0 for any other instruction. */
uint64_t instruction_arm64_target(uint64_t address, uint32_t word);

/* Why the kernel would not put a uprobe here, to complete "cannot probe X: ..."; else NULL. */
const char *instruction_uprobe_refusal(unsigned machine, struct bytes bytes);
/*
 * Whether @offset of the function @code lies between an arm64 exclusive load and its store. A trap
 * there makes the store fail each time, so the loop around them never ends.
 */
bool instruction_is_in_exclusive(const struct code *code, size_t offset, bool is_kernel);
/* int3, ud2, brk and their like. */
bool instruction_is_trap(unsigned machine, struct bytes bytes);
/* Whether it is one of the few others that a kprobe can neither step over nor emulate. */
bool instruction_stops_kprobe(unsigned machine, struct bytes bytes);

/* Length of the endbr or bti that starts @bytes, or 0. */
size_t instruction_landing_pad(unsigned machine, struct bytes bytes);
/*
 * Length of the landing pad, NOPs and ftrace call that start a function; they change no argument.
 * -fpatchable-function-entry makes such NOPs. A call counts only if it goes to @fentry, the address
 * of __fentry__ (0 if unknown), or has not been relocated.
 */
size_t instruction_entry_padding(const struct code *code, uint64_t fentry);

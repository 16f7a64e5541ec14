/* The parts of probe/tables/table.h that the BPF programs include too. */
#pragma once

enum {
	MAX_TABLE_SLOTS = 512
};

enum hit_role {
	HIT_POINT, /* It stands alone. */
	HIT_BEGIN,
	HIT_END,
	HIT_STEP, /* It only follows a call: see code/call_step.h. */
	/* At a function's entry, it keeps the registers for the entry values of a later site. */
	HIT_SAVE_REGISTERS,
	/* At a kernel function's return, it reads again the user strings that were not in memory.
	 */
	HIT_RETRY,
};

enum slot_kind {
	SLOT_NUMBER,
	SLOT_STRING, /* Its address says whether it is the kernel's or a program's. */
	SLOT_USER_STRING,
	SLOT_STACK, /* Of the kernel at a kernel probe, and of the program at a user probe. */
	SLOT_USER_STACK,
};

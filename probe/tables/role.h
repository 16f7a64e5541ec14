/* The parts of probe/tables/table.h that the BPF programs include too. */
#pragma once

enum {
	MAX_TABLE_SLOTS = 512,
	MAX_ENTRY_VALUES = 16, /* Words of memory that the entry of one call keeps. */
	/* The limit of a text is the most bytes to read, and says whether there may be more. */
	MAX_TEXT_BYTES = 0xfff,
	TEXT_MAY_GO_ON = 0x1000,
	/* Above the bits in which two frames can differ stands the number of an inlined copy. */
	FRAME_COPY_SHIFT = 48,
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
	SLOT_BYTES, /* The same two, with a length in place of a NUL. */
	SLOT_USER_BYTES,
	SLOT_PATH,   /* The whole path of a struct path... */
	SLOT_DENTRY, /* ...or of a dentry, from the root of its filesystem. */
	SLOT_STACK,  /* Of the kernel at a kernel probe, and of the program at a user probe. */
	SLOT_USER_STACK,
};

static inline int slot_kind_is_text(enum slot_kind kind)
{
	return kind != SLOT_NUMBER && kind < SLOT_STACK;
}

static inline int slot_kind_is_user_text(enum slot_kind kind)
{
	return kind == SLOT_USER_STRING || kind == SLOT_USER_BYTES;
}

static inline int slot_kind_is_counted(enum slot_kind kind)
{
	return kind == SLOT_BYTES || kind == SLOT_USER_BYTES;
}

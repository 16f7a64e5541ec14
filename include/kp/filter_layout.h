/* How kp hands a hit to a compiled filter. Objects depend on it, so it never changes. */
#pragma once

#define KP_NAMES_SECTION ".rodata.kp_names"

enum {
	KP_ARGUMENTS_MOST = 16, /* That one filter reads. */
	KP_NAME_BYTES = 124,
	KP_HITS_MOST = 4096, /* That are being filtered at one moment. */
};

enum kp_state {
	KP_MISSING,
	KP_NUMBER,
	KP_USER_STRING,	  /* The value is its address. */
	KP_KERNEL_STRING, /* Likewise. */
	KP_OWN_STRING,	  /* It is in `text`. */
};

enum kp_wish {
	KP_WANTS_ANY = KP_ARGUMENTS_MOST,
	KP_WANTS_STRING,
};

/* One for each use of an argument. Before loading, kp puts the slot in place of the wish. */
struct kp_name {
	__u32 slot;
	char text[KP_NAME_BYTES];
};

/* In the map kp_hits, under the address of the program's context. */
struct kp_hit {
	__u64 values[KP_ARGUMENTS_MOST];
	__u8 states[KP_ARGUMENTS_MOST];
	char text[16];
};

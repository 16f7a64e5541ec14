/* What kp shares with the programs of bpf/kernel/watch.h. */
#pragma once

#include <linux/types.h>

/* One for each watched variable. */
struct watch_state {
	__u64 cgroup;	 /* Its id, or 0. */
	__u32 length;	 /* Of the breakpoint. */
	__u32 mm_offset; /* Of `mm` in a task_struct, for a program's variable; else 0. */
	__u64 runs;	 /* Of the program. The breakpoint also counts the traps that skip it. */
	__u64 sequence;
};

struct watch_start_key {
	__u32 process; /* 0 for the kernel. */
	__u32 watch;
};

/* The bytes as they were before the first write that is seen. */
struct watch_start {
	__u64 address, bytes;
	__u64 time; /* Before they were read. 0 once a write has taken them along. */
};

struct write_record {
	__u64 time; /* After `bytes` were read, by CLOCK_MONOTONIC. */
	__u64 sequence;
	__u64 memory; /* The task's mm_struct, for a program's variable; else 0. */
	__u64 address, bytes;
	struct watch_start start; /* If it has a time. */
	char comm[16];
	__u8 watch;
	__u8 is_in_target;
	__u8 is_disturbed; /* Another CPU took a number meanwhile. */
	__u8 is_repeating; /* The writer is a string instruction that has not finished. */
};

/* For the program that reads the kernel's memory. */
struct peek {
	__u64 address, length, bytes;
};

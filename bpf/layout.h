/*
 * What kp and its BPF programs share. The programs are compiled once, with kp; a question reaches
 * them as data. `settings` is frozen before they are verified, so the kernel drops the code that a
 * question does not need, and turns a lone site's fetches into straight loads.
 */
#pragma once

#include <linux/types.h>

#include "code/bit_test.h"
#include "code/call_step.h"
#include "include/kp/filter_layout.h"

enum {
	READING_LOADS_MOST = 15,
	KEY_FIELDS_MOST = 8,
	FIELDS_MOST = KEY_FIELDS_MOST + 2, /* The keys, --hist and --sum. */
	KEY_BYTES_MOST = 216,		   /* A key is built on the BPF stack, which holds 512. */
	COMM_BYTES = 16,
	STACK_FRAMES_MOST = 127,
	STACK_SCRATCH_SLOTS = 4,
	CPU_BITS = 8192,
	SHARDS = 64,
	CGROUP_DEPTH_MOST = 32,
	NESTING_MOST = 1024,	  /* Of open calls between two probes, in one thread. */
	TAIL_CALLS_MOST = 64,	  /* Of open calls in one stack frame. */
	PAGE_OFFSET_MASK = 0xfff, /* Loading a file leaves these bits of its addresses alone. */
};

/* Places in struct pt_regs, in words. */
#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
enum {
	REGISTER_GOROUTINE = 1,
	REGISTER_IP = 16,
};
#else
enum {
	REGISTER_GOROUTINE = 28,
	REGISTER_IP = 32,
};
#endif

enum reading_base {
	READING_ELSEWHERE, /* The other probe of a pair reads it. */
	READING_ABSENT,	   /* This site does not have it. */
	READING_ZERO,
	READING_REGISTER,
	READING_ENTRY_ADDRESS, /* Of the function that a user return probe is for. */
};

enum reading_end {
	READING_VALUE,
	READING_LOAD, /* Of `size` bytes. */
	READING_STRING,
	READING_COMM,
};

/* Keeps some bits of a word: it is shifted left, then right. */
struct cut {
	__u8 left, right, is_signed;
};

/*
 * How to get one argument. From the base, `loads` times an offset is added and a pointer loaded;
 * then the next offset is added, and `end` says what that is. A number is cut as the kernel would
 * record it, multiplied, added to, and cut to its own type.
 */
struct reading {
	__u8 base, end, reg, loads, size;
	struct cut recorded, computed;
	__u64 scale, addend;
	__u64 offsets[READING_LOADS_MOST + 1];
};

/* The canonical frame address, which is the same throughout one call: a register plus an offset. */
struct frame_place {
	__u64 offset;
	__u8 reg;
};

/* Which hits of a site count. All zeros lets every one. */
struct site_rule {
	__u32 test; /* Of the register `reg`: see code/bit_test.h. */
	__u32 chain;
	__u8 reg;
	__u8 step; /* An enum call_step. */
	__u8 is_go;
	__u8 is_tail_call;
};

struct site_readings {
	struct reading fields[FIELDS_MOST];
	struct reading filter[KP_ARGUMENTS_MOST];
	struct reading caller; /* In a program, since no frame pointer need lead to it. */
	struct frame_place frame;
	struct site_rule rule;
};

/* One program serves all sites of an event, and has only the registers to tell them apart. */
enum site_lookup {
	SITE_SAME,	     /* They are all read alike. */
	SITE_BY_ADDRESS,     /* In the kernel. */
	SITE_BY_PAGE_OFFSET, /* In a program, if that is enough. */
	SITE_BY_FILE_OFFSET, /* Otherwise; it is read from the kernel's own structures. */
};

struct site_key {
	__u64 probe, place;
};

/* Bits. With only the first, the calls of a thread are paired last in, first out. */
enum pairing {
	PAIRED = 1,
	PAIRED_BY_FRAME = 2,
	PAIRED_BY_GOROUTINE = 4,    /* It changes threads, and its stack moves. */
	PAIRED_BY_THREAD_LOCAL = 8, /* That goroutine is just below %fs, and not in a register. */
};

/* A user's filter sees a call once, at one of its ends. */
enum filter_role {
	FILTER_NONE,
	FILTER_DECIDES,
	FILTER_DECIDES_ANYWHERE, /* At the end of a timed call, whose beginning chose the CPU. */
	FILTER_DECIDES_CALL,	 /* At an entry, for its return as well... */
	FILTER_FOLLOWS,		 /* ...which is this. */
};

/* A link's cookie is its probe's index. */
struct probe_settings {
	__u64 cgroup; /* Its id, or 0. */
	__u32 table;
	__u32 site; /* For SITE_SAME. */
	__u8 lookup;
	__u8 is_user;
	__u8 pairing;
	__u8 filter_role;
};

enum field_source {
	FIELD_ARGUMENT,
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_CPU,
	FIELD_STACK, /* Of the kernel at a kernel probe, and of the program at a user probe. */
	FIELD_USER_STACK,
};

struct field_settings {
	__u16 source;
	__u16 offset; /* In struct observation. */
	__u16 size;
};

/* Only the first `settings.key_bytes` are used. */
struct tally_key {
	__u64 bucket;
	__u32 table;
	__u16 failed, absent; /* A bit for each field. */
	char fields[KEY_BYTES_MOST];
};

/* A bucket's own extremes make the overall ones exact, and show how much was rounded. */
struct tally {
	__u64 count, sum;
	__u64 total, min, max; /* Of the value or duration. */
};

enum call_state {
	CALL_TIMED,
	CALL_IGNORED, /* Outside the target or filtered out, and so is its end. */
	CALL_LOST,    /* There was no room to keep its start. */
};

/* One hit, or a call that has not ended. */
struct observation {
	__u64 value; /* For the histogram; of an open call, its start. */
	__u64 sum;
	__u32 depth; /* How many open calls lie below it. */
	__u32 state;
	struct tally_key key;
};

/* Level 0 holds the innermost open call. */
struct call_key {
	__u64 thread, frame;
	__u32 process; /* Of a goroutine. */
	__u32 table : 20, level : 12;
};

struct stack_trace {
	__u64 time; /* When it was first seen, by CLOCK_MONOTONIC. */
	__u32 pid;  /* Of a user stack. */
	__u16 is_user, count;
	__u64 caller; /* It belongs after the first frame; or 0. */
	__u64 frames[STACK_FRAMES_MOST];
};

/* Members of the kernel's structures, from its BTF. Only rare questions need them. */
struct kernel_offsets {
	__u32 task_cgroups, set_perf_css, css_parent, css_cgroup, cgroup_node, node_id;
	__u32 task_utask, utask_dispatch, dispatch_probe, dispatch_address, probe_offset;
	__u32 task_thread, thread_fs_base;
};

enum follow_mode {
	FOLLOW_ALL,
	FOLLOW_COMMAND, /* From its exec on. */
	FOLLOW_TASKS,
};

enum measure {
	MEASURE_NOTHING,
	MEASURE_VALUE,
	MEASURE_DURATION,
};

enum probe_side {
	SIDE_BEGIN, /* Also a probe that is not paired. */
	SIDE_END,
	SIDES
};

/* For a side that has one probe, whose sites are all read alike. */
struct lone_probe {
	__u64 is_set;
	struct probe_settings probe;
	struct site_readings site;
};

struct program_settings {
	__u64 namespace_device, namespace_inode; /* kp's PID namespace; 0 for the first. */
	__u8 follow, chooses_cpus, chooses_cgroups, cgroups_are_v1;
	__u8 measure, sums, aggregates, has_pairs;
	__u8 field_count, filter_count, most_loads, needs_entry_address;
	__u8 has_tests, has_steps;
	__u8 shows_steps; /* kp trace follows them too, so it needs the silent ones. */
	__u32 key_bytes;
	struct field_settings fields[FIELDS_MOST];
	struct kernel_offsets offsets;
	__u64 cpus[CPU_BITS / 64];
	struct lone_probe lone[SIDES];
};

enum mishap {
	MISHAP_MAP_FULL,
	MISHAP_FAILED_READ,
	MISHAP_UNMATCHED_END,
	MISHAP_CALLS_FULL,
	MISHAP_STACKS_FULL,
	MISHAP_TASKS_FULL,
	MISHAP_UNKNOWN_SITE,
	MISHAP_TAIL_CALL,
	MISHAP_STEPS_FULL,
	MISHAPS
};

/* CPUs are spread over these, so that they seldom share a cache line. */
struct shard {
	__u64 writers[2]; /* How many programs are now adding to each map of tallies. */
	__u64 open_calls; /* Timed calls that began, less those that ended. */
	__u64 mishaps[MISHAPS];
} __attribute__((aligned(64)));

/* kp has this mapped. */
struct run_state {
	__u32 is_running;
	__u32 epoch; /* Which map of tallies is being filled. */
	struct shard shards[SHARDS];
};

/*
 * What kp and its BPF programs share.
 *
 * The programs have two parts. Maps, pairing, strings and stacks are C (bpf/kernel), compiled once
 * with kp. Whatever depends on a site is generated for each run (bpf/generate.h), and is spliced
 * in as one more function. The two parts meet in a struct hit_scratch:
 *
 *   C          finds the site, and copies the registers into a struct hit_scratch
 *   generated  computes each expr of the site into a slot
 *   C          reads the strings that slots point to, and pairs a return with its entry
 *   generated  tests the filter
 *   C          sends the record to kp, counts it, or adds it to a tally
 *
 * `settings` is frozen before the programs are verified, so the kernel drops the C that a run does
 * not need. That is what keeps a hit cheap: `./dev bench bpf/hits` counts its instructions.
 *
 * The programs run at kprobes, and never at the cheaper fentry. The kernel lets a task be preempted
 * inside an fentry program, and then skips that program for all other tasks on the CPU.
 */
#pragma once

#include <linux/types.h>

#include "include/kp/filter_layout.h"
#include "probe/tables/role.h"
#include "value/input.h"
#include "value/state.h"
#include "value/tree_place.h"

enum {
	MAX_KEYS = 8,
	MAX_KEY_FIELDS = 32,		       /* A whole value has one for each of its parts. */
	MAX_TALLY_FIELDS = MAX_KEY_FIELDS + 2, /* The keys, --hist and --sum. */
	MAX_KEY_BYTES = 1024,
	MAX_STRING_TESTS = 64,	    /* In one filter. */
	MAX_WAITING_OPERANDS = 256, /* Enough for any tree of MAX_EXPR_NODES. */
	MAX_STACK_FRAMES = 127,
	MAX_CGROUP_DEPTH = 32,
	MAX_NESTING = 1024,  /* Of open calls between two probes, in one thread. */
	MAX_TAIL_CALLS = 64, /* Of open calls in one stack frame. */
	COMM_BYTES = 16,
	NAME_BYTES = 256,     /* Of one name in a path, with its NUL. */
	MAX_FIELD_PIECES = 8, /* Of generated code, for the fields of one site. */
	STACK_SCRATCH_SLOTS = 4,
	CPU_BITS = 8192,
	SHARDS = 64,
	HITS_PER_CPU = 2,
	/* The C part calls this "helper" where kp is to put a call of the generated code. */
	GENERATED_CODE_MARK = 0x6b70,
	/* The same for the kernel's bpf_session_is_return() and bpf_session_cookie(). */
	SESSION_IS_RETURN_MARK,
	SESSION_COOKIE_MARK,
};

/* In struct pt_regs, in words. */
#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
enum {
	REGISTER_IP = 16,
	REGISTER_SP = 19,
	REGISTER_COUNT = 21,
};
#else
enum {
	REGISTER_SP = 31,
	REGISTER_IP = 32,
	REGISTER_COUNT = 34,
};
#endif

/* Generated code writes its second word at once, with the state in the lowest byte. */
struct slot {
	__u64 number; /* Or a string's address. */
	__u8 state;   /* An enum datum_state. */
	__u8 kind;    /* An enum slot_kind. */
	__u16 size;   /* Of a string that has been read, with its NUL; or 0. */
	__u32 offset; /* Where that is, from the start of the record. Until then, its limit. */
};

/* The values that the C part needs from a site. */
enum work_slot {
	WORK_CONDITION,
	WORK_OWNER,
	WORK_FRAME,
	WORK_ENTRY_FRAME, /* Under which the entry's registers are kept. */
	WORK_CALLER,
	WORK_SLOTS,
};

enum call_state {
	CALL_KEPT,
	/* Outside the target or filtered out, and so is its end. A graph's root is sent all the
	 * same. */
	CALL_IGNORED,
	CALL_LOST, /* There was no room to keep its beginning. */
};

/* How a hit reaches kp, and how an open call waits. The table's slots follow, and then strings. */
struct hit_record {
	__u64 time, entry_time; /* By CLOCK_MONOTONIC. 0 if that of perf's sample will do. */
	__u64 ip, entry_ip;
	__u64 owner, frame;
	__u32 site, entry_site;
	__u32 size;
	__u32 depth; /* How many open calls lie below it. */
	__u32 pid, tid, cpu;
	struct tree_place place;
	__u8 call_state;
	__u8 has_entry;
	__u8 has_user_fault; /* A string may be there once its page has been read in. */
	__u8 owes_user_filter;
};

/* Only the first `settings.key_bytes` are used. */
struct tally_key {
	__u32 table;
	__u8 states[MAX_TALLY_FIELDS + 2]; /* An enum datum_state for each field. */
	__u64 bucket;
	char fields[MAX_KEY_BYTES];
};

/* The kernel hashes every byte of a key, so its maps leave out the unused middle of that struct. */
struct key_gap {
	__u32 start, size;
};

/* How far a glob has been matched. */
struct glob_cursor {
	__u32 element, after_star;
	__u32 at, end, resume;
	__u32 matches;
};

/* How far the way up from a file has come: see bpf/kernel/paths.h. A mount is a struct vfsmount. */
struct path_cursor {
	__u64 dentry, mount;
	__u64 first_dentry, first_mount, root_dentry, root_mount;
	__u32 start, limit, length, done;
	__u64 has_failed;
	char name[1 + NAME_BYTES + 7];
};

/* What the entry of a call keeps for its later sites. */
struct entry_state {
	__u64 registers[REGISTER_COUNT];
	struct slot values[MAX_ENTRY_VALUES];
};

/* Room to work on one hit. The map's values are longer, for the strings. */
struct hit_scratch {
	__u64 is_taken;
	__u64 registers[REGISTER_COUNT];
	struct entry_state entry;
	__u64 has_entry_registers;
	__u64 tested_fault; /* The filter has met a value that could not be read. */
	struct slot inputs[INPUT_COUNT];
	struct slot work[WORK_SLOTS];
	__u8 matches[MAX_STRING_TESTS];
	struct glob_cursor glob;
	struct path_cursor path;
	char comm[COMM_BYTES];
	struct tally_key key;
	__u64 operands[MAX_WAITING_OPERANDS]; /* Left ones, while the right ones are computed. */
	struct hit_record record;
	struct slot slots[MAX_TABLE_SLOTS];
};

/* A glob is a row of these, up to one that is GLOB_END. */
struct glob_element {
	__u64 bytes[4]; /* A bit for each byte that matches. */
	enum {
		GLOB_BYTE,
		GLOB_STAR,
		GLOB_END
	} kind;
};

struct string_test {
	__u32 slot, first_element;
};

struct site_settings {
	__u64 cgroup; /* Its id, or 0. */
	__u64 function;
	__u64 ip; /* In a link to entries: what a kprobe there would show. */
	__u32 index, table, chain;
	__u32 counter; /* For SINK_COUNT. */
	/* Pieces of the generated code; 0 for none. */
	__u32 place_code, fields_code[MAX_FIELD_PIECES], filter_code;
	__u32 first_string_test, string_test_count;
	__u32 slot_count;
	__s16 user_slots[KP_ARGUMENTS_MOST]; /* For each argument of the user's filter; or -1. */
	__u8 role, step;
	__u8 is_user, is_tail_call, has_owner;
	__u8 runs_user_filter;
	__u8 needs_entry_registers, may_retry;
	__u8 counts_open_calls;
	__u8 shift;		 /* As in struct hit_site. */
	__u8 may_trap;		 /* A kprobe that does not work through ftrace. */
	__u8 is_root;		 /* Of a graph. */
	__u8 lacks_tested_field; /* Of a tail call: the filter needs the result or the duration. */
};

/*
 * A cookie is the index of a site, and two flags. One event in tracefs holds many sites, and has
 * only one cookie. That has COOKIE_HAS_PLACES then, and with the hit's address makes a site_key.
 */
enum {
	COOKIE_HAS_PLACES = 1,
	COOKIE_BY_FUNCTION = 2, /* The address is that of the function that has returned. */
	COOKIE_SITE_SHIFT = 2,
};

/*
 * What stands for the cookie in the keys of a link to kernel functions. The kernel would find real
 * ones only in a link that was given the functions' own addresses, which are slow to attach.
 */
enum link_key {
	LINK_KEY_ENTRIES = 2,
	LINK_KEY_RETURNS = 4,
	LINK_KEY_CALL_ENTRIES = 6,
	LINK_KEY_CALL_RETURNS = 8,
};

struct site_key {
	__u32 cookie, place;
};

static inline __u32 cookie_of_site(__u32 index)
{
	return index << COOKIE_SITE_SHIFT;
}

/* Loading a program leaves only the offset within a page as it is. */
static inline __u32 place_of_address(__u64 address)
{
	return (__s64)address < 0 ? (__u32)address : address & 0xfff;
}

/* Level 0 holds the innermost open call. */
struct open_call_key {
	__u64 owner, frame;
	__u32 process; /* Of a goroutine. */
	__u32 table : 20, level : 12;
};

/* A bucket's own extremes make the overall ones exact, and show how much was rounded. */
struct tally {
	__u64 count, sum;
	__u64 total, min, max; /* Of the value or duration. */
};

struct stack_trace {
	__u64 time; /* When it was first seen, by CLOCK_MONOTONIC. */
	__u32 pid;  /* Of a user stack. */
	__u16 is_user, count;
	__u64 caller; /* It belongs after the first frame; or 0. */
	__u64 frames[MAX_STACK_FRAMES];
};

/* From a task to its cgroup of version 1, by the kernel's BTF. */
struct cgroup_offsets {
	__u32 task_cgroups, set_perf_css, css_parent, css_cgroup, cgroup_node, node_id;
};

/* The same for a path. The "outer" struct mount holds the struct vfsmount. */
struct path_offsets {
	__u32 path_mount, path_dentry;
	__u32 dentry_parent, dentry_name, dentry_block;
	__u32 block_root, block_type, type_name;
	__u32 mount_root, outer_mount, outer_parent, outer_point;
	__u32 task_fs, fs_root;
};

/* Where the kernel counts the interrupts that it is in. */
struct preempt_count_place {
	__u64 per_cpu_offsets; /* The address of that array; or 0 if the count is in the task. */
	__u64 offset;
	__u32 hardirq_mask;
};

enum follow_mode {
	FOLLOW_ALL,
	FOLLOW_COMMAND, /* From its exec on. */
	FOLLOW_TASKS,
};

/* What becomes of a hit that passes. */
enum sink {
	SINK_OUTPUT,
	SINK_COUNT,
	SINK_TALLY,
};

enum measure {
	MEASURE_NOTHING,
	MEASURE_VALUE,
	MEASURE_DURATION,
};

/* Where the slot of the same index goes in `tally_key.fields`. A text has its length in the last
 * byte. */
struct key_field {
	__u16 offset, size;
	__u8 kind; /* An enum slot_kind. */
};

struct program_settings {
	__u64 namespace_device, namespace_inode; /* kp's PID namespace; 0 for the first. */
	__u8 follow, chooses_cpus, chooses_cgroups, cgroups_are_v1;
	__u8 sink, measure, sums;
	__u8 key_count, tally_field_count, user_argument_count;
	__u8 has_user_filter, has_string_tests, has_pairs, has_steps, has_entry_values;
	__u8 has_retries; /* Of hits that stand alone. */
	__u8 watches_execs, has_paths, has_graph;
	__u8 has_shared_returns; /* Some cookie has COOKIE_BY_FUNCTION. */
	__u8 has_long_code;	 /* The fields of some site take several pieces. */
	__u8 has_intervals, has_shifts, has_stack_keys;
	__u8 work;	 /* A bit for each enum work_slot that some site has a value for. */
	__u64 registers; /* A bit for each word of struct pt_regs that some site uses. */
	__u32 inputs;	 /* A bit for each enum expr_input that some site uses. */
	__u32 key_bytes;
	struct key_gap key_gap;
	__u32 string_bytes; /* The most of one string, with its NUL. 0 if there are none. */
	__u32 record_bytes, kept_bytes; /* The most of any record, and of one that has to wait. */
	__u32 hit_count, touch_count;	/* The two parts of the pool of struct hit_scratch. */
	__u32 counters_per_cpu;
	struct key_field key_fields[MAX_KEY_FIELDS];
	struct cgroup_offsets offsets;
	struct path_offsets paths;
	struct preempt_count_place preempt_count;
	__u64 cpus[CPU_BITS / 64];
};

enum loss {
	LOSS_MAP_FULL,
	LOSS_FAILED_READ,
	LOSS_UNMATCHED_END,
	LOSS_CALLS_FULL,
	LOSS_STACKS_FULL,
	LOSS_TASKS_FULL,
	LOSS_UNKNOWN_SITE,
	LOSS_TAIL_CALL,
	LOSS_STEPS_FULL,
	LOSS_NO_ROOM,
	LOSS_FILTER_FAULT,
	LOSS_FILTER_TAIL_CALL,
	LOSS_FILTER_NO_ROOT,
	LOSS_STILL_WAITING,
	LOSS_RING_FULL, /* Of hits that kp adds up itself. */
	LOSS_KINDS
};

/* CPUs are spread over these, so that they seldom share a cache line. */
struct shard {
	__u64 writers[2]; /* How many programs are now adding to each map of tallies. */
	__u64 open_calls; /* Calls that began, less those that ended. */
	__u64 losses[LOSS_KINDS];
} __attribute__((aligned(64)));

/* kp has this mapped. */
struct run_state {
	__u32 is_running;
	__u32 epoch; /* Which map of tallies is being filled. */
	__u32 trees; /* How many have begun. */
	struct shard shards[SHARDS];
};

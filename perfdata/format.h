/*
 * The layout of perf.data, beyond what <linux/perf_event.h> gives. Numbers are in the byte order of
 * the machine that recorded.
 *
 *   file: perf_file_header, ids, attrs (each an attr and the section of its ids), records, a
 *         section for each feature bit that is set, the features
 *   pipe: perf_pipe_header, then records alone; attrs and features travel as records
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
/* The kernel's map is named this and a symbol, whose run-time address is the map's pgoff. */
#define PERF_KERNEL_NAME "[kernel.kallsyms]"
#define PERF_TRACING_MAGIC "\x17\x08\x44tracing"
/* PERF_CONTEXT_USER_DEFERRED, which older headers lack: see perfdata/deferred.h. */
#define PERF_CHAIN_DEFERRED ((uint64_t)-640)

enum {
	PERF_FEATURE_BITS = 256,
	PERF_NAME_ALIGN = 64,	      /* A feature's strings are padded to this. */
	PERF_ATTR_SIZE_WRITTEN = 128, /* perf 6.1 refuses a file with larger attrs. */
	PERF_BUILD_ID_MOST = 20,
	PERF_BUILD_ID_HAS_SIZE = 1 << 15, /* In the misc of a perf_record_build_id. */
	PERF_COMM_SIZE = 16,
	PERF_COMPRESSION_ZSTD = 1,
};

struct perf_file_section {
	uint64_t offset;
	uint64_t size;
};

struct perf_pipe_header {
	uint64_t magic;
	uint64_t size; /* Of this header. */
};

struct perf_file_header {
	uint64_t magic;
	uint64_t size;	    /* Of this header. */
	uint64_t attr_size; /* Of an attr and the section after it. */
	struct perf_file_section attrs;
	struct perf_file_section data; /* The size stays 0 until the recorder ends. */
	struct perf_file_section unused;
	uint64_t features[PERF_FEATURE_BITS / 64];
};

/* A "string" is a u32 padded length and the text. A "list" is a u32 count and strings. */
enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_ID = 2,	 /* perf_record_build_id, repeated */
	PERF_FEATURE_HOSTNAME = 3,	 /* string */
	PERF_FEATURE_OSRELEASE = 4,	 /* string */
	PERF_FEATURE_VERSION = 5,	 /* string */
	PERF_FEATURE_ARCH = 6,		 /* string */
	PERF_FEATURE_NRCPUS = 7,	 /* u32 available, u32 online */
	PERF_FEATURE_CPUDESC = 8,	 /* string */
	PERF_FEATURE_CPUID = 9,		 /* string */
	PERF_FEATURE_TOTAL_MEM = 10,	 /* u64 kB */
	PERF_FEATURE_CMDLINE = 11,	 /* list */
	PERF_FEATURE_EVENT_DESC = 12,	 /* u32 count, u32 attr size; attr, u32 ids, string, ids */
	PERF_FEATURE_CPU_TOPOLOGY = 13,	 /* sockets and threads (lists); u32 core, u32 socket for
					    each CPU; optionally dies (list), u32 die for each */
	PERF_FEATURE_NUMA_TOPOLOGY = 14, /* u32 count; u32 node, u64 total, u64 free, string */
	PERF_FEATURE_BRANCH_STACK = 15,
	PERF_FEATURE_PMU_MAPPINGS = 16, /* u32 count; u32 type, string */
	PERF_FEATURE_GROUP_DESC = 17,	/* u32 count; string, u32 leader, u32 members */
	PERF_FEATURE_AUXTRACE = 18,
	PERF_FEATURE_STAT = 19, /* empty */
	PERF_FEATURE_CACHE = 20,
	PERF_FEATURE_SAMPLE_TIME = 21, /* u64 first, u64 last */
	PERF_FEATURE_MEM_TOPOLOGY = 22,
	PERF_FEATURE_CLOCKID = 23,
	PERF_FEATURE_DIR_FORMAT = 24,
	PERF_FEATURE_BPF_PROG_INFO = 25,
	PERF_FEATURE_BPF_BTF = 26,
	PERF_FEATURE_COMPRESSED = 27, /* u32 version, type, level, ratio, ring size */
	PERF_FEATURE_CPU_PMU_CAPS = 28,
	PERF_FEATURE_CLOCK_DATA = 29,
	PERF_FEATURE_HYBRID_TOPOLOGY = 30,
	PERF_FEATURE_PMU_CAPS = 31,
	PERF_FEATURE_END = 32, /* In a pipe, an empty feature with this id follows the last. */
};

/* The kernel's PERF_RECORD_CALLCHAIN_DEFERRED, which older headers lack. */
enum {
	PERF_RECORD_DEFERRED_STACK = 22,
	PERF_RECORD_KERNEL_LAST = PERF_RECORD_DEFERRED_STACK,
};

/* Records that the recorder adds. They have no sample id at their end. */
enum perf_user_record {
	PERF_RECORD_USER_FIRST = 64,
	PERF_RECORD_HEADER_ATTR = 64, /* attr, ids */
	PERF_RECORD_HEADER_EVENT_TYPE = 65,
	PERF_RECORD_HEADER_TRACING_DATA = 66,
	PERF_RECORD_HEADER_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_ID_INDEX = 69,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71, /* Starts with the u64 size of a payload after the record. */
	PERF_RECORD_AUXTRACE_ERROR = 72,
	PERF_RECORD_THREAD_MAP = 73,
	PERF_RECORD_CPU_MAP = 74,
	PERF_RECORD_STAT_CONFIG = 75,
	PERF_RECORD_STAT = 76,
	PERF_RECORD_STAT_ROUND = 77,
	PERF_RECORD_EVENT_UPDATE = 78,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_HEADER_FEATURE = 80, /* u64 id, body */
	PERF_RECORD_COMPRESSED = 81,	 /* The next piece of one zstd stream of records. */
	PERF_RECORD_FINISHED_INIT = 82,
	PERF_RECORD_COMPRESSED2 = 83, /* u64 size, that piece, padding */
	PERF_RECORD_BPF_METADATA = 84,
	PERF_RECORD_USER_LAST = PERF_RECORD_BPF_METADATA,
};

/* Names at the end of a record are NUL-terminated and padded to 8 bytes. */
struct perf_record_mmap {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, pgoff;
	char name[];
};

struct perf_record_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, pgoff;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, inode_generation;
		};
		struct { /* With PERF_RECORD_MISC_MMAP_BUILD_ID. */
			uint8_t build_id_size, spare[3];
			uint8_t build_id[PERF_BUILD_ID_MOST];
		};
	};
	uint32_t prot, flags;
	char name[];
};

struct perf_record_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

/* FORK and EXIT. */
struct perf_record_task {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct perf_record_lost {
	struct perf_event_header header;
	uint64_t id, lost;
};

struct perf_record_lost_samples {
	struct perf_event_header header;
	uint64_t lost;
};

struct perf_record_deferred_stack {
	struct perf_event_header header;
	uint64_t cookie, count;
	uint64_t frames[]; /* Innermost first. */
};

struct perf_record_tracing_data {
	struct perf_event_header header;
	uint32_t size; /* Of the data, padded to 8, which follows outside header.size. */
	uint32_t spare;
};

struct perf_record_build_id {
	struct perf_event_header header; /* misc holds the cpumode. */
	int32_t pid;			 /* -1 for the host. */
	uint8_t build_id[PERF_BUILD_ID_MOST];
	uint8_t build_id_size, spare[3];
	char name[]; /* Padded to PERF_NAME_ALIGN. */
};

struct perf_record_thread_map {
	struct perf_event_header header;
	uint64_t count;
	struct perf_thread_entry {
		uint64_t pid;
		char comm[PERF_COMM_SIZE];
	} entries[];
};

enum perf_cpu_map_type {
	PERF_CPU_MAP_CPUS = 0,	/* u16 count, u16 for each CPU; 0xffff is "any" */
	PERF_CPU_MAP_MASK = 1,	/* u16 count, u16 word size, 4 spare bytes if that is 8, words */
	PERF_CPU_MAP_RANGE = 2, /* u8 has "any", u8 spare, u16 first, u16 last */
};

struct perf_record_cpu_map {
	struct perf_event_header header;
	uint16_t type;
	uint16_t data[];
};

enum perf_stat_term {
	PERF_STAT_TERM_AGGREGATION = 0,
	PERF_STAT_TERM_INTERVAL = 1,
	PERF_STAT_TERM_SCALE = 2,
};

struct perf_record_stat_config {
	struct perf_event_header header;
	uint64_t count;
	struct perf_stat_config_entry {
		uint64_t term, value;
	} entries[];
};

struct perf_record_stat {
	struct perf_event_header header;
	uint64_t id;
	uint32_t cpu, thread; /* Indexes into the CPU and thread maps. */
	uint64_t value, enabled, running;
};

enum perf_stat_round_type {
	PERF_STAT_ROUND_INTERVAL = 0,
	PERF_STAT_ROUND_FINAL = 1,
};

struct perf_record_stat_round {
	struct perf_event_header header;
	uint64_t type, time;
};

enum perf_event_update_type {
	PERF_EVENT_UPDATE_UNIT = 0,  /* text */
	PERF_EVENT_UPDATE_SCALE = 1, /* double */
	PERF_EVENT_UPDATE_NAME = 2,  /* text */
	PERF_EVENT_UPDATE_CPUS = 3,  /* a CPU map from its type on */
};

struct perf_record_event_update {
	struct perf_event_header header;
	uint64_t type, id;
	char data[];
};

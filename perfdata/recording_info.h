/* What a recording's features say about the machine and the run. */
#pragma once

#include "perfdata/cursor.h"
#include "perfdata/format.h"

struct recorded_file {
	char *name;
	char *build_id; /* Lower-case hex. Old recorders pad a short one with zeros. */
	bool is_kernel; /* The kernel or a module. */
};

struct cpu_place {
	int32_t core, die, socket; /* The die is -1 if it was not recorded. */
};

struct numa_node {
	uint32_t number;
	uint64_t total_kb, free_kb;
	char *cpus;
};

struct recorded_pmu {
	char *name;
	uint32_t type;
};

struct recorded_group {
	char *name;
	uint32_t leader, members; /* The index of the first event, and how many there are. */
};

/* What was not recorded is NULL, 0 or empty. Texts are not yet safe to show. */
struct recording_info {
	char *hostname, *release, *version, *arch, *cpu_description, *cpu_id;
	uint32_t cpus_available, cpus_online;
	uint64_t memory_kb;
	uint64_t first_time, last_time;
	uint32_t compression_level, compression_ratio;
	GPtrArray *command_line;
	GPtrArray *sockets, *dies, *cores; /* Each a list of the CPUs that share one, as text. */
	GArray *places;			   /* struct cpu_place for each CPU. */
	GArray *nodes;			   /* struct numa_node */
	GArray *pmus;			   /* struct recorded_pmu */
	GArray *groups;			   /* struct recorded_group */
	GArray *files;			   /* struct recorded_file */
	uint32_t features;		   /* A bit for each enum perf_feature that is present. */
};

void recording_info_init(struct recording_info *info);
void recording_info_clear(struct recording_info *info);
/* Takes in one feature, if it is one that this struct holds. Damage leaves @body failed. */
void recording_info_read(struct recording_info *info, unsigned feature, struct cursor *body);

/* @size bytes, at most PERF_BUILD_ID_MOST of them, as hex. */
char *recorded_build_id(const uint8_t *bytes, size_t size);

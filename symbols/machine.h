/* The recorded machine as it was at one moment: its threads, and what their addresses mean. */
#pragma once

#include "perfdata/recording.h"
#include "symbols/address_space.h"
#include "symbols/binary.h"

/* Lives as long as the machine, also after its number has gone to another, unless forgotten. */
struct thread {
	int32_t pid, tid;
	const char *comm; /* Safe to show. Equal names are one pointer. */
	struct thread *leader;
	struct address_space space;	  /* A leader's serves the whole process. */
	struct address_space before_exec; /* The stack of an execve() still points into this. */
	uint64_t version;		  /* Changes with those two, and is no other process's. */
	unsigned members; /* Of a leader: its threads that are remembered, itself included. */
	bool has_exited;
};

/* An address, and what it means. */
struct frame {
	uint64_t ip;
	uint64_t offset;		 /* In the binary. */
	struct binary *binary;		 /* Called UNKNOWN_NAME if nothing was mapped there. */
	const struct function *function; /* NULL if no symbol covers it. */
	uint64_t distance;		 /* From the start of that. */
	bool is_return;			 /* The address is just past a call. */
	const char *call_line;		 /* If the frame before was inlined into this one: where. */
};

typedef struct machine machine;

/* Both are borrowed. Fails if a file that @options names cannot be read. */
machine *machine_new(const struct symbol_options *options, const struct recording_info *info,
		     GError **error);
void machine_free(machine *host);

/* Follows a record of a mapping, a name, a fork or a kernel symbol, and passes over the rest. */
void machine_apply(machine *host, const struct perf_event_header *record);
/* For a run that may go on for days: @tid has exited, and is freed once many others have too. */
void machine_forget_thread(machine *host, int32_t tid);
/* Whether the recording has introduced @tid as a thread of @pid. */
bool machine_has_thread(const machine *host, int32_t pid, int32_t tid);
/* Makes one up if the recording has not introduced it. */
struct thread *machine_thread(machine *host, int32_t pid, int32_t tid);

/* In these, a NULL @thread stands for the kernel. */
const struct mapping *machine_mapping(const machine *host, const struct thread *thread,
				      uint64_t address);
void machine_resolve(machine *host, const struct thread *thread, uint64_t ip, bool is_return,
		     struct frame *frame);
/* For an address of either side that may be a variable's, whose mapping is seldom recorded. */
void machine_resolve_data(machine *host, const struct thread *thread, uint64_t address,
			  struct frame *frame);
/* For an address of a guest or hypervisor. */
void machine_resolve_foreign(machine *host, uint64_t ip, struct frame *frame);

static inline bool frame_is_inlined(const struct frame *frame)
{
	return frame->function && frame->function->is_inlined;
}

/* Its function, or a nameless one. */
const struct function *frame_function(const struct frame *frame);
/* "file.c:12", of the call if it is a return address; NULL if unknown. */
const char *frame_line(const struct frame *frame);
/* The same, but never NULL: "function+12" or "binary[c0de]" stand in. */
const char *frame_line_or_place(const struct frame *frame);

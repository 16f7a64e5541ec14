/* What `kp report`, `kp script` and `kp annotate` share: input, symbols, filters and warnings. */
#pragma once

#include "capture/replay.h"
#include "cli/command.h"

enum reading_option {
	READING_INPUT = 1000,
	READING_VMLINUX,
	READING_KALLSYMS,
	READING_SYMFS,
	READING_DEMANGLE,
	READING_NO_DEMANGLE,
	READING_FULL_PATHS,
	READING_CPU,
	READING_COMMS,
	READING_DSOS,
	READING_SYMBOLS,
	READING_PID,
	READING_TID,
	READING_TIME,
	READING_FILTER,
	READING_MAX_STACK,
	READING_INLINE,
	READING_NO_INLINE,
	READING_WITH_INLINED,
	READING_FORCE,
	READING_HEADER,
	READING_HEADER_ONLY,
	READING_TOPOLOGY,
	READING_QUIET,
	READING_VERBOSE,
};

/* clang-format off */
#define READING_OPTIONS \
	{ READING_INPUT, 'i', "input", "FILE", "The recording; - is standard input (default: perf.data)" }, \
	{ READING_FORCE, 'f', "force", NULL, "Read it whoever owns it, as is always done", OPTION_HIDDEN }, \
	{ READING_CPU, 'C', "cpu", "LIST", "Only samples on these CPUs, such as 0,2-3" }, \
	{ READING_COMMS, 'c', "comms", "LIST", "Only these commands; file://PATH reads a list" }, \
	{ READING_DSOS, 'd', "dsos", "LIST", "Only samples in these files" }, \
	{ READING_SYMBOLS, 'S', "symbols", "LIST", "Only samples in these functions" }, \
	{ READING_PID, 0, "pid", "LIST", "Only these processes" }, \
	{ READING_TID, 0, "tid", "LIST", "Only these threads" }, \
	{ READING_TIME, 0, "time", "SPAN", "Only from START,STOP in seconds, or a share such as 10%-50%" }, \
	{ READING_VMLINUX, 'k', "vmlinux", "FILE", "The recorded kernel's image" }, \
	{ READING_KALLSYMS, 0, "kallsyms", "FILE", "A copy of the recorded kernel's /proc/kallsyms" }, \
	{ READING_SYMFS, 0, "symfs", "DIR", "Look for the recorded files under this folder" }, \
	{ READING_NO_DEMANGLE, 0, "no-demangle", NULL, "Do not demangle C++ and Rust names" }, \
	{ READING_DEMANGLE, 0, "demangle", NULL, "Undo --no-demangle", OPTION_HIDDEN }, \
	{ READING_FULL_PATHS, 'P', "full-paths", NULL, "Show files with their folders" }, \
	{ READING_FULL_PATHS, 0, "full-source-path", NULL, "The same as --full-paths", OPTION_HIDDEN }, \
	{ READING_HEADER, 0, "header", NULL, "First describe the machine and the recording" }, \
	{ READING_HEADER_ONLY, 0, "header-only", NULL, "Print only that description" }, \
	{ READING_TOPOLOGY, 'I', "show-info", NULL, "The header, with the topology of CPUs and memory" }, \
	{ READING_QUIET, 'q', "quiet", NULL, "No warnings or comment lines" }, \
	{ READING_VERBOSE, 'v', "verbose", NULL, "Say which files are tried" }
#define READING_FILTER_OPTION \
	{ READING_FILTER, 0, "filter", "FILTER", "Only samples whose fields pass this, such as 'size > 10'" }
#define READING_STACK_OPTIONS \
	{ READING_MAX_STACK, 0, "max-stack", "N", "Use only the innermost N frames of a stack" }, \
	{ READING_NO_INLINE, 0, "no-inline", NULL, "Leave inlined calls out of DWARF stacks" }, \
	{ READING_WITH_INLINED, 0, "with-inlined", NULL, "Show inlined calls in all stacks" }, \
	{ READING_INLINE, 0, "inline", NULL, "Undo --no-inline", OPTION_HIDDEN }
/* clang-format on */

typedef struct reading {
	const char *input; /* NULL for the default. */
	struct replay_options options;
	bool header, header_only, topology;
	replay *source;
} reading;

struct reading reading_defaults(void);
void reading_clear(struct reading *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reading, reading_clear)

/* Takes in an option of READING_OPTIONS. */
bool reading_take(struct reading *state, const struct given_option *option, GError **error);
/* The value of --percent-limit. */
bool reading_parse_percent(const char *text, double *percent, GError **error);
/* Fails if --header was given with @format, which has no place for comments. */
bool reading_forbid_header(const struct reading *state, const char *format, GError **error);

/* Opens the input, or takes over the pipe @fd unless that is -1. Sets `source`. */
bool reading_open(struct reading *state, int fd, GError **error);
/* From now on, a first Ctrl-C ends the input in good order. It is passed on to @child, unless 0. */
void reading_catch_interrupt(struct reading *state, pid_t child);
/* Starts the pager if @paged and the input is not live, and prints the header if it is wanted. */
void reading_start_output(const struct reading *state, bool paged);
/* Warns of lost and untested samples. Returns the exit status, with @error if the input was
 * damaged. */
int reading_finish(const struct reading *state, GError **error);
/* Names the options that --header-only leaves without effect. */
void reading_warn_of_unused(const struct reading *state, const struct arguments *arguments,
			    const struct option_spec *specs);
/* For a command that has failed: warns of any damage, which may be why. */
int reading_fail(const struct reading *state);

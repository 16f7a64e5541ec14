kp(1) "kp @VERSION@" "kp manual"

# NAME

kp - probe kernels and programs by source line and variable name

# SYNOPSIS

*kp* [_OPTIONS_] _COMMAND_ [_ARGUMENTS_]

*kp help* [_COMMAND_]

*kp --version*

# DESCRIPTION

kp turns source-level names (func:line, variables, SDT markers) into kprobes and
uprobes, for running or offline kernels, modules and programs. It then records,
counts and reports their events. It takes the grammar and options of perf probe,
and shares ~/.debug and perf.data with perf. Where it cannot read a value it says
why, and never reads something else in its place.

Placing probes needs root. Queries on files do not. Results go to standard output
and messages to standard error.

A _point_ is a place as you name it, such as vfs_read:5. A _site_ is one address that
it stands for. A _hit_ is one pass of a thread through a site.

# COMMANDS

@COMMANDS@

# OPTIONS

These may come before or after any command. A long option may be cut short while
that is unambiguous, but scripts should spell it out.

@OPTIONS@

# EXIT STATUS

*0*
	Success.

*1*
	The command failed, or its output could not be written.

*2*
	A mistake in the command line, or in the syntax of a probe, event or filter.

A command that runs a workload passes on its status: 127 if it cannot be started,
and 128 plus the number of a signal that ended it.

# ENVIRONMENT

*CC*, *CLANG*
	The compilers for record hooks and for BPF filters; cc and clang by default.

*DEBUGINFOD_URLS*
	Servers to fetch missing debug files and source from. Without it kp never
	uses the network.

*KP_NO_BPF*
	Set it to 1 to read and add up values through tracefs, as on a kernel without
	BPF.

*KP_PAGER*, *PAGER*
	The pager for long listings on a terminal; *less*(1) by default. An empty
	value turns paging off.

*KP_PYTHON*
	The interpreter for the handlers of *kp script*; python3 by default.

*NO_COLOR*
	Turns colour off, if it is not empty.

*PERF_BUILDID_DIR*
	The build-id cache, unless *--buildid-dir* is given.

# FILES

_~/.debug_
	The build-id cache: copies of recorded files, saved probes and indexes.

_~/.perfconfig_, _/etc/perfconfig_
	Only buildid.dir is read. *PERF_CONFIG* names a file to read instead.

# SEE ALSO

The full manual is in @DOCS@.

*perf*(1), *perf-probe*(1)

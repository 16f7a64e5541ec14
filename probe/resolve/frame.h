/* A frame of a kernel's stack trace, FUNC+OFFSET/SIZE: its symbol, and its place in the source. */
#pragma once

#include "probe/resolve/target.h"
#include "probe/spec/spec.h"

/*
 * The symbols of that name and size, at least one. Fails with ERROR_BAD_DATA if the size or build
 * ID shows that the frame is from another build, and with ERROR_NOT_FOUND if none has the name.
 */
GPtrArray *frame_symbols(target *opened, const struct probe_point *point, GError **error);

struct frame_level {
	char *function;
	struct source_position position; /* In that function. The path may be NULL. */
	const char *directory;		 /* Where it was compiled; or NULL. */
};

/*
 * A struct frame_level for the instruction at @address, and then one for each call that it was
 * inlined through. None if the debug info, which @opened must have, does not cover it.
 */
GArray *frame_levels(target *opened, uint64_t address);
/*
 * The end of the call that would return to @address, or 0 if there is none. It can lie past that:
 * x86 may turn a call through a retpoline into a shorter one and a NOP when it boots.
 */
uint64_t frame_call_end(target *opened, uint64_t address);

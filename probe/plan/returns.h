/*
 * Return probes.
 *
 * The kernel's own kind replaces the return address while the function runs. In the kernel that is
 * safe. A program may read that address, unwind past it or move it to another stack, so there kp
 * probes the instructions that return, and uses the kernel's kind only for --uretprobe.
 *
 *   f:  ...          ROLE_PAIRED_ENTRY         has the parameters, if any are wanted
 *       ret          ROLE_RETURN_INSTRUCTION   has the result
 *       jmp g@plt    ROLE_TAIL_CALL            has no result: another file will return for f
 *       jmp h        the same in a definition; a temporary probe follows the call into h, with the
 *                    steps of code/call_step.h, and takes h's returns for f's
 */
#pragma once

#include "probe/plan/sites.h"

/* For each struct site of @entries. */
void planner_add_returns(struct planner *planner, const GArray *entries);

/* Where the running thread has its own copy of a variable. */
#pragma once

#include "probe/variables/object.h"

/* Whether any probe can find a thread's data on @arch. */
bool thread_local_check(const struct arch *arch, failure *why);
/* What EXPR_THREAD_LOCAL comes to for @offset in the data of @opened; or NULL. */
const expr *thread_local_address(const target *opened, uint64_t offset, failure *why);
/* Its address if the file itself has errno, as libc and static programs do; or NULL. */
const expr *thread_local_own_errno(const target *opened);
/* glibc's errno, from its own code or from that of any file that links it. */
bool thread_local_find_errno(target *opened, struct object *object, failure *why);

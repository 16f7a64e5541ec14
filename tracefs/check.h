/* Refuses, with a reason, the definitions that a kernel would refuse or silently cut. */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/features.h"
#include "tracefs/limits.h"

/*
 * Names, place, every argument and all limits. What only the running kernel knows (does the symbol
 * exist, is it a function's entry) is left to it. The error is ERROR_LIMIT for a size or count,
 * ERROR_UNSUPPORTED for a missing feature and ERROR_USAGE otherwise.
 */
bool probe_def_check(const probe_def *def, const struct tracefs_features *features, GError **error);
/*
 * Whether @argument may be added to those that @def already has. Set the kind, is_return and the
 * place first; room is kept for names not yet chosen. The first line of the error is a reason
 * that does not name the argument, to follow "left out 'x': ".
 */
bool probe_def_check_argument(const probe_def *def, const struct fetch_argument *argument,
			      const struct tracefs_features *features, GError **error);
/*
 * Whether the kernel can take probe_def_format()'s text as it is. A path with a blank passes
 * probe_def_check() and can be added, through a link, but cannot be printed for -D.
 */
bool probe_def_check_printable(const probe_def *def, GError **error);

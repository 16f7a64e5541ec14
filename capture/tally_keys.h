/* The keys of kp stat --by as they were typed. One that is a whole value takes a field for each
 * part. */
#pragma once

#include "capture/state.h"

/*
 * Once the probes are planned: fills `typed_keys`, and puts the parts of each whole value in its
 * place among the `tally_names`.
 */
bool capture_expand_keys(struct capture *capture, GError **error);

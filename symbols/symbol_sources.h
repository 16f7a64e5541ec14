/* Where the files and symbols of a recorded binary come from. Never from another build. */
#pragma once

#include "symbols/binary_state.h"

/* Sets `image` or `no_image`. After a failure with @local_only, a symbol server is still untried.
 */
void symbol_sources_find_image(struct binary *binary, bool local_only);
/* Sets `symbols`, or warns that there are none. */
void symbol_sources_load(struct binary *binary);

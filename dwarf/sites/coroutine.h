/*
 * A C++ coroutine becomes several functions that all have its name. One starts it, and is what a
 * call runs. The others resume or destroy it, and are no entries.
 */
#pragma once

#include "dwarf/sites/site.h"

/* @site may be an inlined copy. */
bool site_resumes_coroutine(debug_info *info, const struct site *site);

/* The types of Rust and of its standard library. */
#pragma once

#include "probe/variables/contents_search.h"

/* False if the type is none of them, or its layout is unknown. */
bool contents_of_rust(const struct contents_search *search);

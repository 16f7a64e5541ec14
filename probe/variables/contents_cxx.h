/* The types of libstdc++, whose members start with _M_, and of libc++. */
#pragma once

#include "probe/variables/contents_search.h"

/* False if the type is none of them, or its layout is unknown. */
bool contents_of_cxx(const struct contents_search *search);

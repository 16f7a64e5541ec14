/* The findings of kp why, on stdout. */
#pragma once

#include "trace/why/round.h"

void why_print_text(const inquiry *asking);
void why_print_json(const inquiry *asking);

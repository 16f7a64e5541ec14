/* Numbers as the kernel and perf read them in a probe: 10, 0xa or 012. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each moves *@at past the number, or returns false if there is none or it does not fit. */
bool number_take(const char **at, uint64_t *number);
/* With an optional sign. */
bool number_take_signed(const char **at, int64_t *number);

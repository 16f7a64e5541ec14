/* A hit of kp trace as a line of text or JSON. */
#pragma once

#include "capture/traced_reader.h"
#include "symbols/stack.h"

/* @stack may be NULL. */
void trace_print_text(const struct traced_hit *hit, const struct stack *stack, GString *out);
void trace_print_json(const struct traced_hit *hit, const struct stack *stack, GString *out);
/* The shortest text that reads back as the same float or double. */
void trace_append_real(const struct traced_value *value, GString *out);

/*
 * A round in which the kernel's function tracer shows every call that the target makes. That takes
 * no probe, and sees calls through pointers, so one failure tells which functions to look into.
 */
#pragma once

#include "trace/why/round.h"

/* It slows down what it traces, so it is only for tasks that were named or that kp has started. */
bool survey_check_target(const struct session_target *watched, GError **error);
bool survey_run(inquiry *asking, GError **error);

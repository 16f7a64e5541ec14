/* Turns the arguments of a request into those of one site's definition. */
#pragma once

#include "probe/plan/argument_job.h"

/* Adds to @read[i] how many values argument i of @spec gave. What gave none is an omission. */
void arguments_add(struct argument_job *job, const probe_spec *spec, unsigned *read);

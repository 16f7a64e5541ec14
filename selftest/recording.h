/* For checks that record. */
#pragma once

#include "selftest/trial.h"

/* For trial_kp(): a recording of `inner n`. Other options and the command follow. */
#define RECORD_INNER OWN_CACHE, "record", "--exec", SUBJECT, "--probe", "inner n"

/* The samples of the trial's perf.data as JSON. Frees @recorded, and is NULL if that is. */
GPtrArray *recording_list_samples(struct trial *trial, char *recorded, GError **error);

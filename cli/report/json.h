/* The results of `kp report --json`. */
#pragma once

#include "base/json.h"
#include "report/distribution.h"
#include "report/table.h"

void report_json_print_profile(const profile *result, const struct table_style *style,
			       uint64_t lost);
void report_json_print_distributions(const distributions *set, uint64_t lost);
/* Sets "samples" and "period". */
void json_set_weight(json_object *object, struct weight weight);

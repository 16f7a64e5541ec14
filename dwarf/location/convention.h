/* Where the C calling convention puts arguments and results, worked out from their types. */
#pragma once

#include "dwarf/location/location.h"
#include "elf/arch.h"

/*
 * Sets the location of each struct variable in @parameters, all of a function's in order, as it is
 * at the function's first instruction. From the first type that kp cannot place for certain, the
 * rest get ABSENCE_CONVENTION. The caller makes sure that the function follows the convention.
 */
void convention_place_parameters(const struct arch *arch, struct type result, GArray *parameters);
/* Where a result of @type is when the function has returned. */
void convention_place_result(const struct arch *arch, struct type type, struct location *location);

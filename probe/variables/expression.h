/* Gives a term its meaning at a site: an object, which is then read as a variable would be. */
#pragma once

#include "probe/spec/spec.h"
#include "probe/variables/roots.h"

/* On failure, @object still has the type if that much was found. */
bool term_evaluate(const struct evaluator *evaluator, const term *tree, struct object *object,
		   failure *why);

/* Bits for what a term names at a return. */
enum term_needs {
	NEEDS_ENTRY = 1, /* A parameter. */
	NEEDS_RETURN =
		2, /* A result, a global, or a mix of moments that was asked for with @entry. */
};

unsigned term_needs(const struct evaluator *evaluator, const term *tree);

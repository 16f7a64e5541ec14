/* A whole value at one hit: the parts that were read, as value/shape.h puts them together. */
#pragma once

#include "value/shape.h"

struct whole {
	const value_shape *shape;
	struct datum (*read)(const void *data, unsigned part);
	const void *data;
	const struct symbol_hook *symbols; /* May be NULL. */
};

/*
 * Appends it, safe for a terminal. With a @width it is broken into indented lines wherever it would
 * be wider than that; with 0 it stays on one.
 */
void whole_print(const struct whole *value, unsigned width, GString *out);
/* The same on one line, as a new string. */
char *whole_format(const struct whole *value);

/* Whoever makes JSON of a whole value is told what it holds. */
struct whole_json_sink {
	/* Returns the JSON of a value that is shown. @path is as in "req.ids[0]". */
	json_object *(*convert)(void *data, const char *path, const struct datum *value);
	void *data;
	void (*note_cut)(
		void *data,
		const char *path); /* Members or elements were left out there. May be NULL. */
};

/* Objects and arrays, with null for what was not read. */
json_object *whole_to_json(const struct whole *value, const struct whole_json_sink *sink);

/* A variable, or the part of it that members and indexes lead to. */
#pragma once

#include "probe/resolve/failure.h"
#include "probe/spec/spec.h"
#include "probe/variables/walker.h"

/* Follows @step. @path is what has been followed so far, for messages. */
bool object_step(const struct walker *walker, struct object *object, const struct access_step *step,
		 const char *path, failure *why);
/* Replaces a pointer or reference by element @index of what it points to. */
bool object_follow(const struct walker *walker, struct object *object, int64_t index, failure *why);
/* For :string. Makes a std::string its characters, and refuses the strings of Go and Rust. */
bool object_find_text(const struct walker *walker, struct object *object, failure *why);
/* The piece that holds the first @bits of @object. */
struct piece object_piece(const struct object *object, uint64_t bits);

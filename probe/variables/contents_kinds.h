/* What probe/variables/contents.h finds. */
#pragma once

#include "probe/variables/walker.h"

enum contents_kind {
	CONTENTS_NONE,
	CONTENTS_TEXT,
	CONTENTS_LIST,
	CONTENTS_POINTER,   /* It owns or shares what it points to, or is null. */
	CONTENTS_REFERENCE, /* The same, and is never null. */
	CONTENTS_OPTIONAL,
	CONTENTS_WRAPPED, /* Such as an atomic, which adds nothing to show. */
};

/* An expr is expr_nothing() if it cannot be read at the site. */
struct contents {
	enum contents_kind kind;
	/* Of a text or a list. */
	struct type element;
	const expr *data;
	const expr *length; /* In elements. NULL if only a NUL ends it. */
	bool has_nul;
	/* Of the others. */
	struct object inner;	/* The plain pointer, or the value. */
	const char *way;	/* From what that points to, to the value; or NULL. */
	const expr *is_present; /* Of an optional. */
};

/* The probe language: what the user asked for, parsed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "probe/spec/term.h"
#include "tracefs/type.h"

enum {
	SPEC_MOST_BYTES = 16384,
	SPEC_MOST_ARGUMENTS = 128,
};

enum point_kind {
	POINT_FUNCTION, /* FUNC[@FILE], at any position. */
	POINT_FILE,	/* FILE, at POSITION_LINE or POSITION_LAZY. */
	POINT_ADDRESS,	/* 0xADDR, at POSITION_ENTRY or POSITION_RETURN. */
	POINT_MARKER,	/* %PROVIDER:NAME[@FILE|@BUILDID] */
};

enum point_position {
	POSITION_ENTRY,
	POSITION_OFFSET, /* +OFF, +0 included. */
	POSITION_LINE,	 /* :LINE, counted from the declaration in a function; :0 included. */
	POSITION_LAZY,	 /* ;PATTERN */
	POSITION_RETURN, /* %return */
};

struct probe_marker {
	char *provider; /* A glob, without "sdt_"; "*" if none was given. */
	char *name;	/* A glob. */
	char *file;	/* At most one of these two is set. */
	char *build_id; /* Lower-case hex; may be the first digits only. */
};

/* What a kernel's stack trace writes after FUNC+OFFSET: "/SIZE [MODULE BUILDID]". */
struct point_frame {
	uint64_t size;	/* 0 if there is none of this. */
	char *module;	/* Or NULL. */
	char *build_id; /* Or NULL. */
};

typedef struct probe_point {
	enum point_kind kind;
	enum point_position position;
	/* Without quotes and escapes: "malloc@GLIBC_2.2.5", "ns::f(int, char *) const". */
	char *function;
	/*
	 * Set if the name holds wildcards: the text for glob_match(). The * of "f(char *)",
	 * "main.(*T).M" or "operator*" is none. Look for `function` as it stands first, as
	 * "main.F[int]" reads both ways.
	 */
	char *pattern;
	char *typed; /* The name with its quotes and escapes, for printing; may be NULL. */
	char *file;  /* The source file, or NULL. */
	char *lazy;  /* For glob_match_line(). */
	uint64_t offset;
	uint64_t address;
	unsigned line;
	struct probe_marker marker;
	struct point_frame frame;
	/* The POINT_FILE to try if no function has this name, as for "main.work:3"; or NULL. */
	struct probe_point *alternative;
} probe_point;

enum argument_kind {
	ARGUMENT_VARIABLE, /* Any term that does not start from $retval. */
	ARGUMENT_PARAMS,
	ARGUMENT_VARS,
	ARGUMENT_RETVAL, /* Only at POSITION_RETURN. */
	ARGUMENT_RAW,	 /* Its syntax is sound; tracefs/check.h says whether it suits the probe. */
};

enum special_cast {
	READING_NONE,
	READING_PATH,
	READING_IPV4,
	READING_IPV6,
	READING_MAC,
};

struct probe_argument {
	enum argument_kind kind;
	char *name; /* From NAME=, and valid; or NULL. */
	/* The name that the term starts from, or "" if none; a raw fetch; "$params", "$vars" or
	 * "$retval". */
	char *base;
	term *value;		   /* Of a variable or $retval. */
	struct fetch_type type;	   /* The cast. */
	enum special_cast reading; /* The same, for a type that only kp can show. */
	bool user;		   /* @user */
	bool is_implied;	   /* kp has added it. */
};

typedef struct probe_spec {
	char *group; /* Valid names, or NULL. */
	char *event;
	struct probe_point point;
	struct probe_argument *arguments;
	unsigned argument_count;
} probe_spec;

/* What -L shows. */
typedef struct line_range {
	char *function; /* NULL for a file; then the lines are absolute. */
	char *pattern;	/* As in a point. */
	char *typed;
	char *file;			/* May be NULL if there is a function. */
	unsigned first;			/* 0 if none was given. */
	unsigned last;			/* Inclusive; LINE_RANGE_OPEN if none was given. */
	struct line_range *alternative; /* The file to try if no function has this name; or NULL. */
} line_range;

#define LINE_RANGE_OPEN ((unsigned)G_MAXINT)

/* The parsers fail with ERROR_USAGE, or ERROR_LIMIT past a limit. */
probe_spec *probe_spec_parse(const char *text, GError **error);
/* Adds $params or $retval, as if it had been typed last. Returns the new argument. */
struct probe_argument *probe_spec_add_argument(probe_spec *spec, enum argument_kind kind);
/* Keeps only the first @count arguments. */
void probe_spec_truncate(probe_spec *spec, unsigned count);
void probe_spec_free(probe_spec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(probe_spec, probe_spec_free)

line_range *line_range_parse(const char *text, GError **error);
void line_range_free(line_range *range);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(line_range, line_range_free)

/* Text that parses to the same thing. It is not made printable. */
char *probe_spec_format(const probe_spec *spec);
char *probe_point_format(const struct probe_point *point);
char *probe_argument_format(const struct probe_argument *argument);
char *term_format(const term *tree);
char *line_range_format(const line_range *range);
/* Without name or cast: "sk->sk_err". */
char *probe_argument_format_value(const struct probe_argument *argument);
/* What follows the colon for @reading; NULL for READING_NONE. */
const char *reading_name(enum special_cast reading);
/* @name as it must be typed to mean that one function: as it is if possible, else quoted. */
char *function_name_quote(const char *name);
/* Whether @name ends like a source file. Without a line, "main.c" is still read as a function. */
bool name_is_source_file(const char *name);

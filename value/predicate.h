/*
 * The language of --filter, in every command:
 *
 *   FILTER = ALL { "||" ALL }
 *   ALL    = TERM { "&&" TERM }
 *   TERM   = "!" TERM | "(" FILTER ")" | FIELD ( == != < <= > >= & ~ ) VALUE
 *
 * It is the kernel's, and a VALUE may also be a fraction, a time such as 2ms, an address such as
 * 10.0.0.0/8, or the name of an enumerator, flag or errno. A FIELD may be a part, such as req.id.
 *
 * A filter is parsed once, and then bound to the fields of each event. Binding turns every
 * comparison into ranges of raw bits, so `ret < 0` on an int becomes "within 0x8000000000000000 to
 * 0xffffffffffffffff". What is left is simple enough to mean the same in all three places where it
 * runs: here, in BPF (bpf/generate.h), and in the kernel's own filters (predicate_print()).
 */
#pragma once

#include "value/schema.h"

enum {
	MAX_PREDICATE_DEPTH = 64,
	MAX_PREDICATE_BYTES = 65536,
	MAX_TEST_RANGES = 2,
	GLOB_NUL_STAND_IN = 1, /* A glob takes a NUL in a counted string for this byte. */
};

enum predicate_kind {
	PREDICATE_ALL,
	PREDICATE_ANY,
	PREDICATE_NOT,
	PREDICATE_TEST,
};

enum comparison {
	COMPARE_EQUAL,
	COMPARE_UNEQUAL,
	COMPARE_AT_MOST,
	COMPARE_AT_LEAST,
	COMPARE_LESS,
	COMPARE_MORE,
	COMPARE_BITS,
	COMPARE_GLOB,
};

/* A number is within it if `number - low <= span`, so it may wrap round. */
struct number_range {
	uint64_t low, span;
};

/* A test of a value that was not read fails, whether or not it is inverted. */
struct bound_test {
	unsigned field; /* Its index among those that the filter was bound to. */
	bool is_inverted;
	char *glob; /* For a string. */
	/* For bytes: there are as many as in `bytes`, and their first `prefix_bits` are the same.
	 */
	GBytes *bytes;
	unsigned prefix_bits;
	uint64_t mask; /* For `&`. */
	unsigned range_count;
	struct number_range ranges[MAX_TEST_RANGES];
};

static inline bool bound_test_reads_text(const struct bound_test *test)
{
	return test->glob || test->bytes;
}

/* Whether @byte may be the one at @index of what @test compares with its `bytes`. */
bool bound_test_takes_byte(const struct bound_test *test, size_t index, uint8_t byte);

typedef struct predicate {
	enum predicate_kind kind;
	GPtrArray *operands; /* Empty for a test. An empty ANY fails. */
	/* A test, as it was typed. */
	char *name;
	enum comparison comparison;
	char *value; /* Without its quotes. */
	bool is_quoted;
	struct bound_test test; /* Only in what predicate_bind() returns. */
} predicate;

/* Fails with ERROR_USAGE, or with ERROR_LIMIT past a limit. */
predicate *predicate_parse(const char *text, GError **error);
predicate *predicate_new(enum predicate_kind kind);
void predicate_free(predicate *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(predicate, predicate_free)

/* Every test in @tree, borrowed. */
GPtrArray *predicate_list_tests(const predicate *tree);

/*
 * A copy of @parsed for hits that have @fields (struct field). A test of a name that they lack
 * fails at every hit: use predicate_check_names() to refuse one. A test that suits the type of
 * no field with its name is an ERROR_USAGE.
 */
predicate *predicate_bind(const predicate *parsed, const GArray *fields, GError **error);
/*
 * The same for one of several events, where a test that does not suit is no error, and fails. Give
 * the fields of them all to predicate_check_types().
 */
predicate *predicate_bind_among_many(const predicate *parsed, const GArray *fields);
bool predicate_check_types(const predicate *parsed, const GArray *fields, GError **error);
/* Refuses a test of anything but the @names (strings) that @owner has, and lists those. */
bool predicate_check_names(const predicate *parsed, const GPtrArray *names, const char *owner,
			   GError **error);

struct predicate_input {
	struct datum (*read)(void *data, unsigned field);
	void *data;
	/* A bit is set for each enum datum_state of the values that were tested. */
	unsigned states;
};

bool predicate_match(const predicate *bound, struct predicate_input *input);

/* A field of an event in the kernel. */
struct kernel_field {
	const char *name; /* NULL if the kernel does not have the value. */
	unsigned bits;
	bool is_signed;
};

/* @bound as a filter for the kernel, which has its fields as @fields. NULL if it cannot be one. */
char *predicate_print(const predicate *bound, const struct kernel_field *fields);

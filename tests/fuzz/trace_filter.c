/* A filter that parses can be run, and its negation gives the opposite answer. */
#include "tests/fuzz/fuzz.h"
#include "value/predicate.h"

static const struct field fields[] = {
	{ "ret", .type = { VALUE_INTEGER, 32, true, ERRNO_NEGATIVE } },
	{ "size", .type = { VALUE_INTEGER, 64 } },
	{ "ratio", .type = { VALUE_FLOAT, 64 } },
	{ "name", .type = { VALUE_TEXT } },
	{ "gone", .type = { VALUE_INTEGER, 16 } },
};

static struct datum read_field(G_GNUC_UNUSED void *data, unsigned index)
{
	static const struct datum values[] = {
		{ &fields[0].type, .number = (uint64_t)-2 },
		{ &fields[1].type, .number = UINT64_MAX },
		{ &fields[2].type, .number = 0x3fe0000000000000 },
		{ &fields[3].type, .text = { (const uint8_t *)"main.c", 6 } },
		{ &fields[4].type, DATUM_FAULT },
	};
	return values[index];
}

static predicate *make_filter(const char *text)
{
	g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(struct field));
	g_array_append_vals(known, fields, G_N_ELEMENTS(fields));
	g_autoptr(GError) error = NULL;
	g_autoptr(predicate) parsed = predicate_parse(text, &error);
	predicate *bound = parsed ? predicate_bind(parsed, known, &error) : NULL;
	g_assert_true(!bound != !error);
	return bound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *negated = g_strconcat("!(", text, ")", NULL);
	g_autoptr(predicate) plain = make_filter(text);
	g_autoptr(predicate) opposite = plain ? make_filter(negated) : NULL;
	struct predicate_input input = { read_field };
	g_assert_true(!opposite ||
		      predicate_match(opposite, &input) != predicate_match(plain, &input));
	return 0;
}

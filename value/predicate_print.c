/*
 * Writes a bound filter in the kernel's language. The kernel cuts each constant to the size of its
 * field and compares by the field's sign, so a range is first clipped to what the field can hold.
 */
#include <inttypes.h>

#include "value/expr.h"
#include "value/predicate.h"

#define NEVER "common_type == 0"

enum {
	MAX_KERNEL_FILTER_BYTES = 4000,
	MAX_KERNEL_STRING_BYTES = 255,
};

static void append_bound(GString *out, const struct kernel_field *tested, const char *mark,
			 uint64_t number)
{
	g_string_append_printf(out, tested->is_signed ? "%s %s %" PRId64 : "%s %s %" PRIu64,
			       tested->name, mark, number);
}

/* Here numbers count from the field's lowest, which is @origin, and so are all unsigned. */
static void append_interval(GString *out, const struct kernel_field *tested, uint64_t origin,
			    uint64_t low, uint64_t high)
{
	uint64_t last = extend_bits(UINT64_MAX, tested->bits, false);
	if (low > last)
		return;
	g_string_append(out, *out->str ? " || (" : "(");
	append_bound(out, tested, low == high ? "==" : ">=", origin + low);
	if (low != high && high < last)
		append_bound(g_string_append(out, " && "), tested, "<=", origin + high);
	g_string_append_c(out, ')');
}

static void append_ranges(GString *out, const struct bound_test *test,
			  const struct kernel_field *tested)
{
	uint64_t origin = tested->is_signed ? UINT64_MAX << (tested->bits - 1) : 0;
	for (unsigned i = 0; i < test->range_count; i++) {
		uint64_t low = test->ranges[i].low - origin, high = low + test->ranges[i].span;
		append_interval(out, tested, origin, low, high < low ? UINT64_MAX : high);
		if (high < low)
			append_interval(out, tested, origin, 0, high);
	}
	uint64_t mask = extend_bits(test->mask, tested->bits, false);
	/* The bits above a signed field are copies of its sign. */
	if (tested->is_signed && mask != test->mask)
		mask |= -origin;
	if (mask)
		append_bound(out, tested, "&", extend_bits(mask, tested->bits, tested->is_signed));
}

/*
 * What to put before @glob so that the kernel means the same by it; or NULL if nothing will do. It
 * takes a leading digit to mean that there is no pattern, and a leading ! for a negation.
 * Linux 5.10 looks for "*END" at the end of an array, not of its string. Classes have no ^ and no
 * escapes.
 */
static const char *kernel_glob_prefix(const char *glob)
{
	const char *class = strchr(glob, '[');
	if (strstr(glob, "[^") || (class && strchr(class, '\\')) || g_str_has_suffix(glob, "\\"))
		return NULL;
	if (g_ascii_isdigit(*glob) || *glob == '!')
		return "\\";
	return *glob == '*' && !g_str_has_suffix(glob, "*") ? "*" : "";
}

static bool append_test(GString *out, const predicate *node, const struct kernel_field *tested)
{
	const struct bound_test *test = &node->test;
	if (!tested->name || test->bytes)
		return false;
	g_autoptr(GString) inner = g_string_new(NULL);
	if (test->glob) {
		bool is_glob = node->comparison == COMPARE_GLOB;
		const char *text = is_glob ? test->glob : node->value;
		char quote = strchr(text, '"') ? '\'' : '"';
		const char *prefix = is_glob ? kernel_glob_prefix(text) : "";
		if (!prefix || strchr(text, quote) ||
		    strlen(prefix) + strlen(text) > MAX_KERNEL_STRING_BYTES)
			return false;
		g_string_printf(inner, "%s %s %c%s%s%c", tested->name, is_glob ? "~" : "==", quote,
				prefix, text, quote);
	} else {
		append_ranges(inner, test, tested);
	}
	g_string_append_printf(out, "%s(%s)", test->is_inverted ? "!" : "",
			       inner->len ? inner->str : NEVER);
	return true;
}

static bool append_node(GString *out, const predicate *node, const struct kernel_field *fields)
{
	if (node->kind == PREDICATE_TEST)
		return append_test(out, node, &fields[node->test.field]);
	g_string_append(out, node->kind == PREDICATE_NOT ? "!(" : "(");
	for (guint i = 0; i < node->operands->len; i++) {
		if (i)
			g_string_append(out, node->kind == PREDICATE_ANY ? " || " : " && ");
		if (!append_node(out, node->operands->pdata[i], fields))
			return false;
	}
	g_string_append(out, node->operands->len ? ")" : NEVER ")");
	return true;
}

char *predicate_print(const predicate *bound, const struct kernel_field *fields)
{
	GString *out = g_string_new(NULL);
	bool is_whole = append_node(out, bound, fields) && out->len <= MAX_KERNEL_FILTER_BYTES;
	return g_string_free(out, !is_whole);
}

#include "base/histogram.h"

#include <inttypes.h>
#include <string.h>

enum {
	BAR_WIDTH = 40
};

#define SIGN_BIT (UINT64_C(1) << 63)

struct tally {
	uint64_t value; /* First, as it is the key. */
	uint64_t count;
};

struct histogram {
	enum histogram_kind kind;
	GHashTable *tallies;
	bool rounds;
	double error;
	uint64_t count, min, max;
	long double sum;
};

static guint hash_value(const void *key)
{
	return (guint)(*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

histogram *histogram_new(enum histogram_kind kind)
{
	histogram *values = g_new0(histogram, 1);
	values->kind = kind;
	values->tallies = g_hash_table_new_full(hash_value, g_int64_equal, g_free, NULL);
	return values;
}

void histogram_free(histogram *values)
{
	if (!values)
		return;
	g_hash_table_unref(values->tallies);
	g_free(values);
}

static bool is_negative(const histogram *values, uint64_t value)
{
	return values->kind == HISTOGRAM_SIGNED && value & SIGN_BIT;
}

static bool is_less(const histogram *values, uint64_t left, uint64_t right)
{
	return values->kind == HISTOGRAM_SIGNED ? (int64_t)left < (int64_t)right : left < right;
}

/* Towards zero, which keeps a value within its power of two. */
static uint64_t round_value(const histogram *values, uint64_t value)
{
	uint64_t size = is_negative(values, value) ? -value : value;
	unsigned bits = g_bit_storage(size);
	unsigned dropped = bits > HISTOGRAM_PRECISION_BITS ? bits - HISTOGRAM_PRECISION_BITS : 0;
	size = size >> dropped << dropped;
	return is_negative(values, value) ? -size : size;
}

static void count_value(histogram *values, uint64_t value, uint64_t count)
{
	if (values->rounds)
		value = round_value(values, value);
	struct tally *tally = g_hash_table_lookup(values->tallies, &value);
	if (tally)
		tally->count += count;
	else
		g_hash_table_add(values->tallies,
				 g_memdup2(&(struct tally){ value, count }, sizeof(*tally)));
}

static int compare_tallies(const void *left, const void *right, void *values)
{
	uint64_t a = ((const struct tally *)left)->value;
	uint64_t b = ((const struct tally *)right)->value;
	return is_less(values, b, a) - is_less(values, a, b);
}

static GArray *sorted_tallies(const histogram *values)
{
	GArray *tallies = g_array_new(false, false, sizeof(struct tally));
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, values->tallies);
	for (void *tally; g_hash_table_iter_next(&iterator, &tally, NULL);)
		g_array_append_vals(tallies, tally, 1);
	g_array_sort_with_data(tallies, compare_tallies, (void *)values);
	return tallies;
}

static void start_rounding(histogram *values)
{
	g_autoptr(GArray) tallies = sorted_tallies(values);
	g_hash_table_remove_all(values->tallies);
	values->rounds = true;
	values->error += 1.0 / (1 << (HISTOGRAM_PRECISION_BITS - 1));
	for (guint i = 0; i < tallies->len; i++) {
		const struct tally *tally = &g_array_index(tallies, struct tally, i);
		count_value(values, tally->value, tally->count);
	}
}

void histogram_add(histogram *values, uint64_t value, uint64_t count)
{
	if (!count)
		return;
	if (!values->count || is_less(values, value, values->min))
		values->min = value;
	if (!values->count || is_less(values, values->max, value))
		values->max = value;
	values->count += count;
	values->sum += (is_negative(values, value) ? -(long double)-value : value) * count;
	count_value(values, value, count);
	if (!values->rounds && g_hash_table_size(values->tallies) > HISTOGRAM_EXACT_MOST)
		start_rounding(values);
}

void histogram_set_rounding(histogram *values, double error, uint64_t min, uint64_t max)
{
	values->error += error;
	values->min = min;
	values->max = max;
}

static uint64_t percentile(const histogram *values, const GArray *tallies, unsigned percent)
{
	uint64_t rank = values->count / 100 * percent + (values->count % 100 * percent + 99) / 100;
	for (guint i = 0; i < tallies->len; i++) {
		const struct tally *tally = &g_array_index(tallies, struct tally, i);
		if (rank > tally->count)
			rank -= tally->count;
		else if (is_less(values, tally->value, values->min))
			return values->min;
		else if (is_less(values, tally->value, values->max))
			return tally->value;
		else
			break;
	}
	return values->max;
}

struct histogram_summary histogram_summarize(const histogram *values)
{
	g_autoptr(GArray) tallies = sorted_tallies(values);
	return (struct histogram_summary){
		.kind = values->kind,
		.count = values->count,
		.min = values->min,
		.p50 = percentile(values, tallies, 50),
		.p90 = percentile(values, tallies, 90),
		.p99 = percentile(values, tallies, 99),
		.max = values->max,
		.mean = values->count ? (double)(values->sum / values->count) : 0,
		.error = values->error,
	};
}

static struct histogram_bar duration_bar(uint64_t value)
{
	uint64_t decade = 1;
	while (value / decade >= 10)
		decade *= 10;
	uint64_t digit = value / decade;
	uint64_t low = digit >= 5 ? 5 : MIN(digit, 2);
	uint64_t end = digit >= 5 ? 10 : digit >= 2 ? 5 : digit + 1;
	return (struct histogram_bar){ low * decade,
				       end > UINT64_MAX / decade ? UINT64_MAX : end * decade - 1 };
}

static struct histogram_bar bar_around(const histogram *values, uint64_t value)
{
	if (values->kind == HISTOGRAM_NANOSECONDS || !value)
		return duration_bar(value);
	bool negative = is_negative(values, value);
	uint64_t low = UINT64_C(1) << (g_bit_storage(negative ? -value : value) - 1);
	uint64_t high = low + (low - 1);
	if (negative)
		return (struct histogram_bar){ low == SIGN_BIT ? low : -high, -low };
	return (struct histogram_bar){ low, high };
}

GArray *histogram_bars(const histogram *values)
{
	g_autoptr(GArray) tallies = sorted_tallies(values);
	GArray *bars = g_array_new(false, false, sizeof(struct histogram_bar));
	bool listed = values->kind != HISTOGRAM_NANOSECONDS && values->error == 0 &&
		      tallies->len <= HISTOGRAM_LISTED_MOST;
	struct histogram_bar bar = { 0 };
	for (guint i = 0; i < tallies->len; i++) {
		const struct tally *tally = &g_array_index(tallies, struct tally, i);
		struct histogram_bar single = { tally->value, tally->value };
		if (!i)
			bar = listed ? single : bar_around(values, tally->value);
		while (is_less(values, bar.high, tally->value)) {
			g_array_append_val(bars, bar);
			bar = listed ? single : bar_around(values, bar.high + 1);
		}
		bar.count += tally->count;
	}
	if (bar.count)
		g_array_append_val(bars, bar);
	return bars;
}

/* Three digits, or just those needed if @round is set. */
static char *format_duration(uint64_t value, bool round)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double scaled = (double)value;
	size_t unit = 0;
	for (; scaled >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		scaled /= 1000;
	int decimals = !unit || round || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
	return g_strdup_printf("%.*f %s", decimals, scaled, units[unit]);
}

char *histogram_format_value(enum histogram_kind kind, uint64_t value)
{
	if (kind == HISTOGRAM_NANOSECONDS)
		return format_duration(value, false);
	if (kind == HISTOGRAM_SIGNED)
		return g_strdup_printf("%" PRId64, (int64_t)value);
	return g_strdup_printf("%" PRIu64, value);
}

static void print_summary(const struct histogram_summary *summary, GString *out)
{
	static const char *const names[] = { "min", "p50", "p90", "p99", "max" };
	uint64_t figures[] = { summary->min, summary->p50, summary->p90, summary->p99,
			       summary->max };
	g_string_append_printf(out, "  count %" PRIu64, summary->count);
	for (size_t i = 0; summary->count && i < G_N_ELEMENTS(names); i++) {
		g_autofree char *text = histogram_format_value(summary->kind, figures[i]);
		g_string_append_printf(out, "  %s %s", names[i], text);
	}
	if (summary->count && summary->error > 0)
		g_string_append_printf(out, "  (percentiles within %.2g%%)", summary->error * 100);
	g_string_append_c(out, '\n');
}

static char *bar_label(enum histogram_kind kind, const struct histogram_bar *bar)
{
	bool is_time = kind == HISTOGRAM_NANOSECONDS;
	g_autofree char *low =
		is_time ? format_duration(bar->low, true) : histogram_format_value(kind, bar->low);
	g_autofree char *high = is_time ? format_duration(MAX(bar->high, bar->high + 1), true)
					: histogram_format_value(kind, bar->high);
	if (bar->low == bar->high)
		return g_steal_pointer(&low);
	return g_strdup_printf("%s .. %*s", low, is_time ? (int)strlen("500 ms") : 0, high);
}

void histogram_print(const histogram *values, GString *out)
{
	struct histogram_summary summary = histogram_summarize(values);
	print_summary(&summary, out);

	g_autoptr(GArray) bars = histogram_bars(values);
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
	uint64_t tallest = 1;
	int width = 0;
	for (guint i = 0; i < bars->len; i++) {
		const struct histogram_bar *bar = &g_array_index(bars, struct histogram_bar, i);
		g_ptr_array_add(labels, bar_label(values->kind, bar));
		width = MAX(width, (int)strlen(labels->pdata[i]));
		tallest = MAX(tallest, bar->count);
	}
	for (guint i = 0; i < bars->len; i++) {
		uint64_t count = g_array_index(bars, struct histogram_bar, i).count;
		int length = MAX((int)((double)count / (double)tallest * BAR_WIDTH), count > 0);
		g_autofree char *fill = g_strnfill((gsize)length, '#');
		g_string_append_printf(out, "  %*s %10" PRIu64 " %6.2f%% |%-*s|\n", width,
				       (const char *)labels->pdata[i], count,
				       100.0 * (double)count / (double)summary.count, BAR_WIDTH,
				       fill);
	}
}

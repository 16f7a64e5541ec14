/* What capturing does that no guest can be made to show: rare inputs and missing hardware. */
#include <unistd.h>

#include "capture/calls.h"
#include "events/parse.h"
#include "events/ring.h"
#include "stat/summary.h"

static bool find(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const char *group, const char *name,
		 GPtrArray *events, G_GNUC_UNUSED GError **error)
{
	g_ptr_array_add(events, event_new(name, PERF_TYPE_TRACEPOINT, 1));
	return true;
}

static GPtrArray *parse(const char *text)
{
	GPtrArray *events = event_array_new();
	g_autoptr(GError) error = NULL;
	events_parse(text, find, NULL, events, &error);
	g_assert_no_error(error);
	return events;
}

static void test_modifiers(void)
{
	g_autoptr(GPtrArray) events =
		parse("cycles:upp, {faults:k,a:b}:uG, cs/period=7/H, %sdt_p:n@/a/b");
	struct event *const *event = (void *)events->pdata;
	g_assert_cmpuint(events->len, ==, 5);
	g_assert_cmpstr(event[0]->name, ==, "cycles:upp");
	g_assert_true(event[0]->attr.exclude_kernel && event[0]->attr.exclude_hv &&
		      !event[0]->attr.exclude_user);
	g_assert_cmpuint(event[0]->attr.precise_ip, ==, 2);
	g_assert_true(!event[1]->attr.exclude_kernel && !event[1]->attr.exclude_user &&
		      event[1]->attr.exclude_hv);
	g_assert_true(event[2]->leader == event[1] && event[2]->attr.exclude_kernel);
	g_assert_true(event[2]->attr.exclude_host && !event[2]->attr.exclude_guest);
	g_assert_true(event[3]->attr.exclude_guest && !event[3]->leader);
	g_assert_cmpuint(event[3]->attr.sample_period, ==, 7);
	g_assert_cmpstr(event[4]->name, ==, "n@/a/b");
}

/* Counters take turns only on real hardware. */
static void test_scaling(void)
{
	g_autoptr(GPtrArray) events = parse("cycles,instructions,branches");
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_append_val(cpus, (int){ -1 });
	g_autoptr(owned_counts) counts = counts_new(events, cpus, 1);
	*counts_at(counts, 0, 0, 0) = (struct count){ 1000, 400, 100 };
	*counts_at(counts, 1, 0, 0) = (struct count){ 6000, 400, 400 };
	*counts_at(counts, 2, 0, 0) = (struct count){ 0, 400, 0 };
	for (int scale = 0; scale < 2; scale++) {
		g_autoptr(owned_summary) summary = summary_new(false, scale);
		summary_add(summary, counts, NULL);
		const struct summary_row *rows = (void *)summary->rows->data;
		g_assert_cmpfloat(rows[0].count.value, ==, scale ? 4000 : 1000);
		g_assert_cmpfloat(rows[1].metric, ==, scale ? 1.5 : 6);
		g_assert_cmpint(rows[2].state, ==, ROW_NOT_COUNTED);
	}
}

static bool collect(void *context, struct bytes records, G_GNUC_UNUSED GError **error)
{
	g_byte_array_append(context, records.data, (guint)records.size);
	return true;
}

static void test_ring_wraps(void)
{
	size_t page = (size_t)getpagesize();
	g_autofree struct perf_event_mmap_page *control = g_malloc0(2 * page);
	uint8_t *data = (uint8_t *)control + page;
	g_autoptr(owned_ring) ring = ring_new_in(control, page, false);
	g_autoptr(GByteArray) written = g_byte_array_new();
	g_autoptr(GByteArray) drained = g_byte_array_new();
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 5000; i++) {
		uint64_t record[32];
		for (size_t j = 0; j < G_N_ELEMENTS(record); j++)
			record[j] = g_rand_int(random);
		struct perf_event_header header = {
			.size = (uint16_t)(8 * g_rand_int_range(random, 1, 33))
		};
		memcpy(record, &header, sizeof(header));
		if (control->data_head + header.size - control->data_tail > page)
			g_assert_true(ring_drain(ring, collect, drained, NULL));
		for (size_t j = 0; j < header.size; j++)
			data[control->data_head++ % page] = ((uint8_t *)record)[j];
		g_byte_array_append(written, (uint8_t *)record, header.size);
	}
	g_assert_true(ring_drain(ring, collect, drained, NULL));
	g_assert_cmpmem(written->data, written->len, drained->data, drained->len);
}

static uint64_t leave(call_table *table, uint64_t frame)
{
	struct call *ended =
		call_table_leave(table, &(struct call_key){ .thread = 1, .frame = frame });
	uint64_t time = ended ? ended->time : 0;
	call_free(ended);
	return time;
}

static void test_calls(void)
{
	call_table *table = call_table_new();
	const uint64_t frames[] = { 900, 800, 800, 700 };
	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
		call_table_enter(table, &(struct call_key){ .thread = 1, .frame = frames[i] }, true)
			->time = i + 1;
	/* The deepest call never returns, and the two in the middle share a frame. */
	g_assert_cmpuint(leave(table, 800), ==, 3);
	g_assert_cmpuint(leave(table, 800), ==, 2);
	g_assert_cmpuint(leave(table, 800), ==, 0);
	g_assert_cmpuint(leave(table, 900), ==, 1);
	call_table_forget_thread(table, 1);
	g_assert_cmpuint(leave(table, 700), ==, 0);
	call_table_free(table);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/capture/modifiers", test_modifiers);
	g_test_add_func("/capture/scaling", test_scaling);
	g_test_add_func("/capture/ring-wraps", test_ring_wraps);
	g_test_add_func("/capture/calls", test_calls);
	return g_test_run();
}

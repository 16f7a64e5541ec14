#include "perfdata/record_layout.h"

#include <glib.h>
#include <string.h>

/*
 * The fields of each type that kp reads. A digit is a number of that size; 's' is a name; '*'
 * repeats the rest as many times as the number before it says; 'b' is eight bytes of text.
 */
static const char *const layouts[] = {
	[PERF_RECORD_MMAP] = "44888s",	   [PERF_RECORD_LOST] = "88",
	[PERF_RECORD_COMM] = "44s",	   [PERF_RECORD_EXIT] = "44448",
	[PERF_RECORD_THROTTLE] = "888",	   [PERF_RECORD_UNTHROTTLE] = "888",
	[PERF_RECORD_FORK] = "44448",	   [PERF_RECORD_MMAP2] = "44888448844s",
	[PERF_RECORD_LOST_SAMPLES] = "8",  [PERF_RECORD_SWITCH_CPU_WIDE] = "44",
	[PERF_RECORD_KSYMBOL] = "8422s",   [PERF_RECORD_HEADER_TRACING_DATA] = "4",
	[PERF_RECORD_AUXTRACE] = "8",	   [PERF_RECORD_THREAD_MAP] = "8*8bb",
	[PERF_RECORD_CPU_MAP] = "22",	   [PERF_RECORD_STAT_CONFIG] = "8*88",
	[PERF_RECORD_STAT] = "844888",	   [PERF_RECORD_STAT_ROUND] = "88",
	[PERF_RECORD_EVENT_UPDATE] = "88", [PERF_RECORD_HEADER_FEATURE] = "8",
	[PERF_RECORD_COMPRESSED2] = "8",   [PERF_RECORD_DEFERRED_STACK] = "88*8",
};

static const char *layout_of(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		return "44888bbb44s";
	return record->type < G_N_ELEMENTS(layouts) && layouts[record->type] ? layouts[record->type]
									     : "";
}

static void reverse(void *number, size_t size)
{
	uint8_t *bytes = number;
	for (size_t i = 0; i < size / 2; i++) {
		uint8_t first = bytes[i];
		bytes[i] = bytes[size - 1 - i];
		bytes[size - 1 - i] = first;
	}
}

/* Whether the bytes from @at to @end hold @layout. */
static bool walk(const char *layout, uint8_t *at, const uint8_t *end, bool swap)
{
	const char *repeated = NULL;
	uint64_t count = 0;
	for (const char *field = layout; *field || (repeated && --count); field++) {
		if (!*field)
			field = repeated;
		if (*field == 's')
			return memchr(at, 0, (size_t)(end - at));
		if (*field == '*') {
			memcpy(&count, at - sizeof(count), sizeof(count));
			if (!count)
				break;
			repeated = field + 1;
			continue;
		}
		size_t size = *field == 'b' ? 8 : (size_t)(*field - '0');
		if (size > (size_t)(end - at))
			return false;
		if (swap && *field != 'b')
			reverse(at, size);
		at += size;
	}
	return true;
}

void record_swap_header(struct perf_event_header *header)
{
	walk("422", (uint8_t *)header, (uint8_t *)(header + 1), true);
}

static void swap_cpu_map(uint8_t *at, const uint8_t *end)
{
	uint16_t words[3] = { 0 };
	memcpy(words, at, MIN(sizeof(words), (size_t)(end - at)));
	size_t step = 2;
	if (words[0] == PERF_CPU_MAP_RANGE) /* Its second word was two bytes. */
		reverse(at + 2, 2);
	at += 4;
	if (words[0] == PERF_CPU_MAP_MASK && walk("2", at, end, true)) {
		step = GUINT16_SWAP_LE_BE(words[2]) == 8 ? 8 : 4;
		at += MIN(step - 2, (size_t)(end - at));
	}
	for (; step <= (size_t)(end - at); at += step)
		reverse(at, step);
}

void record_swap_body(struct perf_event_header *record)
{
	uint8_t *body = (uint8_t *)(record + 1);
	const uint8_t *end = (uint8_t *)record + record->size;
	if (!walk(layout_of(record), body, end, true))
		return;
	struct perf_record_event_update *update = (void *)record;
	if (record->type == PERF_RECORD_CPU_MAP)
		swap_cpu_map(body, end);
	else if (record->type == PERF_RECORD_EVENT_UPDATE &&
		 update->type == PERF_EVENT_UPDATE_SCALE)
		walk("8", (uint8_t *)update->data, end, true);
}

void record_swap_attr(struct perf_event_attr *attr)
{
	uint8_t *bytes = (uint8_t *)attr;
	walk("448888b4488884484224488", bytes, bytes + sizeof(*attr), true);
	/* A compiler of the other byte order fills each byte of flags from its other end. */
	uint8_t *flags = (uint8_t *)(&attr->read_format + 1);
	for (size_t i = 0; i < sizeof(uint64_t); i++) {
		uint8_t turned = 0;
		for (unsigned bit = 0; bit < 8; bit++)
			turned |= (uint8_t)((flags[i] >> bit & 1) << (7 - bit));
		flags[i] = turned;
	}
}

bool record_is_whole(const struct perf_event_header *record, size_t id_size)
{
	const char *layout = layout_of(record);
	uint8_t *start = (uint8_t *)record;
	return record->size >= sizeof(*record) + id_size &&
	       walk(layout, start + sizeof(*record), start + record->size - id_size, false);
}

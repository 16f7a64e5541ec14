#include "cli/sampling.h"

#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"

enum {
	MOST_RING_BYTES = 1 << 30,
	BITS_PER_UNIT = 10,
};

bool sampling_take_ring_size(struct sampler_options *options, const char *text, GError **error)
{
	static const char units[] = "BKMG";
	size_t page = (size_t)getpagesize();
	char *end;
	guint64 number = g_ascii_strtoull(text, &end, 10);
	const char *unit = *end && !end[1] ? strchr(units, g_ascii_toupper(*end)) : NULL;
	size_t factor = unit ? (size_t)1 << (BITS_PER_UNIT * (unit - units)) : page;
	if (!number || (*end && !unit) || number > MOST_RING_BYTES / factor)
		return error_set(
			error, ERROR_USAGE,
			"--mmap-pages takes a number of pages, or a size such as 16M, up to "
			"1G; not '%s'",
			text);
	for (options->ring_bytes = page; options->ring_bytes < number * factor;)
		options->ring_bytes *= 2;
	return true;
}

bool sampling_take_call_graph(struct sampler_options *options, const char *text, GError **error)
{
	guint64 bytes = SAMPLER_DEFAULT_STACK_BYTES;
	if (g_str_equal(text, "fp")) {
		options->call_graph = CALL_GRAPH_FRAME_POINTERS;
	} else if (g_str_equal(text, "no")) {
		options->call_graph = CALL_GRAPH_NONE;
	} else if (g_str_equal(text, "dwarf") || g_str_has_prefix(text, "dwarf,")) {
		const char *size = strchr(text, ',');
		if (size && !option_number("--call-graph dwarf,BYTES", size + 1, 1,
					   SAMPLER_MOST_STACK_BYTES, &bytes, error))
			return false;
		options->call_graph = CALL_GRAPH_DWARF;
		options->stack_bytes = (uint32_t)(bytes + -bytes % sizeof(uint64_t));
	} else {
		return error_set(error, ERROR_USAGE,
				 "--call-graph takes fp, dwarf, dwarf,BYTES or no, not '%s'", text);
	}
	return true;
}

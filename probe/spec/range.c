/* Reads the range of -L: (FUNC[@FILE] | FILE)[:FIRST[+COUNT | -LAST]]. */
#include "probe/spec/scan.h"

#include "base/error.h"

void line_range_free(line_range *range)
{
	if (!range)
		return;
	g_free(range->function);
	g_free(range->pattern);
	g_free(range->typed);
	g_free(range->file);
	line_range_free(range->alternative);
	g_free(range);
}

static bool scan_lines(const char **at, line_range *range, GError **error)
{
	if (!scan_line(at, &range->first, error))
		return false;
	char sign = **at;
	if (sign != '+' && sign != '-')
		return true;
	(*at)++;
	unsigned number;
	if (!scan_line(at, &number, error))
		return false;
	if (sign == '+' && !number)
		return error_set(error, ERROR_USAGE, "a count of 0 lines shows nothing");
	range->last = sign == '+' ? MIN(range->first + number - 1, LINE_RANGE_OPEN) : number;
	return range->last >= range->first ||
	       error_set(error, ERROR_USAGE, "the range ends at line %u, before its first line %u",
			 range->last, range->first);
}

static bool scan_subject(const char **at, line_range *range, struct scanned_name *name,
			 GError **error)
{
	range->file = scan_known_file(at);
	if (range->file)
		return true;
	if (!scan_function(at, name, error))
		return false;
	if (*name->literal) {
		range->function = g_strdup(name->literal);
		range->pattern = g_strdup(name->pattern);
		range->typed = g_strdup(name->typed);
	}
	if (**at != '@')
		return range->function ||
		       error_set(error, ERROR_USAGE, "the range has no function or file");
	(*at)++;
	range->file = scan_file(at, error);
	return range->file;
}

static bool scan_range(const char *at, line_range *range, GError **error)
{
	g_auto(scanned_name) name = { 0 };
	if (!scan_subject(&at, range, &name, error))
		return false;
	if (*at == ':') {
		at++;
		if (!scan_lines(&at, range, error))
			return false;
	}
	at = skip_blanks(at);
	if (*at)
		return error_set(error, ERROR_USAGE, "the range has text left over: '%s'", at);
	if (!range->file && scanned_name_may_be_file(&name)) {
		range->alternative = g_new(line_range, 1);
		*range->alternative = (line_range){
			.file = g_strdup(range->function),
			.first = range->first,
			.last = range->last,
		};
	}
	return true;
}

line_range *line_range_parse(const char *text, GError **error)
{
	if (!spec_check_length(text, error))
		return NULL;
	g_autoptr(line_range) range = g_new0(line_range, 1);
	range->last = LINE_RANGE_OPEN;
	if (scan_range(skip_blanks(text), range, error))
		return g_steal_pointer(&range);
	error_hint(error, "A range is FUNC[@FILE] or FILE, then if you like :FIRST, :FIRST-LAST or "
			  ":FIRST+COUNT.");
	return NULL;
}

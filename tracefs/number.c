#include "tracefs/number.h"

#include <errno.h>
#include <glib.h>

bool number_take(const char **at, uint64_t *number)
{
	if (!g_ascii_isdigit(**at))
		return false;
	char *end;
	errno = 0;
	*number = g_ascii_strtoull(*at, &end, 0);
	if (errno || g_ascii_isalnum(*end))
		return false;
	*at = end;
	return true;
}

bool number_take_signed(const char **at, int64_t *number)
{
	bool negative = **at == '-';
	const char *digits = *at + (negative || **at == '+');
	uint64_t size;
	if (!number_take(&digits, &size) || size > (uint64_t)INT64_MAX + negative)
		return false;
	*number = (int64_t)(negative ? 0 - size : size);
	*at = digits;
	return true;
}

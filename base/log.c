#include "base/log.h"

#include <stdio.h>

#include "base/text.h"

int log_verbosity;

void log_verbose(const char *format, ...)
{
	if (log_verbosity < 1)
		return;
	va_list args;
	va_start(args, format);
	g_autofree char *text = text_vformat(format, args);
	va_end(args);
	fprintf(stderr, "%s\n", text);
}

#include "base/log.h"

#include <stdio.h>

#include "base/text.h"

static void ignore_progress(G_GNUC_UNUSED const char *what, G_GNUC_UNUSED uint64_t done,
			    G_GNUC_UNUSED uint64_t total)
{
}

int log_verbosity;
void (*log_progress)(const char *what, uint64_t done, uint64_t total) = ignore_progress;
void (*log_count_progress)(const char *what, uint64_t done, uint64_t total) = ignore_progress;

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

void log_error(const GError *error)
{
	if (log_verbosity > 0)
		fprintf(stderr, "%s\n", error->message);
}

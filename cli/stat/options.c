#include "cli/stat/options.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

bool stat_output_take_option(struct stat_output *output, const struct given_option *option,
			     GError **error)
{
	struct stat_style *style = &output->style;
	guint64 descriptor = 0;
	switch ((enum stat_key)option->key) {
	case STAT_PER_CPU:
		output->per_cpu = true;
		break;
	case STAT_SEPARATOR:
		style->separator = g_str_equal(option->value, "\\t") ? "\t" : option->value;
		if (!*style->separator)
			return error_set(error, ERROR_USAGE, "-x needs a separator, such as -x,");
		break;
	case STAT_JSON:
		style->json = true;
		break;
	case STAT_BIG_NUMBERS:
	case STAT_NO_BIG_NUMBERS:
		style->grouping =
			option->key == STAT_BIG_NUMBERS ? GROUPING_ALWAYS : GROUPING_NEVER;
		break;
	case STAT_OUTPUT:
		output->path = g_str_equal(option->value, "-") ? NULL : option->value;
		break;
	case STAT_APPEND:
		output->append = true;
		break;
	case STAT_LOG_FD:
		if (!option_number("--log-fd", option->value, 1, G_MAXINT, &descriptor, error))
			return false;
		output->descriptor = (int)descriptor;
		break;
	}
	if (style->json && style->separator)
		return error_set(error, ERROR_USAGE, "-x and --json cannot be combined");
	if ((style->json || style->separator) && style->grouping == GROUPING_ALWAYS)
		return error_set(error, ERROR_USAGE, "-B is for tables, not for -x or --json");
	if (output->path && output->descriptor)
		return error_set(error, ERROR_USAGE, "-o and --log-fd cannot be combined");
	return true;
}

bool stat_output_needs_stdout(const struct stat_output *output)
{
	return (output->style.json || output->style.separator) && !output->path &&
	       output->descriptor <= STDOUT_FILENO;
}

static FILE *open_descriptor(int descriptor, GError **error)
{
	int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
	FILE *out = copy >= 0 ? fdopen(copy, "w") : NULL;
	if (out)
		return out;
	error_set_errno(error, errno, "cannot write to descriptor %d", descriptor);
	if (copy >= 0)
		close(copy);
	return NULL;
}

FILE *stat_output_open(const struct stat_output *output, GError **error)
{
	if (output->append && !output->path && !output->descriptor) {
		error_set(error, ERROR_USAGE, "--append needs -o FILE");
		return NULL;
	}
	if (!output->path)
		return open_descriptor(output->descriptor ? output->descriptor : STDOUT_FILENO,
				       error);
	FILE *out = fopen(output->path, output->append ? "ae" : "we");
	if (!out) {
		error_set_errno(error, errno, "cannot create %s", output->path);
		return NULL;
	}
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *date = g_date_time_format(now, "%a %b %_d %T %Y");
	if (!output->style.json)
		fprintf(out, "# started on %s\n\n", date);
	return out;
}

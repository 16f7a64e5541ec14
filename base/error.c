#include "base/error.h"

#include <errno.h>

#include "base/text.h"

GQuark error_quark(void)
{
	return g_quark_from_static_string("kp-error");
}

static enum error_kind kind_of_errno(int number)
{
	switch (number) {
	case ENOENT:
	case ESRCH:
		return ERROR_NOT_FOUND;
	case EACCES:
	case EPERM:
		return ERROR_PERMISSION;
	case EEXIST:
		return ERROR_EXISTS;
	case EBUSY:
		return ERROR_BUSY;
	case EINTR:
		return ERROR_INTERRUPTED;
	default:
		return ERROR_SYSTEM;
	}
}

bool error_set(GError **error, enum error_kind kind, const char *format, ...)
{
	if (!error)
		return false;
	va_list args;
	va_start(args, format);
	g_autofree char *text = text_vformat(format, args);
	va_end(args);
	g_set_error_literal(error, KP_ERROR, (int)kind, text);
	return false;
}

bool error_set_errno(GError **error, int number, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = text_vformat(format, args);
	va_end(args);
	return error_set(error, kind_of_errno(number), "%s: %s", text, g_strerror(number));
}

bool error_hint(GError **error, const char *format, ...)
{
	if (!error || !*error)
		return false;
	va_list args;
	va_start(args, format);
	g_autofree char *hint = text_vformat(format, args);
	va_end(args);
	g_autofree char *cause = (*error)->message;
	(*error)->message = g_strconcat(cause, "\n  ", hint, NULL);
	return false;
}

bool error_is(const GError *error, enum error_kind kind)
{
	return g_error_matches(error, KP_ERROR, (int)kind);
}

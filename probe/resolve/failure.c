#include "probe/resolve/failure.h"

#include "base/text.h"

static const struct {
	enum failure_code code;
	const char *reason;
} absences[] = {
	[ABSENCE_NONE] = { FAILURE_OPTIMIZED_OUT, "is optimized out" },
	[ABSENCE_OPTIMIZED_OUT] = { FAILURE_OPTIMIZED_OUT, "is optimized out" },
	[ABSENCE_ENTRY_VALUE] = { FAILURE_ENTRY_VALUE,
				  "is optimized out: it was only kept until an earlier point" },
	[ABSENCE_COMPUTED] = { FAILURE_COMPUTED,
			       "is computed from other values, which a probe cannot do" },
	[ABSENCE_REGISTER] = { FAILURE_REGISTER, NULL },
	[ABSENCE_THREAD_LOCAL] = { FAILURE_THREAD_LOCAL,
				   "is thread-local, and only BPF can find a thread's copy" },
	[ABSENCE_SPLIT] = { FAILURE_SPLIT, "is split over several places" },
	[ABSENCE_UNLABELED] = { FAILURE_SPLIT,
				"is partly optimized out, and the debug info does not say which part is left" },
	[ABSENCE_UNREAD] = { FAILURE_OPTIMIZED_OUT,
			     "is optimized out: the function never reads it, and so loses it when its stack grows" },
	[ABSENCE_NOT_STORED] = { FAILURE_NOT_STORED, "is not stored in its stack slot yet" },
	[ABSENCE_NO_FRAME] = { FAILURE_NO_FRAME,
			       "is on the stack, and the debug info does not say where the frame is here" },
	[ABSENCE_CONVENTION] = { FAILURE_CONVENTION,
				 "is passed in a way that kp cannot be sure of" },
	[ABSENCE_ELSEWHERE] = { FAILURE_ELSEWHERE, "is defined in another file" },
	[ABSENCE_TOO_DEEP] = { FAILURE_LIMIT, "needs more loads than a fetch can hold" },
	[ABSENCE_DAMAGED] = { FAILURE_DAMAGED, "has damaged debug info" },
};

void formula_clear(struct formula *formula)
{
	g_free(formula->fetch);
	g_free(formula->type);
	*formula = (struct formula){ 0 };
}

void failure_clear(failure *why)
{
	g_free(why->reason);
	g_free(why->hint);
	formula_clear(&why->formula);
	*why = (failure){ 0 };
}

bool failure_set(failure *why, enum failure_code code, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *reason = g_strdup_vprintf(format, args);
	va_end(args);
	failure_clear(why);
	*why = (failure){ code, reason };
	return false;
}

bool failure_hint(failure *why, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_free(why->hint);
	why->hint = text_vformat(format, args);
	va_end(args);
	return false;
}

bool failure_add_hint(failure *why, const char *line)
{
	g_autofree char *old = why->hint;
	why->hint = g_strconcat(old ? old : "", old ? "\n" : "", line, NULL);
	return false;
}

bool failure_move(failure *why, failure *other)
{
	failure_clear(why);
	*why = *other;
	*other = (failure){ 0 };
	return false;
}

bool failure_hint_error(failure *why, const GError *error)
{
	g_free(why->hint);
	why->hint = g_strdup(error->message);
	return false;
}

bool failure_set_absence(failure *why, enum absence absence, const struct arch *arch)
{
	if (absence == ABSENCE_REGISTER)
		return failure_set(why, absences[absence].code,
				   "is in %s, which probes cannot read", arch->other_registers);
	failure_set(why, absences[absence].code, "%s", absences[absence].reason);
	return absence == ABSENCE_CONVENTION &&
	       failure_hint(
		       why,
		       "Probe a line that has the value in a variable, or read the registers as they are.");
}

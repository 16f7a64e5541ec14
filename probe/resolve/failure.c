#include "probe/resolve/failure.h"

#include "base/text.h"

static const struct {
	const char *code;
	const char *reason;
	bool depends_on_place;
} absences[] = {
	[ABSENCE_NONE] = { "optimized-out", "is optimized out", true },
	[ABSENCE_OPTIMIZED_OUT] = { "optimized-out", "is optimized out", true },
	[ABSENCE_ENTRY_VALUE] = { "entry-value",
				  "is optimized out: it was only kept until an earlier point",
				  true },
	[ABSENCE_COMPUTED] = { "computed", "is computed from other values, which a probe cannot do",
			       true },
	[ABSENCE_REGISTER] = { "register", NULL, true },
	[ABSENCE_THREAD_LOCAL] = { "thread-local",
				   "is thread-local, and probes cannot find a thread's copy" },
	[ABSENCE_SPLIT] = { "split", "is split over several places", true },
	[ABSENCE_UNLABELED] = { "split",
				"is partly optimized out, and the debug info does not say which part is left",
				true },
	[ABSENCE_UNREAD] = { "optimized-out",
			     "is optimized out: the function never reads it, and so loses it when its stack grows" },
	[ABSENCE_NOT_STORED] = { "not-stored", "is not stored in its stack slot yet", true },
	[ABSENCE_NO_FRAME] = { "no-frame",
			       "is on the stack, and the debug info does not say where the frame is here",
			       true },
	[ABSENCE_CONVENTION] = { "convention", "is passed in a way that kp cannot be sure of",
				 true },
	[ABSENCE_ELSEWHERE] = { "elsewhere", "is defined in another file" },
	[ABSENCE_TOO_DEEP] = { "limit", "needs more loads than a fetch can hold" },
	[ABSENCE_DAMAGED] = { "damaged", "has damaged debug info" },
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

bool failure_set(failure *why, const char *code, const char *format, ...)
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
	return failure_set(why, absences[absence].code, "%s", absences[absence].reason);
}

bool failure_depends_on_place(const char *code)
{
	for (size_t i = 0; i < G_N_ELEMENTS(absences); i++)
		if (g_str_equal(absences[i].code, code))
			return absences[i].depends_on_place;
	return g_str_equal(code, "out-of-scope") || g_str_equal(code, "not-declared") ||
	       g_str_equal(code, "shadowed") || g_str_equal(code, "no-scope") ||
	       g_str_equal(code, "moved");
}

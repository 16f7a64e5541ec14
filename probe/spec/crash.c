#include "probe/spec/crash.h"

#include <string.h>

#define FRAME_PATTERN                                                                              \
	"(?<![\\w.$])[A-Za-z_][\\w.$]*+\\+0x[0-9a-f]+/0x[0-9a-f]+(?![\\w])"                        \
	"( +\\[[\\w-]+( [0-9a-f]+)?\\])?"
/* What x86 and arm64 write before the instruction that faulted or warned. */
#define EXACT_PATTERN "\\b([RE]?IP|pc) ?:|\\bRIP +\\[<|\\bWARNING: "
#define DOUBT_PATTERN "(^|\\s)\\? +$"
#define RELEASE_PATTERN "(?:Not tainted|Tainted: [A-Z ]+?) +(\\d+\\.\\d+\\S*) #"

static void frame_clear(void *data)
{
	struct crash_frame *frame = data;
	g_free(frame->text);
	probe_spec_free(frame->spec);
}

crash *crash_new(void)
{
	crash *trace = g_new0(crash, 1);
	trace->frames = g_array_new(FALSE, FALSE, sizeof(struct crash_frame));
	g_array_set_clear_func(trace->frames, frame_clear);
	return trace;
}

void crash_free(crash *trace)
{
	if (!trace)
		return;
	g_array_unref(trace->frames);
	g_free(trace->release);
	g_free(trace);
}

/* The first match of @pattern in @text, or of its @group; or NULL. @start is set to its offset. */
static char *find(const char *pattern, const char *text, int group, int *start)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	if (!g_regex_match(regex, text, 0, &match))
		return NULL;
	g_match_info_fetch_pos(match, group, start, NULL);
	return g_match_info_fetch(match, group);
}

/* arm64 starts its call trace with the frame that it has given as pc, two frames before. */
static bool repeats_exact(const crash *trace, const char *text)
{
	enum {
		FRAMES_BACK = 2
	};
	for (guint i = trace->frames->len; i-- && trace->frames->len - i <= FRAMES_BACK;) {
		const struct crash_frame *frame =
			&g_array_index(trace->frames, struct crash_frame, i);
		if (frame->role == FRAME_EXACT && g_str_equal(frame->text, text))
			return true;
	}
	return false;
}

static enum frame_role role_of(const crash *trace, const char *before, const char *text,
			       const char *after)
{
	if (g_regex_match_simple(EXACT_PATTERN, before, G_REGEX_RAW, 0) ||
	    g_str_has_prefix(after, " (P)") || repeats_exact(trace, text))
		return FRAME_EXACT;
	return *before || *after ? FRAME_RETURN : FRAME_BARE;
}

void crash_add_line(crash *trace, const char *line)
{
	int start = 0;
	if (!trace->release && strstr(line, "ainted"))
		trace->release = find(RELEASE_PATTERN, line, 1, &start);
	g_autofree char *text = strstr(line, "/0x") ? find(FRAME_PATTERN, line, 0, &start) : NULL;
	probe_spec *spec = text ? probe_spec_parse(text, NULL) : NULL;
	if (!spec || !spec->point.frame.size) {
		probe_spec_free(spec);
		return;
	}
	g_autofree char *before = g_strndup(line, (size_t)start);
	struct crash_frame frame = {
		.spec = spec,
		.role = role_of(trace, before, text, line + start + strlen(text)),
		.is_doubtful = g_regex_match_simple(DOUBT_PATTERN, before, G_REGEX_RAW, 0),
	};
	frame.text = g_steal_pointer(&text);
	g_array_append_val(trace->frames, frame);
}

#include "trace/writer.h"

#include "symbols/source_lines.h"

/* The innermost, which is the one that the line is in. NULL if it is unknown. */
static const char *name_function(const struct frame *frame)
{
	if (!frame->function)
		return NULL;
	const struct inlined_call *call = binary_inlined_calls(frame->binary, frame->offset);
	return (call->function ? call->function : frame->function)->name;
}

void writer_print(struct hit *hit, GString *out)
{
	const struct frame *frame = hit_frame(hit);
	const char *function = name_function(frame), *line = frame_line(frame);
	if (function && line)
		g_string_append_printf(out, " by %s (%s)", function, line);
	else
		g_string_append_printf(out, " by %s", frame_line_or_place(frame));
}

void writer_set_json(struct hit *hit, json_object *object)
{
	const struct frame *frame = hit_frame(hit);
	struct source_position position = binary_position(frame->binary, frame->offset);
	json_set_text(object, "function", name_function(frame));
	json_set_text(object, "file", position.path);
	json_object_object_add(object, "line",
			       position.path ? json_object_new_int64(position.line) : NULL);
}

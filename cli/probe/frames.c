#include "cli/probe/frames.h"

#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/terminal.h"
#include "probe/resolve/frame.h"
#include "probe/resolve/source_text.h"
#include "probe/spec/crash.h"

enum {
	CONTEXT_LINES = 3,
	MAX_FRAMES = 100000,
};

struct viewer {
	const struct probe_request *request;
	struct target_name given;
	bool is_trace;		/* Rather than one frame, which gets more of its source. */
	GHashTable *mismatches; /* A module's name, or "", to why it is another build. */
	GHashTable *texts;	/* A path to its source_text, or to NULL. */
	GError *first_failure, *missing_source;
	json_object *frames; /* NULL without --json. */
};

/* Tabs and form feeds belong to source; the other control characters are escaped. */
void probe_append_source(GString *out, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\t\f");
		text_append_printable(out, text, length);
		if (text[length] == '\t')
			g_string_append_c(out, '\t');
		text += length + (text[length] != '\0');
	}
}

bool probe_names_frames(const char *text)
{
	g_autoptr(crash) trace = crash_new();
	crash_add_line(trace, text);
	return trace->frames->len || g_str_equal(text, "-");
}

static crash *read_crash(const char *text, GError **error)
{
	g_autoptr(GArray) lines = g_str_equal(text, "-")
					  ? lines_read(text, error)
					  : lines_split("the trace", text, strlen(text), error);
	g_autoptr(crash) trace = crash_new();
	for (guint i = 0; lines && i < lines->len && trace->frames->len <= MAX_FRAMES; i++)
		crash_add_line(trace, g_array_index(lines, struct numbered_line, i).text);
	if (trace->frames->len > MAX_FRAMES) {
		error_set(error, ERROR_LIMIT, "a trace may have at most %d frames", MAX_FRAMES);
	} else if (trace->frames->len) {
		return g_steal_pointer(&trace);
	} else if (lines) {
		error_set(error, ERROR_BAD_DATA, "the text holds no frame of a stack trace");
		error_hint(error, "A frame looks like vfs_read+0x9d/0x330, as dmesg shows it.");
	}
	return NULL;
}

static const char *module_of(const struct crash_frame *frame)
{
	return frame->spec->point.frame.module ? frame->spec->point.frame.module : "";
}

/* In a whole trace, a frame without a module is the kernel's, whatever -m names. */
static target *open_frame(const struct viewer *view, const struct crash_frame *frame,
			  GError **error)
{
	struct target_name name = view->given;
	if (view->is_trace && name.kind == IMAGE_MODULE && !*module_of(frame))
		name = (struct target_name){ IMAGE_KERNEL };
	return target_set_for_point(view->request->targets, name, &frame->spec->point, error);
}

static bool check_release(const struct viewer *view, const crash *trace, GError **error)
{
	target *kernel = trace->release ? target_set_get(view->request->targets,
							 (struct target_name){ IMAGE_KERNEL }, NULL)
					: NULL;
	const char *release = kernel ? image_release(kernel->image) : NULL;
	if (!release || g_str_equal(release, trace->release))
		return true;
	error_set(error, ERROR_BAD_DATA, "the trace is from another build: Linux %s, not %s",
		  trace->release, release);
	return error_hint(error, "Name the kernel that printed it with -k or --symfs.");
}

/* Most functions keep their size from build to build, so one that differs speaks for its file. */
static void find_mismatches(struct viewer *view, const crash *trace)
{
	for (guint i = 0; i < trace->frames->len; i++) {
		const struct crash_frame *frame =
			&g_array_index(trace->frames, struct crash_frame, i);
		g_autoptr(GError) cause = NULL;
		open_frame(view, frame, &cause);
		if (error_is(cause, ERROR_BAD_DATA) &&
		    !g_hash_table_contains(view->mismatches, module_of(frame)))
			g_hash_table_insert(view->mismatches, (char *)module_of(frame),
					    g_steal_pointer(&cause));
	}
}

static const source_text *text_of(struct viewer *view, target *opened,
				  const struct frame_level *level)
{
	const char *path = level->position.path;
	source_text *text = NULL;
	if (!path || g_hash_table_lookup_extended(view->texts, path, NULL, (void **)&text))
		return text;
	GError **error = view->missing_source ? NULL : &view->missing_source;
	g_autofree char *found =
		image_find_source(opened->image, &opened->search, path, level->directory, error);
	text = found ? source_text_load(found, error) : NULL;
	g_hash_table_insert(view->texts, g_strdup(path), text);
	return text;
}

/* NULL if there is no such line. */
static const char *line_of(const source_text *text, unsigned line)
{
	return text && line && line <= text->lines->len ? text->lines->pdata[line - 1] : NULL;
}

static void print_level(const struct viewer *view, const struct frame_level *level, bool is_outer,
			const source_text *text)
{
	unsigned line = level->position.line;
	g_autofree char *heading =
		g_strdup_printf("%s %s at %s:%u", is_outer ? "inlined into" : "in",
				level->function ? level->function : "?",
				level->position.path ? level->position.path : "?", line);
	g_autofree char *printable = text_printable(heading);
	printf("  %s\n", printable);
	unsigned around = view->is_trace ? 0 : is_outer ? 1 : CONTEXT_LINES;
	g_autoptr(GString) out = g_string_new(NULL);
	for (unsigned i = line - MIN(line, around); line_of(text, line) && i <= line + around;
	     i++) {
		if (!line_of(text, i))
			continue;
		g_string_printf(out, "%c%8u  ", around && i == line ? '>' : ' ', i);
		probe_append_source(out, line_of(text, i));
		puts(out->str);
	}
}

/* @places is NULL without --json. Returns whether the debug info covers @address. */
static bool show_place(struct viewer *view, target *opened, uint64_t address, json_object *places)
{
	g_autoptr(GArray) levels = frame_levels(opened, address);
	for (guint i = 0; i < levels->len; i++) {
		const struct frame_level *level = &g_array_index(levels, struct frame_level, i);
		const source_text *text = text_of(view, opened, level);
		if (!places) {
			print_level(view, level, i > 0, text);
			continue;
		}
		json_object *place = json_append_object(places);
		json_set_text(place, "function", level->function);
		json_set_text(place, "file", level->position.path);
		json_set_number(place, "line", level->position.line);
		json_set_bool(place, "inlined", i + 1 < levels->len);
		json_set_text(place, "text", line_of(text, level->position.line));
	}
	return levels->len;
}

/* A frame that comes alone means that very place, as it does for a probe, if it is in its function.
 */
static bool is_return(const struct viewer *view, const struct crash_frame *frame)
{
	const struct probe_point *point = &frame->spec->point;
	if (frame->role == FRAME_BARE && !view->is_trace)
		return point->offset == point->frame.size;
	return frame->role != FRAME_EXACT && point->offset;
}

/* Shows the source of @frame. Without any, sets @error, or if nothing is amiss returns a remark. */
static const char *show_places(struct viewer *view, const struct crash_frame *frame,
			       json_object *places, GError **error)
{
	const struct probe_point *point = &frame->spec->point;
	const GError *mismatch = g_hash_table_lookup(view->mismatches, module_of(frame));
	if (mismatch) {
		g_propagate_error(error, g_error_copy(mismatch));
		return NULL;
	}
	if ((g_str_has_prefix(point->function, "__pfx_") ||
	     g_str_has_prefix(point->function, "__cfi_")) &&
	    point->offset == point->frame.size)
		return "a pointer to the function that follows, not a call";
	if (g_str_has_prefix(point->function, "bpf_prog_") &&
	    g_regex_match_simple("^bpf_prog_[0-9a-f]{16}", point->function, G_REGEX_RAW, 0))
		return "a BPF program";
	target *opened = open_frame(view, frame, error);
	if (!opened || !image_need_debug(opened->image, error))
		return NULL;
	g_autoptr(GPtrArray) symbols = frame_symbols(opened, point, NULL);
	bool has_line = false;
	for (guint i = 0; i < symbols->len; i++) {
		uint64_t address =
			((const struct symbol *)symbols->pdata[i])->address + point->offset;
		if (i && !places)
			puts("  or, as another function has the same name and size:");
		has_line |= show_place(view, opened, address - is_return(view, frame), places);
		if (frame->role == FRAME_BARE && !view->is_trace && !is_return(view, frame) &&
		    point->offset && frame_call_end(opened, address) == address)
			message_info(
				"This place follows a call. For the line of the call, which a call "
				"trace means, pipe the frame to: kp probe -L -");
	}
	return has_line ? NULL : "the debug info has no line for it";
}

static void show_frame(struct viewer *view, const struct crash_frame *frame)
{
	json_object *object = view->frames ? json_append_object(view->frames) : NULL;
	if (object) {
		json_set_text(object, "frame", frame->text);
		json_set_bool(object, "return_address", is_return(view, frame));
		json_set_bool(object, "reliable", !frame->is_doubtful);
	} else {
		printf("%s%s\n", frame->is_doubtful ? "? " : "", frame->text);
	}
	g_autoptr(GError) cause = NULL;
	const char *remark =
		show_places(view, frame, object ? json_set_array(object, "places") : NULL, &cause);
	g_autofree char *reason =
		cause ? g_strndup(cause->message, strcspn(cause->message, "\n")) : g_strdup(remark);
	if (object)
		json_set_text(object, "reason", reason);
	else if (reason)
		printf("  (%s)\n", reason);
	/* A doubtful frame can be any word that lay on the stack, such as a variable's address. */
	if (!view->first_failure && !(frame->is_doubtful && error_is(cause, ERROR_NOT_FOUND)))
		view->first_failure = g_steal_pointer(&cause);
}

/* What would leave every frame without a line is an error, not a listing of reasons. */
static bool check_crash(struct viewer *view, const crash *trace, GError **error)
{
	const struct crash_frame *first = &g_array_index(trace->frames, struct crash_frame, 0);
	if (trace->frames->len == 1 || view->given.kind == IMAGE_PROGRAM) {
		const target *opened = open_frame(view, first, error);
		if (!opened || !image_need_debug(opened->image, error))
			return false;
	}
	if (!check_release(view, trace, error))
		return false;
	find_mismatches(view, trace);
	const GError *kernel = g_hash_table_lookup(view->mismatches, "");
	if (kernel)
		g_propagate_error(error, g_error_copy(kernel));
	return !kernel;
}

bool probe_show_frames(const struct probe_request *request, const struct probe_item *item,
		       json_object *document, bool *is_complete, GError **error)
{
	g_autoptr(crash) trace = read_crash(item->text, error);
	if (!trace)
		return false;
	g_autoptr(GHashTable) mismatches =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_error_free);
	g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							    (GDestroyNotify)source_text_free);
	struct viewer view = { .request = request,
			       .given = item->target,
			       .is_trace = g_str_equal(item->text, "-") || trace->frames->len > 1,
			       .mismatches = mismatches,
			       .texts = texts };
	if (!check_crash(&view, trace, error))
		return false;
	if (request->json && !json_object_object_get_ex(document, "frames", &view.frames))
		view.frames = json_set_array(document, "frames");
	terminal_page();
	for (guint i = 0; i < trace->frames->len; i++)
		show_frame(&view, &g_array_index(trace->frames, struct crash_frame, i));

	g_autoptr(GError) missing = view.missing_source;
	g_autoptr(GError) cause = view.first_failure;
	if (missing)
		message_warning("%.*s. Name the folder of the source with -s.",
				(int)strcspn(missing->message, "\n"), missing->message);
	if (cause)
		message_error("probe", cause);
	*is_complete &= !cause;
	return true;
}

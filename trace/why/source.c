#include "trace/why/source.h"

#include "base/errno_name.h"
#include "dwarf/read/die_type.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/instances.h"
#include "probe/plan/sites.h"
#include "probe/resolve/source_text.h"

enum {
	MAX_QUOTED_LINES = 8
};

static const struct die *frame_at(const source_line *line, guint depth)
{
	return &g_array_index(line->frames, struct die, depth);
}

static struct source_position position_in(const source_line *line, guint depth)
{
	return depth + 1 < line->frames->len ? die_called_at(frame_at(line, depth + 1))
					     : line->innermost;
}

static function_text *read_text(const source_line *line, guint depth)
{
	struct source_position declared = die_declared_at(frame_at(line, depth));
	struct source_reader reader = line_query_of(line->code->opened, false).reader;
	return declared.path ? function_text_new(reader.read(reader.data, declared.path,
							     line->code->function.unit),
						 declared.line)
			     : NULL;
}

/* The line table and the ranges of inlined copies can disagree about an instruction. */
static void find_frames(source_line *line, uint64_t address, unsigned row_flags)
{
	debug_info *info = line->code->opened->debug;
	const struct body *body = debug_info_body(info, &line->code->function);
	line->site = (struct site){ SITE_INSTRUCTION, address, VIEW_LAST, line->code->function,
				    body_frame(body, body_frame_at(body, address))->die };
	line->frames = site_frames(&line->site);
	if (!line->frames)
		line->frames = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(struct die)),
						  line->code->function);
	guint row = body->rows->len;
	for (guint i = 0; i < body->rows->len; i++)
		if (body_row(body, i)->address <= address &&
		    (body_row(body, i)->flags & (ROW_SEQUENCE_END | row_flags)) == row_flags &&
		    (row == body->rows->len ||
		     body_row(body, i)->address >= body_row(body, row)->address))
			row = i;
	int owner = row < body->rows->len ? body_owner_of_row(body, row) : FRAME_UNKNOWN;
	if (owner == FRAME_UNKNOWN)
		return;
	for (guint depth = line->frames->len; depth--;) {
		struct frame own = { .declared = die_declared_at(frame_at(line, depth)) };
		if (frame_same_function(&own, body_frame(body, owner))) {
			g_array_set_size(line->frames, depth + 1);
			line->innermost =
				(struct source_position){ unit_file(body->function.unit,
								    body_row(body, row)->file),
							  body_row(body, row)->line };
			return;
		}
	}
}

static bool may_return_error(const struct die *function)
{
	struct type_info info;
	type_resolve(die_type(function), &info);
	const char *file = die_declared_at(function).path;
	return info.kind != TYPE_VOID && !info.is_boolean && file && !g_str_has_suffix(file, ".h");
}

static guint choose_depth(const source_line *line, uint64_t number)
{
	const char *name = errno_name(-(uint32_t)number);
	for (guint depth = line->frames->len; name && depth--;) {
		g_autoptr(function_text) text = read_text(line, depth);
		if (text && function_text_mentions(text, name))
			return depth;
	}
	guint depth = line->frames->len - 1;
	while (depth && !may_return_error(frame_at(line, depth)))
		depth--;
	return depth;
}

static source_line *line_of_row(const struct routine *code, guint op, uint64_t number,
				unsigned row_flags)
{
	source_line *line = g_new0(source_line, 1);
	line->code = code;
	find_frames(line, routine_op(code, op)->address, row_flags);
	line->depth = choose_depth(line, number);
	line->site.frame = *frame_at(line, line->depth);
	line->site.position = position_in(line, line->depth);
	line->text = read_text(line, line->depth);
	line->phrase = line->text ? function_text_find(line->text, line->site.position.line) : NULL;
	/* Code that a compiler has put together gets the line of a brace. */
	if (line->text && !line->phrase)
		line->site.position.line = 0;
	return line;
}

source_line *source_line_new(const struct routine *code, guint op, uint64_t number)
{
	return line_of_row(code, op, number, 0);
}

source_line *source_line_of_statement(const struct routine *code, guint op, uint64_t number)
{
	return line_of_row(code, op, number, ROW_STATEMENT);
}

void source_line_free(source_line *line)
{
	if (!line)
		return;
	g_array_unref(line->frames);
	function_text_free(line->text);
	g_free(line);
}

/* Of one file. */
struct line_span {
	const char *path;
	unsigned first, last;
};

static struct line_span span_of(const source_line *line, const struct phrase *one)
{
	struct source_position at = line->site.position;
	return (struct line_span){ at.path, one ? phrase_first_line(line->text, one) : at.line,
				   one ? phrase_last_line(line->text, one) : at.line };
}

static bool span_holds(struct line_span span, const char *file, unsigned number)
{
	return number >= span.first && number <= span.last && !g_strcmp0(file, span.path);
}

static bool span_holds_row(struct line_span span, const struct body *body, guint index)
{
	const struct line_row *row = body_row(body, index);
	return row->line >= span.first && row->line <= span.last &&
	       span_holds(span, unit_file(body->function.unit, row->file), row->line);
}

bool source_line_equal(const source_line *left, const source_line *right)
{
	return span_holds(span_of(left, left->phrase), right->site.position.path,
			  right->site.position.line);
}

enum passage {
	PASSAGE_UNKNOWN,
	PASSAGE_SEEN,
	PASSAGE_MISSED,
};

/* Whether @taken, from the step @first on, comes to such a row of @one. Only GCC's rows tell. */
static enum passage find_passage(const source_line *line, const struct phrase *one,
				 const path *taken, guint first, unsigned row_flags)
{
	const struct body *body = debug_info_body(line->code->opened->debug, &line->code->function);
	g_autofree bool *has_run = g_new0(bool, line->code->ops->len);
	for (guint i = first; i < taken->steps->len; i++)
		has_run[path_step(taken, i)->op] = true;
	enum passage found = PASSAGE_UNKNOWN;
	for (guint i = 0; body->has_markers && found != PASSAGE_SEEN && i < body->rows->len; i++) {
		if ((body_row(body, i)->flags & row_flags) != row_flags ||
		    !span_holds_row(span_of(line, one), body, i))
			continue;
		guint op = routine_find(line->code, body_row(body, i)->address);
		found = op != NO_NODE && has_run[op] ? PASSAGE_SEEN : PASSAGE_MISSED;
	}
	return found;
}

/* Compilers keep one copy of code that ends alike, with the line of either. */
bool source_line_was_reached(const source_line *line, const path *taken)
{
	return find_passage(line, line->phrase, taken, 0, ROW_STATEMENT) != PASSAGE_MISSED;
}

void source_line_move(source_line *line, const struct phrase *one)
{
	line->phrase = one;
	line->site.position.line = phrase_first_line(line->text, one);
}

GPtrArray *source_line_list_dropped(const source_line *line, const path *taken, guint step,
				    uint64_t number, bool *is_sure)
{
	const char *name = errno_name(-(uint32_t)number);
	GPtrArray *later = g_ptr_array_new();
	const struct phrase *passed = NULL;
	bool may_fit = false, has_run = false, is_confirmed = false;
	for (guint i = 0; name && line->phrase && i < line->text->phrases->len; i++) {
		const struct phrase *use = &g_array_index(line->text->phrases, struct phrase, i);
		if (!phrase_uses(line->text, use, name))
			continue;
		const struct phrase *guard = phrase_find_guard(line->text, use);
		bool is_seen = find_passage(line, use, taken, step, 0) == PASSAGE_SEEN;
		is_confirmed |= guard == line->phrase && is_seen;
		may_fit |= !guard || guard <= line->phrase;
		if (!guard || guard <= line->phrase)
			continue;
		g_ptr_array_add(later, (void *)guard);
		has_run |= is_seen || phrase_find_guard(line->text, guard) == line->phrase;
		if (is_seen &&
		    find_passage(line, guard, taken, step + 1, ROW_STATEMENT) == PASSAGE_SEEN)
			passed = guard;
	}
	if (may_fit || passed)
		g_ptr_array_set_size(later, 0);
	if (passed && !is_confirmed)
		g_ptr_array_add(later, (void *)passed);
	*is_sure = later->len == 1 && has_run;
	/* In `sock = from_file(f); if (!sock)`, the helper's own test goes straight to the outcome.
	 */
	const struct phrase *check = line->phrase && line->depth + 1 < line->frames->len
					     ? phrase_find_check(line->text, line->phrase)
					     : NULL;
	if (check && (!later->len || (later->len == 1 && later->pdata[0] == check))) {
		g_ptr_array_set_size(later, 1);
		later->pdata[0] = (void *)check;
		*is_sure = true;
	}
	return later;
}

/* A statement that was compiled, but to which no branch belongs. */
static bool has_lost_its_test(const source_line *line, struct line_span span)
{
	const struct body *body = debug_info_body(line->code->opened->debug, &line->code->function);
	bool has_row = false;
	for (guint i = 0; i + 1 < body->rows->len; i++) {
		if (!span_holds_row(span, body, i))
			continue;
		has_row = true;
		for (guint op = routine_find(line->code, body_row(body, i)->address);
		     op < line->code->ops->len &&
		     routine_op(line->code, op)->address < body_row(body, i + 1)->address;
		     op++)
			if (routine_op(line->code, op)->kind != OP_PLAIN)
				return false;
	}
	for (guint i = 1; i < body->frames->len; i++) {
		struct source_position called = die_called_at(&body_frame(body, (int)i)->die);
		if (span_holds(span, called.path, called.line))
			return false;
	}
	return has_row;
}

bool source_line_move_to_twin(source_line *line, int side)
{
	const struct phrase *twin =
		line->phrase ? phrase_find_twin(line->text, line->phrase, side) : NULL;
	if (!twin || !has_lost_its_test(line, span_of(line, twin)))
		return false;
	source_line_move(line, twin);
	g_array_set_size(line->frames, line->depth + 1);
	return true;
}

static struct place place_of(const source_line *line, guint depth, struct source_position at)
{
	struct site site = line->site;
	site.frame = (struct die){ 0 };
	site.position = at;
	struct plan_site *planned = plan_site_at(line->code->opened, &site, ROLE_INSIDE);
	char *name = function_display_name(frame_at(line, depth));
	struct place made = { name ? name : g_strdup(line->code->name),
			      g_strdup(planned->short_path), at.line, depth > 0 };
	plan_site_free(planned);
	return made;
}

static void add_places(struct culprit *one, const source_line *line, guint first,
		       struct source_position at)
{
	for (guint depth = first + 1; depth--;) {
		struct place made =
			place_of(line, depth, depth == first ? at : position_in(line, depth));
		culprit_add_place(one, made.function, made.file, made.line, made.is_inlined);
		g_free(made.function);
		g_free(made.file);
	}
}

void culprit_add_callers(struct culprit *one, const struct callers *outer)
{
	for (; outer; outer = outer->outer) {
		source_line line = { outer->code };
		find_frames(&line, routine_op(outer->code, outer->op)->address, 0);
		add_places(one, &line, line.frames->len - 1, line.innermost);
		g_array_unref(line.frames);
	}
}

static void quote(struct culprit *one, const source_line *line)
{
	struct line_span span = span_of(line, line->phrase);
	if (span.last - span.first >= MAX_QUOTED_LINES)
		span = span_of(line, NULL);
	if (!line->text || !span.first || span.last > line->text->lines->len)
		return;
	one->statement_line = span.first;
	one->statement = g_new0(char *, span.last - span.first + 2);
	for (unsigned i = span.first; i <= span.last; i++)
		one->statement[i - span.first] =
			g_strstrip(g_strdup(line->text->lines->pdata[i - 1]));
}

void culprit_add_line(struct culprit *one, const source_line *line, const struct callers *outer)
{
	guint innermost = line->frames->len - 1;
	if (line->depth < innermost && line->innermost.line && !one->places->len)
		one->test = place_of(line, innermost, line->innermost);
	add_places(one, line, line->depth, line->site.position);
	culprit_add_callers(one, outer);
	quote(one, line);
}

void cause_add_function(struct cause *found, const char *name, const struct routine *code,
			const struct callers *outer)
{
	struct culprit *one = cause_add_culprit(found);
	g_autofree char *own = code ? function_display_name(&code->function) : NULL;
	culprit_add_place(one, own ? own : name, NULL, 0, false);
	culprit_add_callers(one, outer);
}

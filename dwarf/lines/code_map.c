#include "dwarf/lines/code_map.h"

static void map_rows(struct code_map *map)
{
	const graph *code = flow_graph(map->flow);
	for (guint i = 0; i < graph_size(code); i++)
		map->nodes[i].row = G_MAXUINT;
	for (guint row = 0; row < map->body->rows->len; row++) {
		guint node = graph_find(code, body_row(map->body, row)->address);
		if (node == NO_NODE)
			continue;
		struct mapped_node *mapped = &map->nodes[node];
		mapped->own_rows = mapped->row + 1 == row ? mapped->own_rows + 1 : 1;
		mapped->row = row;
	}
	for (guint i = 1; i < graph_size(code); i++)
		if (!map->nodes[i].own_rows)
			map->nodes[i].row = map->nodes[i - 1].row;
}

static bool is_second_part(const struct body *body, const struct frame *frame)
{
	uint64_t line = die_number(&frame->die, DW_AT_call_line, 0);
	return frame->parent >= 0 && frame_same_function(frame, body_frame(body, frame->parent)) &&
	       (!line || line == frame->declared.line);
}

static void map_frames(struct code_map *map)
{
	const graph *code = flow_graph(map->flow);
	const struct body *body = map->body;
	for (int number = 1; number < (int)body->frames->len; number++) {
		const struct frame *frame = body_frame(body, number);
		map->wholes[number] =
			is_second_part(body, frame) ? map->wholes[frame->parent] : number;
		for (guint i = 0; i < frame->range_count; i++) {
			const struct frame_range *range = &g_array_index(
				body->ranges, struct frame_range, frame->first_range + i);
			for (guint node = graph_find(code, range->low);
			     node < graph_size(code) &&
			     graph_node(code, node)->address < range->high;
			     node++)
				map->nodes[node].frame = map->wholes[number];
		}
	}
}

static bool frame_holds(const struct body *body, int outer, int inner)
{
	return outer <= inner && (guint)inner < body_frame(body, outer)->end;
}

/* What is known on the way along one path. */
struct progress {
	guint node;
	int frame;
	unsigned line; /* Of the frame's last marker. */
};

/* The copy of @owner's function that a marker starts, when @at has come that far. */
static int find_entered_copy(const struct code_map *map, const struct frame *owner, guint index,
			     const struct progress *at)
{
	const struct body *body = map->body;
	const struct line_row *row = body_row(body, index);
	int best = FRAME_UNKNOWN;
	uint64_t best_distance = UINT64_MAX;
	for (int i = 0; i < (int)body->frames->len; i++) {
		const struct frame *frame = body_frame(body, i);
		if (!frame_same_function(frame, owner))
			continue;
		if (frame->has_entry && frame->entry == row->address &&
		    frame->entry_view == row->view)
			return i;
		uint64_t distance = UINT64_MAX - 1;
		if (i && map->wholes[frame->parent] == at->frame)
			distance =
				(uint32_t)(die_number(&frame->die, DW_AT_call_line, 0) - at->line);
		else if (frame_holds(body, i, map->nodes[at->node].frame))
			distance = UINT64_C(1) << 32;
		else if (i && frame_holds(body, frame->parent, at->frame))
			distance = UINT64_C(1) << 33;
		if (distance < best_distance) {
			best = i;
			best_distance = distance;
		}
	}
	return best;
}

/* A marker belongs to the copy that is running, unless it is at a function's name. */
static int find_marker_frame(const struct code_map *map, int owner, guint index,
			     const struct progress *at)
{
	const struct body *body = map->body;
	const struct frame *function = body_frame(body, owner);
	if (body_row(body, index)->line != function->declared.line ||
	    body_row(body, index)->column != die_number(&function->die, DW_AT_decl_column, 0))
		for (int frame = at->frame; frame >= 0; frame = body_frame(body, frame)->parent)
			if (frame_same_function(body_frame(body, frame), function))
				return map->wholes[frame];
	return map->wholes[find_entered_copy(map, function, index, at)];
}

static int find_owner(const struct body *body, GHashTable *known, guint index)
{
	const struct line_row *row = body_row(body, index);
	void *key = GSIZE_TO_POINTER(spot_at(row->file, row->line));
	void *owner;
	if (!g_hash_table_lookup_extended(known, key, NULL, &owner)) {
		owner = GINT_TO_POINTER(body_owner_of_row(body, index));
		if (unit_is_c(body->function.unit))
			g_hash_table_insert(known, key, owner);
	}
	return GPOINTER_TO_INT(owner);
}

static void pass_markers(struct code_map *map, GHashTable *owners, struct progress *at)
{
	const struct mapped_node *node = &map->nodes[at->node];
	for (guint i = 0; i < node->own_rows; i++) {
		guint index = node->row + 1 - node->own_rows + i;
		const struct line_row *row = body_row(map->body, index);
		int owner = row->flags & ROW_STATEMENT ? find_owner(map->body, owners, index) : -1;
		if (owner < 0)
			continue;
		at->frame = map->marker_frames[index] = find_marker_frame(map, owner, index, at);
		at->line = row->line;
	}
}

/* Markers keep the order of the source, so following the code tells whose each one is. */
static void map_markers(struct code_map *map)
{
	const graph *code = flow_graph(map->flow);
	g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
	g_autofree bool *seen = g_new0(bool, graph_size(code));
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct progress));
	for (guint i = 0; i < graph_size(code); i++)
		if (flow_starts_unseen(map->flow, i))
			g_array_append_vals(pending, &(struct progress){ i }, 1);
	g_array_append_vals(pending, &(struct progress){ graph_entry(code) }, 1);
	while (pending->len) {
		struct progress at = g_array_index(pending, struct progress, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		if (seen[at.node])
			continue;
		seen[at.node] = true;
		pass_markers(map, owners, &at);
		struct nodes next = flow_successors(map->flow, at.node);
		for (guint i = 0; i < next.count; i++) {
			at.node = next.items[i];
			g_array_append_val(pending, at);
		}
	}
}

static void code_map_free(struct code_map *map)
{
	if (!map)
		return;
	g_clear_pointer(&map->track, map->free_track);
	g_hash_table_unref(map->outlines);
	g_free(map->nodes);
	g_free(map->marker_frames);
	g_free(map->wholes);
	g_free(map);
}

struct code_map *code_map_of(debug_info *info, struct body *body)
{
	const struct flow *flow = flow_of(info, body);
	if (body->map || !flow)
		return body->map;
	struct code_map *map = body->map = g_new(struct code_map, 1);
	body->free_map = code_map_free;
	*map = (struct code_map){
		.info = info,
		.body = body,
		.flow = flow,
		.nodes = g_new0(struct mapped_node, graph_size(flow_graph(flow))),
		.marker_frames = g_new(int, body->rows->len),
		.wholes = g_new0(int, body->frames->len),
		.outlines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)outline_free),
	};
	for (guint i = 0; i < body->rows->len; i++)
		map->marker_frames[i] = FRAME_UNKNOWN;
	map_rows(map);
	map_frames(map);
	if (body->has_markers)
		map_markers(map);
	return map;
}

bool code_map_is_of_frame(const struct code_map *map, guint node, int frame)
{
	return frame_holds(map->body, frame, map->nodes[node].frame);
}

spot code_map_row_spot(const struct code_map *map, guint index, int frame)
{
	const struct line_row *row = index == G_MAXUINT ? NULL : body_row(map->body, index);
	const char *path = body_frame(map->body, frame)->declared.path;
	return row && row->line && path && unit_file_is(map->body->function.unit, row->file, path)
		       ? spot_at(row->line, row->column)
		       : 0;
}

spot code_map_call_spot(const struct code_map *map, int frame)
{
	const struct frame *callee = body_frame(map->body, frame);
	struct source_position called = die_called_at(&callee->die);
	if (!called.line ||
	    g_strcmp0(called.path, body_frame(map->body, callee->parent)->declared.path) != 0)
		return 0;
	return spot_at(called.line, (unsigned)die_number(&callee->die, DW_AT_call_column, 0));
}

static int compare_spots(const void *left, const void *right)
{
	spot a = *(const spot *)left;
	spot b = *(const spot *)right;
	return (a > b) - (a < b);
}

static bool is_copy_of(const struct code_map *map, int frame, int function)
{
	return frame >= 0 &&
	       frame_same_function(body_frame(map->body, frame), body_frame(map->body, function));
}

/* Those that the debug info has in the file of @frame, or only those of its function's markers. */
static GArray *find_spots(const struct code_map *map, int frame, bool only_markers)
{
	GArray *spots = g_array_new(FALSE, FALSE, sizeof(spot));
	for (guint i = 0; i < map->body->rows->len; i++) {
		spot at = only_markers && !is_copy_of(map, map->marker_frames[i], frame)
				  ? 0
				  : code_map_row_spot(map, i, frame);
		if (at)
			g_array_append_val(spots, at);
	}
	for (int i = 1; !only_markers && i < (int)map->body->frames->len; i++) {
		spot at = is_copy_of(map, body_frame(map->body, i)->parent, frame)
				  ? code_map_call_spot(map, i)
				  : 0;
		if (at)
			g_array_append_val(spots, at);
	}
	g_array_sort(spots, compare_spots);
	return spots;
}

static void add_label_lines(const struct die *scope, GArray *lines, unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		unsigned line = (unsigned)(die_tag(&die) == DW_TAG_label
						   ? die_number(&die, DW_AT_decl_line, 0)
						   : 0);
		if (line)
			g_array_append_val(lines, line);
		else if (die_is_block(&die))
			add_label_lines(&die, lines, depth + 1);
	}
}

static outline *make_outline(const struct code_map *map, const struct source_reader *reader,
			     int number)
{
	const struct frame *frame = body_frame(map->body, number);
	struct die abstract = die_abstract(&frame->die);
	if (!frame->declared.path || !frame->declared.line || !unit_is_c_or_cxx(abstract.unit))
		return NULL;
	const GPtrArray *lines = frame->is_closure
					 ? NULL
					 : reader->read(reader->data, frame->declared.path,
							map->body->function.unit);
	g_autoptr(GArray) used = lines ? find_spots(map, number, false) : NULL;
	outline *shape =
		lines ? outline_parse(lines, frame->declared.line, die_name(&frame->die), used)
		      : NULL;
	if (shape || !map->body->has_markers)
		return shape;
	g_autoptr(GArray) markers = find_spots(map, number, true);
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(unsigned));
	add_label_lines(&abstract, labels, 0);
	return outline_guess(frame->declared.line, markers, labels);
}

const outline *code_map_outline(struct code_map *map, const struct source_reader *reader, int frame)
{
	int first = 0;
	while (!is_copy_of(map, first, frame))
		first++;
	void *shape;
	if (!g_hash_table_lookup_extended(map->outlines, GINT_TO_POINTER(first), NULL, &shape)) {
		shape = make_outline(map, reader, first);
		g_hash_table_insert(map->outlines, GINT_TO_POINTER(first), shape);
	}
	return shape;
}

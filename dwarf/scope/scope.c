/*
 * A block's addresses say whose instructions those are. That settles the scope of an instruction,
 * but not of one of GCC's statement markers, which stands at whichever instruction comes next. For
 * a marker, the lines of a block's own instructions show how far the block reaches in the source.
 */
#include "dwarf/scope/scope.h"

#include "dwarf/location/go_abi.h"
#include "dwarf/sites/body.h"

static const char unnamed_pack[] = "pack";

enum presence {
	OUTSIDE,
	DOUBTFUL,
	INSIDE
};

struct walk {
	const struct site *site;
	const struct body *body; /* Only for a marker. */
	GArray *own_rows;	 /* The instructions that come from the frame's own lines. */
	GHashTable *concrete;	 /* The abstract entries that the frame has a copy of. */
	GArray *locals;
};

static void *identity_of(const struct die *die)
{
	return (void *)(die->unit->bytes.data + die->offset);
}

static bool is_variable(const struct die *die)
{
	return (die_tag(die) == DW_TAG_variable || die_tag(die) == DW_TAG_formal_parameter) &&
	       !(die->abbrev->flags & ABBREV_DECLARATION);
}

static bool is_pack(const struct die *die)
{
	return die_tag(die) == DW_TAG_GNU_formal_parameter_pack;
}

static void note_concrete(struct walk *walk, const struct die *scope, unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		struct die abstract = die_abstract(&die);
		if (!die_equal(&abstract, &die))
			g_hash_table_add(walk->concrete, identity_of(&abstract));
		if (die_is_block(&die) || is_pack(&die))
			note_concrete(walk, &die, depth + 1);
	}
}

static const GArray *own_rows(struct walk *walk)
{
	if (walk->own_rows)
		return walk->own_rows;
	const struct body *body = walk->body;
	const struct site *site = walk->site;
	walk->own_rows = g_array_new(FALSE, FALSE, sizeof(struct line_row));
	for (guint i = 0; i < body->rows->len; i++) {
		const struct line_row *row = body_row(body, i);
		bool is_last =
			i + 1 == body->rows->len || body_row(body, i + 1)->address != row->address;
		if (is_last && !(row->flags & ROW_STATEMENT) &&
		    unit_file_is(body->function.unit, row->file, site->position.path) &&
		    die_equal(&body_frame(body, body_frame_at(body, row->address))->die,
			      &site->frame))
			g_array_append_val(walk->own_rows, *row);
	}
	return walk->own_rows;
}

struct span {
	unsigned first;
	unsigned last;
};

/* Widens @span by the declarations and inlined calls in @block. */
static void span_entries(const struct die *block, struct span *span, unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(block, &die); more;
	     more = die_next(&die)) {
		unsigned line = 0;
		if (die_is_block(&die))
			span_entries(&die, span, depth + 1);
		else if (die_tag(&die) == DW_TAG_inlined_subroutine)
			line = (unsigned)die_number(&die, DW_AT_call_line, 0);
		else if (is_variable(&die))
			line = (unsigned)die_number(&die, DW_AT_decl_line, 0);
		if (line)
			*span = (struct span){ MIN(span->first, line), MAX(span->last, line) };
	}
}

/* Whether some code comes from a line after @after, the last of a block, up to the site's. */
static bool ends_before_site(struct walk *walk, unsigned after)
{
	unsigned line = walk->site->position.line;
	const GArray *rows = own_rows(walk);
	for (guint i = 0; i < rows->len; i++) {
		unsigned other = g_array_index(rows, struct line_row, i).line;
		if (other > after && other <= line)
			return true;
	}
	for (guint i = 1; i < walk->body->frames->len; i++) {
		const struct die *call = &body_frame(walk->body, (int)i)->die;
		uint64_t other = die_number(call, DW_AT_call_line, 0);
		if (other > after && other <= line && call->offset > walk->site->frame.offset &&
		    !g_strcmp0(die_called_at(call).path, walk->site->position.path))
			return true;
	}
	return false;
}

static enum presence presence_of_marker(struct walk *walk, const struct die *block)
{
	const struct site *site = walk->site;
	unsigned line = site->position.line;
	struct span span = { G_MAXUINT, 0 };
	span_entries(block, &span, 0);
	bool has_address = die_has_address(block, site->address);
	if (line <= span.first)
		return has_address ? INSIDE : line == span.first ? DOUBTFUL : OUTSIDE;
	const GArray *rows = own_rows(walk);
	for (guint i = 0; i < rows->len && span.last < line; i++) {
		const struct line_row *row = &g_array_index(rows, struct line_row, i);
		if (row->line > span.last && die_has_address(block, row->address))
			span.last = row->line;
	}
	if (line <= span.last)
		return INSIDE;
	return ends_before_site(walk, span.last) ? OUTSIDE : DOUBTFUL;
}

static enum presence presence_of(struct walk *walk, const struct die *block)
{
	if (walk->body)
		return presence_of_marker(walk, block);
	struct list_entry range;
	struct list_walk ranges = die_ranges(block);
	if (list_next(&ranges, &range))
		return die_has_address(block, walk->site->address) ? INSIDE : OUTSIDE;
	/* LLVM gives no addresses to a block whose variables are all gone. They still hide others.
	 */
	struct span span = { G_MAXUINT, 0 };
	span_entries(block, &span, 0);
	return walk->site->position.line > span.first ? DOUBTFUL : OUTSIDE;
}

bool variable_is_static(const struct die *variable)
{
	struct attribute attribute;
	if (!die_own_attribute(variable, DW_AT_location, &attribute) ||
	    !form_is_block(attribute.value.form))
		return false;
	struct reader reader = reader_start(attribute.value.block, 0);
	unsigned op = reader_u8(&reader);
	return op == DW_OP_addr || op == DW_OP_addrx || op == DW_OP_GNU_addr_index;
}

/*
 * clang lists the statics and enums of all of a function's blocks as the function's own. GCC gives
 * a `using` the last line of its function.
 */
bool entry_has_unsure_scope(const struct die *entry)
{
	if (!unit_is_from_clang(entry->unit))
		return die_tag(entry) == DW_TAG_imported_declaration;
	return die_tag(entry) == DW_TAG_enumerator || variable_is_static(entry);
}

const char *entry_value_name(const struct die *entry)
{
	struct die named = *entry;
	for (unsigned i = 0; i < DIE_ORIGINS_MOST && die_tag(&named) == DW_TAG_imported_declaration;
	     i++)
		if (!die_reference(&named, DW_AT_import, &named))
			return NULL;
	unsigned tag = die_tag(&named);
	/* The definition of a member or of a namespace's variable may stand at the top of the unit.
	 */
	struct attribute declaration;
	if (die_own_attribute(entry, DW_AT_specification, &declaration))
		return NULL;
	return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ||
			       tag == DW_TAG_enumerator || tag == DW_TAG_template_value_parameter
		       ? die_name(&named)
		       : NULL;
}

static void add_alias(struct walk *walk, const struct die *die, const struct die *declaration,
		      enum presence presence)
{
	struct local local = { *die, entry_value_name(die),
			       (unsigned)die_number(declaration, DW_AT_decl_line, 0),
			       .is_alias = true };
	local.is_doubtful = presence == DOUBTFUL || entry_has_unsure_scope(die);
	bool has_line =
		unit_is_from_clang(die->unit) || die_tag(die) != DW_TAG_imported_declaration;
	local.is_later = has_line && walk->site->position.line &&
			 local.line > walk->site->position.line &&
			 !g_strcmp0(die_declared_at(declaration).path, walk->site->position.path);
	if (local.name)
		g_array_append_val(walk->locals, local);
}

static void add_aliases(struct walk *walk, const struct die *entry, enum presence presence)
{
	struct die die;
	add_alias(walk, entry, entry, presence);
	for (bool more = die_is_plain_enum(entry) && die_child(entry, &die); more;
	     more = die_next(&die))
		add_alias(walk, &die, entry, presence);
}

static void add_local(struct walk *walk, const struct die *die, bool is_in_pack,
		      enum presence presence)
{
	struct local local = { *die, die_name(die), (unsigned)die_number(die, DW_AT_decl_line, 0) };
	if (is_in_pack && !local.name) /* GCC often drops these names. */
		local.name = unnamed_pack;
	local.is_indirect = die->unit->language == DW_LANG_Go && local.name && *local.name == '&';
	if (local.is_indirect)
		local.name++;
	/* Go lists results among the parameters. */
	local.is_parameter = die_tag(die) == DW_TAG_formal_parameter &&
			     !die_number(die, DW_AT_variable_parameter, 0);
	local.is_doubtful = presence == DOUBTFUL || entry_has_unsure_scope(die);
	if (!local.is_parameter) {
		if (!local.name ||
		    (g_str_has_prefix(local.name, "__") && die_number(die, DW_AT_artificial, 0)))
			return;
		/* In Go, `x := x + 1` starts with the outer x. */
		unsigned scope_start = local.line + (die->unit->language == DW_LANG_Go);
		local.is_later =
			walk->site->position.line && scope_start > walk->site->position.line;
	}
	g_array_append_val(walk->locals, local);
}

static int compare_source_order(const void *left, const void *right, void *unused)
{
	(void)unused;
	const struct local *a = left;
	const struct local *b = right;
	if (a->is_parameter != b->is_parameter)
		return a->is_parameter ? -1 : 1;
	struct die first = die_abstract(&a->die);
	struct die second = die_abstract(&b->die);
	if (first.unit != second.unit)
		return 0;
	return (first.offset > second.offset) - (first.offset < second.offset);
}

static void add_variables(struct walk *walk, const struct die *scope, enum presence presence,
			  unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		if (is_pack(&die))
			add_variables(walk, &die, presence, depth + 1);
		else if (g_hash_table_contains(walk->concrete, identity_of(&die)))
			continue;
		else if (is_variable(&die))
			add_local(walk, &die, is_pack(scope), presence);
		else
			add_aliases(walk, &die, presence);
	}
}

/* A copy leaves out what is static or gone, so the abstract scope is read as well. */
static void add_scope(struct walk *walk, const struct die *scope, enum presence presence,
		      unsigned depth)
{
	struct die both[] = { *scope, die_abstract(scope) };
	size_t count = die_equal(&both[0], &both[1]) ? 1 : 2;
	guint start = walk->locals->len;
	for (size_t i = 0; i < count; i++)
		add_variables(walk, &both[i], presence, depth);
	if (count == 2 && walk->locals->len > start)
		g_qsort_with_data(&g_array_index(walk->locals, struct local, start),
				  (int)(walk->locals->len - start), sizeof(struct local),
				  compare_source_order, NULL);

	for (size_t i = 0; i < count && depth < DIE_DEPTH_MOST; i++) {
		struct die block;
		for (bool more = die_child(&both[i], &block); more; more = die_next(&block)) {
			if (!die_is_block(&block) ||
			    !g_hash_table_add(walk->concrete, identity_of(&block)))
				continue;
			enum presence inner = presence_of(walk, &block);
			if (inner != OUTSIDE)
				add_scope(walk, &block, MIN(presence, inner), depth + 1);
		}
	}
}

/* clang gives the parameters of a pack one name. They get the numbers that GCC gives them. */
static void number_packs(GArray *locals)
{
	struct local *all = (void *)locals->data;
	for (guint first = 0, end; first < locals->len; first = end) {
		for (end = first + 1; end < locals->len && all[first].is_parameter &&
				      all[end].is_parameter && all[end].name &&
				      !g_strcmp0(all[first].name, all[end].name);)
			end++;
		bool is_numbered = end - first > 1 && (all[first].name == unnamed_pack ||
						       unit_is_from_clang(all[first].die.unit));
		for (guint i = first; is_numbered && i < end; i++) {
			g_autofree char *name = g_strdup_printf("%s#%u", all[i].name, i - first);
			all[i].name = g_intern_string(name);
		}
	}
}

GArray *scope_locals(debug_info *info, const struct site *site)
{
	g_autoptr(GHashTable) concrete = g_hash_table_new(NULL, NULL);
	struct walk walk = { site, .concrete = concrete,
			     g_array_new(FALSE, FALSE, sizeof(struct local)) };
	if (!site->frame.unit)
		return walk.locals;
	if (site->kind == SITE_STATEMENT && site->view != VIEW_LAST)
		walk.body = debug_info_body(info, &site->function);
	if (site->frame.abbrev->flags & ABBREV_ORIGIN)
		note_concrete(&walk, &site->frame, 0);
	struct die scope =
		site_is_inlined(site) ? site->frame : go_abi_declaration(info, &site->frame);
	add_scope(&walk, &scope, INSIDE, 0);
	number_packs(walk.locals);
	g_clear_pointer(&walk.own_rows, g_array_unref);
	return walk.locals;
}

const struct local *scope_find(const GArray *locals, const char *name, const struct local **rival)
{
	const struct local *doubtful = NULL;
	const struct local *later = NULL;
	const struct local *sure = NULL;
	*rival = NULL;
	for (guint i = locals->len; i--;) {
		const struct local *local = &g_array_index(locals, struct local, i);
		if (g_strcmp0(local->name, name) != 0)
			continue;
		if (local->is_later) {
			later = local;
		} else if (sure) {
			/* A hoisted static may belong to a block inside that of the sure one. */
			if (local->is_doubtful && local->line >= sure->line) {
				*rival = sure;
				return local;
			}
		} else if (doubtful) {
			*rival = local;
			return doubtful;
		} else if (local->is_doubtful) {
			doubtful = local;
		} else {
			sure = local;
		}
	}
	return sure ? sure : doubtful ? doubtful : later;
}

static bool has_variable(const struct die *scope, const char *name, unsigned *line, unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		if (is_variable(&die) && !g_strcmp0(die_name(&die), name)) {
			*line = (unsigned)die_number(&die, DW_AT_decl_line, 0);
			return true;
		}
		if (die_is_block(&die) && has_variable(&die, name, line, depth + 1))
			return true;
	}
	return false;
}

bool scope_has_anywhere(const struct site *site, const char *name, unsigned *line)
{
	if (!site->frame.unit)
		return false;
	struct die abstract = die_abstract(&site->frame);
	return has_variable(&site->frame, name, line, 0) || has_variable(&abstract, name, line, 0);
}

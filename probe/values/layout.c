#include "probe/values/layout.h"

#include "dwarf/location/locate.h"
#include "probe/values/addresses.h"
#include "probe/values/go_interface.h"
#include "probe/values/single.h"
#include "probe/variables/contents.h"
#include "probe/variables/leaves.h"
#include "probe/variables/variants.h"
#include "value/made_type.h"

enum {
	WORD_BYTES = 8,
	WORD_BITS = 64,
	WIDE_BYTES = 16,
	/* Room for the nodes that one object adds on top of one another. */
	MAX_NESTING = MAX_SHAPE_DEPTH - 20,
};

/* Many parts will be read from @item, so the loads that lead there are done once. */
static void share_address(struct builder *builder, struct item *item)
{
	struct object *object = &item->object;
	struct piece *piece = object->location.pieces;
	const expr *base = NULL;
	uint64_t offset = piece->kind == PIECE_MEMORY && object->location.count == 1
				  ? expr_split_offset(piece->value, &base)
				  : 0;
	if (!builder->request->how.is_general || !base || !expr_has(base, EXPR_LOAD) ||
	    g_hash_table_contains(builder->known, base))
		return;
	base = expr_guard(object->guard, base);
	builder_share(builder, item, ".at", base);
	piece->value = expr_offset(base, offset);
	object->guard = NULL;
}

struct listed_member {
	struct type_member member;
	const char *base; /* The class that declares it. */
	bool in_union;
};

static bool is_marker(struct type type, bool is_last)
{
	struct type_info info;
	type_resolve(type, &info);
	return info.kind == TYPE_ARRAY && !info.count && !is_last;
}

/* The members of base classes and of members without a name count as its own, as in the source. */
static void list_members(struct listed_member outer, unsigned depth, GArray *listed)
{
	struct type_info info;
	type_resolve_defined(outer.member.type, &info);
	g_autoptr(GArray) members =
		depth < TYPE_DEPTH_MOST ? type_members(outer.member.type) : NULL;
	for (guint i = 0; members && i < members->len && listed->len < MAX_SHAPE_NODES; i++) {
		struct listed_member inner = { g_array_index(members, struct type_member, i),
					       info.name ? info.name : outer.base,
					       outer.in_union || (info.kind == TYPE_UNION &&
								  members->len > 1) };
		struct type_member *member = &inner.member;
		struct type_info own;
		type_resolve_defined(member->type, &own);
		member->bit_offset += outer.member.bit_offset;
		if (!member->name && (member->offset_unknown || own.is_declaration))
			member->name = own.name;
		if (!member->name)
			list_members(inner, depth + 1, listed);
		else if (!g_str_has_prefix(member->name, "_vptr") &&
			 !is_marker(member->type, i + 1 == members->len))
			g_array_append_val(listed, inner);
	}
}

static struct listed_member *listed_at(const GArray *listed, guint index)
{
	return &g_array_index(listed, struct listed_member, index);
}

/* A member that a later one hides is named with its class. */
static const char *label_member(struct builder *builder, const GArray *listed, guint index)
{
	const struct listed_member *own = listed_at(listed, index);
	guint later = 0;
	for (guint i = index + 1; i < listed->len; i++)
		later += g_str_equal(listed_at(listed, i)->member.name, own->member.name);
	if (!later)
		return own->member.name;
	g_autofree char *label = g_strdup_printf("%s::%s%.0u", own->base ? own->base : "",
						 own->member.name, later > 1 ? later : 0);
	return g_string_chunk_insert(builder->texts, label);
}

/* As the form of an enum, it is @parent's child with that name, and is no level of its own. */
static unsigned add_struct(struct builder *builder, struct item *item, bool is_form)
{
	g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(struct listed_member));
	list_members((struct listed_member){ { .type = item->object.type } }, 0, listed);
	bool is_tuple = listed->len && g_str_equal(listed_at(listed, 0)->member.name, "__0");
	bool is_level = listed->len > 1;
	if (is_level && !item->depth && !is_form)
		return builder_open(builder, item, SHAPE_OMITTED);
	if (is_level && !is_form)
		share_address(builder, item);
	unsigned node = builder_open(builder, item, is_tuple ? SHAPE_TUPLE : SHAPE_STRUCT);
	guint count = 0;
	for (; count < listed->len && !builder_is_full(builder) && (item->depth || !is_level);
	     count++) {
		const struct listed_member *one = listed_at(listed, count);
		const char *label = is_tuple ? NULL : label_member(builder, listed, count);
		struct item child =
			label ? builder_child(builder, item, node, label, ".%s", label)
			      : builder_child(builder, item, node, NULL,
					      is_form && !is_level ? "%.0u" : "[%u]", count);
		child.depth -= is_level;
		child.in_union |= one->in_union;
		object_enter_member(&child.object, &one->member);
		child.object.owner = one->base;
		if (one->member.offset_unknown)
			builder_open(builder, &child, SHAPE_OMITTED);
		else
			layout_add(builder, &child);
	}
	shape_node(builder->shape, node)->is_cut = count < listed->len;
	return node;
}

static bool add_variants(struct builder *builder, struct item *item)
{
	g_auto(variants) found = { 0 };
	g_auto(failure) why = { 0 };
	if (!variants_find(builder->walker, &item->object, &found, &why)) {
		if (found.forms->len)
			builder_open(builder, item, SHAPE_OMITTED);
		return found.forms->len;
	}
	if (why.code)
		failure_move(&builder->lack, &why);
	share_address(builder, item);
	variants_clear(&found);
	variants_find(builder->walker, &item->object, &found, &why);
	if (found.tag != found.stored && found.forms->len > 2 && builder->request->how.is_general) {
		variants_set_stored(&found, expr_guard(item->object.guard, found.stored));
		builder_share(builder, item, ".niche", found.stored);
	}
	const struct type_variant *forms = (const void *)found.forms->data;
	struct value_type type = { VALUE_INTEGER, WORD_BITS };
	for (guint i = 0; i < found.forms->len; i++)
		value_type_add_enumerator(&type, forms[i].member.name ? forms[i].member.name : "",
					  forms[i].tag);
	const expr *tag = expr_guard(item->object.guard, found.tag);
	unsigned node = builder_open_number(builder, item, SHAPE_VARIANT, "", tag, type);
	for (guint i = 0; i < found.forms->len &&
			  builder->shape->nodes->len < MAX_SHAPE_NODES / 2 + found.forms->len / 2;
	     i++) {
		const char *name = forms[i].member.name ? forms[i].member.name : "";
		struct item child = builder_child(builder, item, node, name, ".%s", name);
		object_enter_member(&child.object, &forms[i].member);
		child.object.guard = expr_binary(EXPR_EQUAL, tag, expr_constant(forms[i].tag));
		unsigned form = add_struct(builder, &child, true);
		shape_node(builder->shape, form)->number = forms[i].tag;
	}
	return true;
}

static bool is_scalar(struct type type)
{
	struct type_info info;
	type_resolve(type, &info);
	return info.kind != TYPE_STRUCT && info.kind != TYPE_UNION && info.kind != TYPE_ARRAY;
}

/* @first is element 0. Returns how many it has added. With a @length, each exists only within that.
 */
static unsigned add_elements(struct builder *builder, const struct item *first, unsigned node,
			     uint64_t count, const expr *length)
{
	struct type_info element;
	type_resolve_defined(first->object.type, &element);
	unsigned added = 0;
	for (; element.size && added < count && !builder_is_full(builder); added++) {
		struct item child = builder_child(builder, first, node, NULL, "[%u]", added);
		child.depth -= child.depth > 0 && !is_scalar(child.object.type);
		child.object.bit_offset += added * element.size * CHAR_BIT;
		child.object.name = child.object.owner = NULL;
		child.object.length = NULL;
		if (length)
			child.object.guard = expr_binary(EXPR_LESS, expr_constant(added), length);
		layout_add(builder, &child);
	}
	return added;
}

static void add_list(struct builder *builder, struct item *item, struct type element,
		     const expr *data, const expr *length)
{
	const expr *guard = item->object.guard;
	struct type_info array;
	type_resolve(item->object.type, &array);
	uint64_t most = length->op == EXPR_CONSTANT ? length->number
			: array.count		    ? array.count
						    : UINT64_MAX;
	uint64_t count = item->depth ? MIN(builder->elements, most) : 0;
	item->object = object_in_memory(element, data);
	item->object.guard = guard;
	if (count)
		share_address(builder, item);
	length = expr_guard(guard, length);
	unsigned node = builder_open_number(builder, item, SHAPE_LIST, ".len", length,
					    (struct value_type){ VALUE_INTEGER, WORD_BITS });
	add_elements(builder, item, node, count, length);
}

/* One field holds it, as a definition's would. */
static bool is_plain_array(const struct builder *builder, const struct item *item,
			   const struct type_info *info)
{
	struct type_info element;
	type_resolve(info->target, &element);
	static const char *const ordered[] = { "__be16", "__be32", "__be64", NULL };
	return item->is_root && !builder->request->limits.elements &&
	       info->count <= MAX_FIELD_ELEMENTS && element.kind == TYPE_INTEGER &&
	       element.size <= WORD_BYTES && !type_is_called(info->target, ordered) &&
	       item->object.location.count == 1 &&
	       item->object.location.pieces[0].kind == PIECE_MEMORY;
}

static void add_array(struct builder *builder, struct item *item, const struct type_info *info)
{
	struct object *object = &item->object;
	struct type_info element;
	type_resolve(info->target, &element);
	bool is_bytes = element.size == 1 && element.kind == TYPE_INTEGER && !element.is_boolean;
	bool is_in_memory =
		object->location.count == 1 && object->location.pieces[0].kind == PIECE_MEMORY;
	const struct walker *walker = builder->walker;
	if (item->is_root && object->is_local && !info->count && !object->length &&
	    !type_is_text(object->type))
		object->length =
			array_locate_length(walker->target->debug, walker->site, object->type);
	if (object->length && !is_bytes) {
		g_auto(failure) why = { 0 };
		const expr *data = object_address(builder->walker, object, &why);
		if (why.code)
			failure_move(&builder->lack, &why);
		add_list(builder, item, info->target, data, object->length);
	} else if (object->length || (is_in_memory && type_is_text(object->type)) ||
		   is_plain_array(builder, item, info) || (item->is_root && !info->count)) {
		builder_add_leaf(builder, item, READING_NONE);
	} else if (!info->count || (!item->depth && !is_bytes)) {
		builder_open(builder, item, SHAPE_OMITTED);
	} else if (is_bytes && !element.is_signed && is_in_memory &&
		   builder->request->how.is_general && !builder->request->limits.elements) {
		object->length = expr_constant(info->count);
		builder_add_leaf(builder, item, READING_NONE);
	} else {
		bool takes_more = item->is_root && is_scalar(info->target) &&
				  builder->elements == DEFAULT_VALUE_ELEMENTS &&
				  !builder->request->limits.elements;
		share_address(builder, item);
		unsigned node = builder_open(builder, item, SHAPE_ARRAY);
		object->type = info->target;
		unsigned added = add_elements(
			builder, item, node,
			MIN(info->count, takes_more ? MAX_FIELD_ELEMENTS : builder->elements),
			NULL);
		shape_node(builder->shape, node)->is_cut = added < info->count;
	}
}

static void add_wide(struct builder *builder, const struct item *item, bool is_signed)
{
	unsigned node = builder_open(builder, item, SHAPE_WIDE);
	for (unsigned is_high = 0; is_high <= 1; is_high++) {
		struct item half =
			builder_child(builder, item, node, NULL, is_high ? ".high" : ".low");
		half.object.type = type_make_integer(WORD_BYTES, is_signed && is_high);
		half.object.bit_offset += (uint64_t)is_high * WORD_BITS;
		builder_add_leaf(builder, &half, READING_NONE);
	}
}

static void add_pointee(struct builder *builder, struct item *item, const struct contents *held)
{
	struct type_info pointer, pointee;
	item->object = held->inner;
	type_resolve(item->object.type, &pointer);
	type_resolve_defined(pointer.target, &pointee);
	/* The address says more than {...} does. */
	if (item->in_union || !pointee.size || pointee.kind == TYPE_FUNCTION ||
	    (!item->depth && !is_scalar(pointer.target))) {
		item->object.type = type_make_pointer(pointer.target, (unsigned)pointer.size);
		item->in_union = true;
		builder_add_leaf(builder, item, READING_NONE);
		return;
	}
	builder_follow(builder, item, held->kind == CONTENTS_POINTER ? "nullptr" : NULL);
	if (held->way)
		object_enter(&item->object, held->way);
	item->nesting++;
	layout_add(builder, item);
}

static void add_optional(struct builder *builder, struct item *item, const struct contents *held)
{
	const expr *is_present = expr_guard(item->object.guard, held->is_present);
	builder_open_optional(builder, item, is_present, "nullopt");
	item->object = held->inner;
	item->object.guard = is_present;
	layout_add(builder, item);
}

static bool add_contents(struct builder *builder, struct item *item)
{
	struct contents held;
	g_auto(failure) why = { 0 };
	if (!contents_find(builder->walker, &item->object, &held, &why))
		return false;
	if (why.code)
		failure_move(&builder->lack, &why);
	if (held.kind == CONTENTS_POINTER || held.kind == CONTENTS_REFERENCE) {
		add_pointee(builder, item, &held);
	} else if (held.kind == CONTENTS_WRAPPED) {
		item->object = held.inner;
		item->nesting++;
		layout_add(builder, item);
	} else if (item->in_union) {
		/* Which member is in use is unknown, so its pointers may lead anywhere. */
		builder_open(builder, item, SHAPE_OMITTED);
	} else if (held.kind == CONTENTS_TEXT) {
		builder_add_text(builder, item, NULL, NULL);
	} else if (held.kind == CONTENTS_LIST) {
		add_list(builder, item, held.element, held.data, held.length);
	} else {
		add_optional(builder, item, &held);
	}
	return true;
}

static void add_pointer(struct builder *builder, struct item *item, const struct type_info *info)
{
	struct type_info pointee;
	bool may_follow = item->follow && !item->in_union;
	(may_follow ? type_resolve_defined : type_resolve)(info->target, &pointee);
	if (object_is_text(&item->object) && !item->is_root && !item->in_union) {
		builder_follow(builder, item, "NULL");
		item->object.type = type_make_array(item->object.type, 0);
		builder_add_text(builder, item, NULL, NULL);
	} else if (may_follow && pointee.size && !object_is_text(&item->object)) {
		builder_follow(builder, item, "NULL");
		item->follow--;
		item->depth += !item->is_root;
		layout_add(builder, item);
	} else {
		builder_add_leaf(builder, item, READING_NONE);
	}
}

void layout_add(struct builder *builder, struct item *item)
{
	struct type_info info;
	type_resolve_defined(item->object.type, &info);
	if (item->nesting > MAX_NESTING || info.is_declaration) {
		builder_open(builder, item, SHAPE_OMITTED);
		return;
	}
	if (addresses_add(builder, item) || add_contents(builder, item) ||
	    go_interface_add(builder, item) ||
	    (info.kind == TYPE_STRUCT && add_variants(builder, item)))
		return;
	if (info.kind == TYPE_STRUCT || info.kind == TYPE_UNION)
		add_struct(builder, item, false);
	else if (info.kind == TYPE_ARRAY)
		add_array(builder, item, &info);
	else if (info.kind == TYPE_POINTER)
		add_pointer(builder, item, &info);
	else if (info.kind == TYPE_INTEGER && info.size == WIDE_BYTES && !item->object.bit_size)
		add_wide(builder, item, info.is_signed);
	else if (info.kind == TYPE_INTEGER && !info.size)
		builder_open(builder, item, SHAPE_TUPLE);
	else
		builder_add_leaf(builder, item, READING_NONE);
}

#include "probe/variables/variants.h"

#include "value/made_type.h"

enum {
	WORD_BYTES = 8,
	MAX_VARIANTS = 1024,
};

static struct type_variant *form_at(const variants *found, guint index)
{
	return &g_array_index(found->forms, struct type_variant, index);
}

static struct type_variant *find_default(const variants *found)
{
	for (guint i = 0; i < found->forms->len; i++)
		if (form_at(found, i)->is_default)
			return form_at(found, i);
	return NULL;
}

static bool is_taken(const variants *found, uint64_t tag)
{
	for (guint i = 0; i < found->forms->len; i++)
		if (!form_at(found, i)->is_default && form_at(found, i)->tag == tag)
			return true;
	return false;
}

/* Without a tag, all forms but one are impossible. Those are listed too, and hold nothing. */
static bool keep_only_form(variants *found)
{
	for (guint i = found->forms->len; i-- && found->forms->len > 1;)
		if (type_holds_nothing(form_at(found, i)->member.type))
			g_array_remove_index(found->forms, i);
	struct type_variant *only = form_at(found, 0);
	only->tag = 0;
	only->is_default = true;
	return found->forms->len == 1;
}

void variants_set_stored(variants *found, const expr *stored)
{
	const struct type_variant *fallback = find_default(found);
	found->stored = stored;
	found->tag = fallback ? expr_constant(fallback->tag) : stored;
	for (guint i = 0; fallback && i < found->forms->len; i++) {
		const expr *own = expr_constant(form_at(found, i)->tag);
		if (!form_at(found, i)->is_default)
			found->tag =
				expr_select(expr_binary(EXPR_EQUAL, stored, own), own, found->tag);
	}
}

bool variants_find(const struct walker *walker, const struct object *object, variants *found,
		   failure *why)
{
	struct type_member tag;
	struct type_info info;
	*found = (variants){ type_variants(object->type, &tag) };
	guint count = found->forms->len;
	if (!count || count > MAX_VARIANTS)
		return false;
	type_resolve(tag.type, &info);
	if (info.kind == TYPE_VOID) {
		bool is_sure = keep_only_form(found) &&
			       (count == 1 || !type_holds_nothing(form_at(found, 0)->member.type));
		found->stored = found->tag = expr_constant(0);
		return is_sure;
	}
	struct type_variant *fallback = find_default(found);
	if (!info.size || (info.size > WORD_BYTES && fallback))
		return false;
	unsigned size = (unsigned)MIN(info.size, WORD_BYTES);
	for (guint i = 0; i < count; i++)
		form_at(found, i)->tag =
			extend_bits(form_at(found, i)->tag, size * CHAR_BIT, false);
	while (fallback && is_taken(found, fallback->tag))
		fallback->tag++;
	struct object word = *object;
	object_enter_member(&word, &tag);
	word.type = type_make_integer(size, false);
	variants_set_stored(found, object_number(walker, &word, why));
	return true;
}

void variants_clear(variants *found)
{
	g_clear_pointer(&found->forms, g_array_unref);
}

bool variants_enter_named(const struct walker *walker, struct object *object, const char *name,
			  failure *why)
{
	g_auto(variants) found = { 0 };
	g_auto(failure) lack = { 0 };
	bool is_enum = variants_find(walker, object, &found, &lack);
	for (guint i = 0; is_enum && i < found.forms->len; i++) {
		const struct type_variant *form = form_at(&found, i);
		if (g_strcmp0(form->member.name, name) != 0)
			continue;
		object_enter_member(object, &form->member);
		object_add_guard(object,
				 expr_binary(EXPR_EQUAL, found.tag, expr_constant(form->tag)));
		if (type_has_member(object->type, "__1") != MEMBER_PRESENT)
			object_enter(object, "__0");
		return !lack.code || failure_move(why, &lack);
	}
	return false;
}

#include "probe/variables/types.h"

#include "dwarf/read/die_type.h"
#include "dwarf/scope/type_names.h"
#include "value/made_type.h"

/* Returns what follows the keyword. *@kind is TYPE_VOID if there is none. */
static const char *skip_keyword(const char *spelled, enum type_kind *kind)
{
	static const struct {
		const char *word;
		enum type_kind kind;
	} keywords[] = { { "struct ", TYPE_STRUCT },
			 { "class ", TYPE_STRUCT },
			 { "union ", TYPE_UNION },
			 { "enum ", TYPE_ENUM } };
	for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
		*kind = keywords[i].kind;
		if (g_str_has_prefix(spelled, keywords[i].word))
			return spelled + strlen(keywords[i].word);
	}
	*kind = TYPE_VOID;
	return spelled;
}

static enum type_kind own_kind(struct type type)
{
	struct type_info info = { 0 };
	type.source->describe(type, &info);
	return info.kind;
}

/* What two types of one name must agree on to be the same. */
static char *describe_layout(struct type type)
{
	struct type_info info;
	g_autofree char *name = type_name(type_resolve(type, &info));
	GString *layout = g_string_new(NULL);
	g_string_printf(layout, "%s %" G_GUINT64_FORMAT,
			info.kind == TYPE_INTEGER ? (info.is_signed ? "signed" : "unsigned") : name,
			info.size);
	g_autoptr(GArray) members = type_named_members(type);
	for (guint i = 0; i < members->len; i++) {
		const struct type_member *member = &g_array_index(members, struct type_member, i);
		if (!member->is_static)
			g_string_append_printf(layout, " %s@%" G_GUINT64_FORMAT, member->name,
					       member->bit_offset);
	}
	return g_string_free(layout, FALSE);
}

/* Without a keyword, a typedef comes before a struct of the same name, as in C. */
static void keep_kind(GArray *types, enum type_kind kind)
{
	for (guint i = 0; !kind && i < types->len; i++)
		if (own_kind(g_array_index(types, struct type, i)) == TYPE_TYPEDEF)
			kind = TYPE_TYPEDEF;
	for (guint i = types->len; kind && i--;)
		if (own_kind(g_array_index(types, struct type, i)) != kind)
			g_array_remove_index(types, i);
}

static void drop_copies(GArray *types)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; types->len > 1 && i < types->len;) {
		if (g_hash_table_add(seen, describe_layout(g_array_index(types, struct type, i))))
			i++;
		else
			g_array_remove_index(types, i);
	}
}

/* A kernel with Rust in it has a binding for many a C type, under the same name and often empty. */
static void drop_bindings(GArray *types)
{
	bool has_other = false;
	for (guint i = 0; i < types->len; i++)
		has_other |= type_language(g_array_index(types, struct type, i)) != DW_LANG_Rust;
	for (guint i = types->len; has_other && i--;)
		if (type_language(g_array_index(types, struct type, i)) == DW_LANG_Rust)
			g_array_remove_index(types, i);
}

/* Where to look, nearest first. */
enum reach {
	REACH_FUNCTION,
	REACH_UNIT,
	REACH_FILE,
	REACH_BTF,
};

/* Appends each type called @name; or with @as_enumerator, each enum that has such a name. */
static void gather(target *opened, const struct site *site, enum reach reach, const char *name,
		   bool as_enumerator, GArray *types)
{
	struct die scope =
		site && site->frame.unit ? die_abstract(&site->frame) : (struct die){ 0 };
	kernel_btf *btf = reach == REACH_BTF ? target_other_types(opened) : NULL;
	if (btf)
		kernel_btf_find_types(btf, name, as_enumerator, types);
	else if (reach == REACH_FILE && opened->debug)
		type_names_find(opened->debug, name, as_enumerator, types);
	else if (reach < REACH_FILE && scope.unit &&
		 (reach == REACH_FUNCTION || unit_root(scope.unit, &scope)))
		type_names_find_within(&scope, name, as_enumerator, types);
}

static bool refuse_unknown(target *opened, const char *spelled, failure *why)
{
	g_autofree char *where = target_describe(opened);
	if (opened->debug || target_other_types(opened))
		return failure_set(why, FAILURE_TYPE, "needs the type '%s', which %s does not have",
				   spelled, where);
	g_autoptr(GError) error = NULL;
	image_need_debug(opened->image, &error);
	failure_set(why, FAILURE_NO_DEBUG_INFO, "needs debug info for the type '%s'", spelled);
	return error && failure_hint_error(why, error);
}

static GArray *find_all(target *opened, const struct site *site, const char *spelled,
			bool is_nearby)
{
	enum type_kind kind;
	const char *name = skip_keyword(spelled, &kind);
	GArray *types = g_array_new(FALSE, FALSE, sizeof(struct type));
	for (enum reach reach = REACH_FUNCTION; !types->len && reach <= REACH_BTF; reach++) {
		if (!is_nearby || reach != REACH_FILE)
			gather(opened, site, reach, name, false, types);
		keep_kind(types, kind);
	}
	if (!target_is_program(opened))
		drop_bindings(types);
	drop_copies(types);
	return types;
}

GArray *types_find_each(target *opened, const char *spelled, failure *why)
{
	GArray *types = find_all(opened, NULL, spelled, false);
	struct type builtin;
	if (!types->len && types_find(opened, NULL, spelled, &builtin, why))
		g_array_append_val(types, builtin);
	return types;
}

bool types_find_nearby(target *opened, const struct site *site, const char *spelled,
		       struct type *found)
{
	g_autoptr(GArray) types = find_all(opened, site, spelled, true);
	if (types->len)
		*found = g_array_index(types, struct type, 0);
	return types->len == 1;
}

bool types_find(target *opened, const struct site *site, const char *spelled, struct type *found,
		failure *why)
{
	if (type_make_builtin(spelled, opened->arch->address_size, found))
		return true;
	g_autoptr(GArray) types = find_all(opened, site, spelled, false);
	if (!types->len)
		return refuse_unknown(opened, spelled, why);
	*found = g_array_index(types, struct type, 0);
	return types->len == 1 ||
	       failure_set(why, FAILURE_AMBIGUOUS,
			   "is ambiguous: %u different types are called '%s'", types->len, spelled);
}

static int64_t value_in(struct type type, const char *name)
{
	const char *scope_end = g_strrstr(name, "::");
	g_autoptr(GArray) all = type_enumerators(type);
	for (guint i = 0; i < all->len; i++)
		if (g_str_equal(g_array_index(all, struct type_enumerator, i).name,
				scope_end ? scope_end + strlen("::") : name))
			return g_array_index(all, struct type_enumerator, i).value;
	return 0;
}

bool types_find_enumerator(target *opened, const struct site *site, const char *name,
			   struct object *found, failure *why)
{
	g_autoptr(GArray) types = g_array_new(FALSE, FALSE, sizeof(struct type));
	for (enum reach reach = REACH_FUNCTION; !types->len && reach <= REACH_BTF; reach++)
		gather(opened, site, reach, name, true, types);
	if (!types->len)
		return false;
	const struct type *all = (const void *)types->data;
	int64_t value = value_in(all[0], name);
	for (guint i = 1; i < types->len; i++)
		if (value_in(all[i], name) != value)
			return failure_set(
				why, FAILURE_AMBIGUOUS,
				"is ambiguous: '%s' has different values in different enums", name);
	struct type_info info;
	type_resolve(all[0], &info);
	value = (int64_t)extend_bits((uint64_t)value, (unsigned)info.size * CHAR_BIT,
				     info.is_signed);
	/* As in C, it is an int if it fits one. */
	bool is_int = value == (int32_t)value;
	*found = object_of_value(is_int ? type_make_integer(sizeof(int32_t), true) : all[0],
				 expr_constant((uint64_t)value));
	return true;
}

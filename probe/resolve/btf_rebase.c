#include "probe/resolve/btf_rebase.h"

#include <glib.h>

#include "probe/resolve/btf_type.h"

#define AMBIGUOUS UINT32_MAX

struct renumbering {
	uint32_t *in_kernel; /* For each id of the outline. */
	uint32_t old_first, old_end, new_first;
	bool failed;
};

/* An outline keeps a forward declaration as one, and writes each enum as the 32-bit kind. */
static bool is_same(const struct btf_type *outlined, const struct btf_type *full)
{
	if (btf_is_fwd(outlined))
		return btf_is_fwd(full)	     ? btf_kflag(full) == btf_kflag(outlined)
		       : btf_kflag(outlined) ? btf_is_union(full)
					     : btf_is_struct(full);
	bool is_same_kind = btf_is_any_enum(outlined) ? btf_is_any_enum(full)
						      : btf_kind(outlined) == btf_kind(full);
	return is_same_kind && outlined->size == full->size &&
	       (!btf_is_int(outlined) || btf_int_encoding(outlined) == btf_int_encoding(full));
}

static bool match_outline(const struct btf *outline, const struct btf *kernel, uint32_t *in_kernel)
{
	uint32_t count = btf__type_cnt(outline);
	/* The ids that have one name form a chain. */
	g_autofree uint32_t *next = g_new0(uint32_t, count);
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	for (uint32_t id = 1; id < count; id++) {
		const char *name = btf_name_at(outline, btf__type_by_id(outline, id)->name_off);
		if (!name)
			return false;
		next[id] = GPOINTER_TO_UINT(g_hash_table_lookup(named, name));
		g_hash_table_insert(named, (char *)name, GUINT_TO_POINTER(id));
	}
	for (uint32_t full = 1; full < btf__type_cnt(kernel); full++) {
		const struct btf_type *record = btf__type_by_id(kernel, full);
		const char *name = btf_name_at(kernel, record->name_off);
		for (uint32_t id = name ? GPOINTER_TO_UINT(g_hash_table_lookup(named, name)) : 0;
		     id; id = next[id])
			if (is_same(btf__type_by_id(outline, id), record))
				in_kernel[id] = in_kernel[id] ? AMBIGUOUS : full;
	}
	for (uint32_t id = 1; id < count; id++)
		if (!in_kernel[id] || in_kernel[id] == AMBIGUOUS)
			return false;
	return true;
}

static void renumber(struct renumbering *ids, uint32_t *id)
{
	ids->failed |= *id >= ids->old_end;
	*id = *id < ids->old_first ? ids->in_kernel[*id] : *id - ids->old_first + ids->new_first;
}

static void renumber_record(struct renumbering *ids, struct btf_type *record)
{
	if (btf_is_array(record)) {
		renumber(ids, &btf_array(record)->type);
		renumber(ids, &btf_array(record)->index_type);
	} else if (btf_is_ptr(record) || btf_is_mod(record) || btf_is_typedef(record) ||
		   btf_is_func(record) || btf_is_func_proto(record) || btf_is_var(record) ||
		   btf_is_decl_tag(record)) {
		renumber(ids, &record->type);
	}
	for (uint32_t i = 0; i < btf_vlen(record); i++) {
		if (btf_is_composite(record))
			renumber(ids, &btf_members(record)[i].type);
		else if (btf_is_func_proto(record))
			renumber(ids, &btf_params(record)[i].type);
		else if (btf_is_datasec(record))
			renumber(ids, &btf_var_secinfos(record)[i].type);
	}
}

/* libbpf follows these offsets unchecked when it copies a record. */
static bool has_sound_names(const struct btf *module, const struct btf_type *record)
{
	bool is_sound = btf__str_by_offset(module, record->name_off);
	for (uint32_t i = 0; is_sound && i < btf_vlen(record); i++) {
		if (btf_is_composite(record))
			is_sound = btf__str_by_offset(module, btf_members(record)[i].name_off);
		else if (btf_is_func_proto(record))
			is_sound = btf__str_by_offset(module, btf_params(record)[i].name_off);
		else if (btf_is_enum(record))
			is_sound = btf__str_by_offset(module, btf_enum(record)[i].name_off);
		else if (btf_is_enum64(record))
			is_sound = btf__str_by_offset(module, btf_enum64(record)[i].name_off);
	}
	return is_sound;
}

struct btf *btf_rebase(const struct btf *module, const struct btf *outline, struct btf *kernel)
{
	g_autofree uint32_t *in_kernel = g_new0(uint32_t, btf__type_cnt(outline));
	struct renumbering ids = { in_kernel, btf__type_cnt(outline), btf__type_cnt(module),
				   btf__type_cnt(kernel) };
	struct btf *copy =
		match_outline(outline, kernel, in_kernel) ? btf__new_empty_split(kernel) : NULL;
	for (uint32_t id = ids.old_first; copy && !ids.failed && id < ids.old_end; id++) {
		const struct btf_type *record = btf__type_by_id(module, id);
		int added =
			has_sound_names(module, record) ? btf__add_type(copy, module, record) : -1;
		ids.failed = added < 0;
		if (!ids.failed)
			renumber_record(&ids,
					(struct btf_type *)btf__type_by_id(copy, (uint32_t)added));
	}
	if (ids.failed)
		g_clear_pointer(&copy, btf__free);
	return copy;
}

#include "probe/values/value_names.h"

#include "perfdata/tracepoint.h"
#include "perfdata/value_names.h"
#include "probe/variables/types.h"
#include "tracefs/events.h"

enum {
	WORD_BITS = 64
};

enum source_kind {
	FROM_TRACEPOINT, /* GROUP:EVENT:FIELD */
	FROM_MASKS,	 /* An enum of them. */
	FROM_BITS,	 /* An enum of their numbers. */
};

static const struct named_number {
	const char *owner, *name; /* Without an owner, the name is that of a typedef. */
	enum source_kind kind;
	const char *source;
} numbers[] = {
	{ NULL, "gfp_t", FROM_TRACEPOINT, "kmem:mm_page_alloc:gfp_flags" },
	{ NULL, "vm_fault_t", FROM_MASKS, "enum vm_fault_reason" },
	{ "sock_common", "skc_state", FROM_TRACEPOINT, "sock:inet_sock_set_state:newstate" },
	{ "sock_common", "skc_family", FROM_TRACEPOINT, "sock:inet_sock_set_state:family" },
	{ "sock_common", "skc_flags", FROM_BITS, "enum sock_flags" },
	{ "inode", "i_state", FROM_TRACEPOINT, "writeback:writeback_mark_inode_dirty:state" },
	{ "kiocb", "ki_flags", FROM_TRACEPOINT, "iomap:iomap_dio_rw_begin:ki_flags" },
	{ "net_device", "flags", FROM_MASKS, "enum net_device_flags" },
	{ "net_device", "priv_flags", FROM_MASKS, "enum netdev_priv_flags" },
	{ "net_device", "state", FROM_BITS, "enum netdev_state_t" },
	{ "page", "flags", FROM_BITS, "enum pageflags" },
	{ "folio", "flags", FROM_BITS, "enum pageflags" },
	{ "buffer_head", "b_state", FROM_BITS, "enum bh_state_bits" },
	{ "address_space", "flags", FROM_BITS, "enum mapping_flags" },
};

static int compare_bit_counts(const void *left, const void *right)
{
	return __builtin_popcountll(((const struct enumerator *)right)->value) -
	       __builtin_popcountll(((const struct enumerator *)left)->value);
}

static void make_flags(struct value_type *type)
{
	if (!type->enumerators)
		return;
	type->format = FORMAT_FLAGS;
	g_array_sort(type->enumerators, compare_bit_counts);
}

/* Counting from 0 also gives a few single bits, so most of the values must be such. */
static bool looks_like_flags(const GArray *enumerators)
{
	guint single = 0, several = 0;
	for (guint i = 0; enumerators && i < enumerators->len; i++) {
		int bits = __builtin_popcountll(
			g_array_index(enumerators, struct enumerator, i).value);
		single += bits == 1;
		several += bits > 1;
	}
	return several ? single >= 4 && single >= 2 * several : single >= 3;
}

/* An enum of bits' numbers ends with their count, and may have aliases after that. */
static void add_enum(struct type declared, bool are_bits, struct value_type *type)
{
	g_autoptr(GArray) names = type_enumerators(declared);
	for (guint i = 0; i < names->len; i++) {
		const struct type_enumerator *named =
			&g_array_index(names, struct type_enumerator, i);
		if (are_bits && g_str_has_prefix(named->name, "__"))
			break;
		if (!are_bits || (uint64_t)named->value < WORD_BITS)
			value_type_add_enumerator(type, named->name,
						  are_bits ? UINT64_C(1) << named->value
							   : (uint64_t)named->value);
	}
}

static void add_tracepoint(const char *source, struct value_type *type)
{
	g_auto(GStrv) words = g_strsplit(source, ":", 0);
	g_autoptr(tracefs) fs = tracefs_open(NULL);
	g_autofree char *format =
		fs ? tracefs_event_format(fs, words[0], words[1], NULL, NULL) : NULL;
	/* Some kernels leave the names of enumerators in a mask, and nothing says what those are.
	 */
	if (!format || g_regex_match_simple("<< ?\\(*[A-Za-z_]", format, G_REGEX_RAW, 0))
		return;
	g_autoptr(tracepoint_set) set = tracepoint_set_new();
	const struct tracepoint *parsed = tracepoint_set_add(set, words[0], format, NULL);
	g_autoptr(GArray) names = parsed ? tracepoint_value_names(parsed) : NULL;
	bool are_flags = false;
	for (guint i = 0; names && i < names->len; i++) {
		const struct value_name *named = &g_array_index(names, struct value_name, i);
		if (!g_str_equal(named->field, words[2]) || (named->delimiter && !named->value))
			continue;
		are_flags = named->delimiter;
		value_type_add_enumerator(type, named->name, named->value);
	}
	if (are_flags)
		make_flags(type);
}

static void free_names(void *data)
{
	value_type_clear(data);
	g_free(data);
}

static const struct value_type *find_names(const struct walker *walker,
					   const struct named_number *number)
{
	target *opened = walker->target;
	if (!opened->value_names)
		opened->value_names = g_hash_table_new_full(NULL, NULL, NULL, free_names);
	struct value_type *known = g_hash_table_lookup(opened->value_names, number);
	if (known)
		return known;
	known = g_new0(struct value_type, 1);
	g_hash_table_insert(opened->value_names, (void *)number, known);
	struct type declared;
	if (number->kind == FROM_TRACEPOINT && opened->image->running) {
		add_tracepoint(number->source, known);
	} else if (number->kind != FROM_TRACEPOINT &&
		   types_find_nearby(opened, walker->site, number->source, &declared)) {
		add_enum(declared, number->kind == FROM_BITS, known);
		make_flags(known);
	}
	return known;
}

static bool is_meant(const struct named_number *number, const struct object *object)
{
	if (number->owner)
		return !g_strcmp0(object->owner, number->owner) &&
		       !g_strcmp0(object->name, number->name);
	return type_is_called(object->type, (const char *[]){ number->name, NULL });
}

void value_names_add(const struct walker *walker, const struct object *object,
		     struct value_type *type)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.kind == TYPE_ENUM) {
		add_enum(object->type, false, type);
		if (looks_like_flags(type->enumerators))
			make_flags(type);
	}
	if (info.kind != TYPE_INTEGER || target_is_program(walker->target))
		return;
	for (const struct named_number *number = numbers; number < numbers + G_N_ELEMENTS(numbers);
	     number++) {
		if (!is_meant(number, object))
			continue;
		struct value_type names = value_type_copy(find_names(walker, number));
		type->enumerators = names.enumerators;
		type->format = names.format;
		return;
	}
}

#include "value/made_type.h"

#include <limits.h>
#include <string.h>

static void describe(struct type type, struct type_info *info)
{
	*info = *(const struct type_info *)type.owner;
}

static gboolean is_alike(const void *first, const void *second)
{
	const struct type_info *left = first, *right = second;
	return left->kind == right->kind && left->name == right->name &&
	       left->size == right->size && left->count == right->count &&
	       left->is_signed == right->is_signed && left->target.owner == right->target.owner &&
	       left->target.id == right->target.id && left->target.source == right->target.source;
}

static guint hash_info(const void *data)
{
	const struct type_info *info = data;
	return (guint)((uintptr_t)info->name ^ (uintptr_t)info->target.owner ^ info->target.id);
}

static struct type make(struct type_info info)
{
	static const struct type_source source = { .describe = describe };
	static GHashTable *known;
	known = known ? known : g_hash_table_new(hash_info, is_alike);
	info.name = g_intern_string(info.name);
	struct type_info *kept = g_hash_table_lookup(known, &info);
	if (!kept) {
		kept = g_memdup2(&info, sizeof(info));
		g_hash_table_add(known, kept);
	}
	return (struct type){ &source, kept };
}

struct type type_make_integer(unsigned size, bool is_signed)
{
	g_autofree char *name = g_strdup_printf("%c%u", is_signed ? 's' : 'u', size * CHAR_BIT);
	return make((struct type_info){ TYPE_INTEGER, name, size, .is_signed = is_signed });
}

struct type type_make_pointer(struct type target, unsigned size)
{
	return make((struct type_info){ TYPE_POINTER, .size = size, .target = target });
}

struct type type_make_errno(void)
{
	return make((struct type_info){ TYPE_INTEGER, "errno_t", sizeof(int), .is_signed = true });
}

struct type type_make_array(struct type element, uint64_t count)
{
	return make((struct type_info){ TYPE_ARRAY, .count = count, .target = element });
}

/* u8, __s16, uint32_t, i64, int64 and so on. */
static bool make_sized(const char *name, struct type *made)
{
	g_autoptr(GMatchInfo) match = NULL;
	g_autoptr(GRegex) pattern =
		g_regex_new("^(?:__)?(?:u|s|i|int|uint)(8|16|32|64)(?:_t)?$", G_REGEX_RAW, 0, NULL);
	if (!g_regex_match(pattern, name, 0, &match))
		return false;
	g_autofree char *bits = g_match_info_fetch(match, 1);
	*made = type_make_integer((unsigned)g_ascii_strtoull(bits, NULL, 10) / CHAR_BIT,
				  name[strspn(name, "_")] != 'u');
	return true;
}

static bool make_from_words(const char *name, unsigned address_size, struct type *made)
{
	static const char *const known[] = { "unsigned", "signed", "char", "short",
					     "int",	 "long",   NULL };
	g_auto(GStrv) words = g_strsplit(name, " ", 0);
	for (char **word = words; *word; word++)
		if (!g_strv_contains(known, *word))
			return false;
	struct type_info info = { TYPE_INTEGER, name, sizeof(int),
				  .is_signed = !strstr(name, "unsigned"),
				  .is_character = strstr(name, "char") };
	if (info.is_character || strstr(name, "short"))
		info.size = info.is_character ? 1 : sizeof(short);
	else if (strstr(name, "long"))
		info.size = strstr(name, "long long") ? sizeof(long long) : address_size;
	*made = make(info);
	return *words;
}

bool type_make_builtin(const char *name, unsigned address_size, struct type *made)
{
	static const char *const unsigned_words[] = { "size_t", "uintptr_t", "usize", NULL };
	static const char *const signed_words[] = { "ssize_t", "intptr_t", "isize", NULL };
	if (g_str_equal(name, "void"))
		*made = (struct type){ 0 };
	else if (g_str_equal(name, "bool"))
		*made = make((struct type_info){ TYPE_INTEGER, name, 1, .is_boolean = true });
	else if (g_str_equal(name, "float") || g_str_equal(name, "double"))
		*made = make((struct type_info){ TYPE_FLOAT, name,
						 *name == 'f' ? sizeof(float) : sizeof(double) });
	else if (g_strv_contains(unsigned_words, name) || g_strv_contains(signed_words, name))
		*made = type_make_integer(address_size, g_strv_contains(signed_words, name));
	else
		return make_from_words(name, address_size, made) || make_sized(name, made);
	return true;
}

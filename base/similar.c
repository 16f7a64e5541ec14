#include "base/similar.h"

#include <string.h>

#include "base/error.h"

enum {
	LONGEST = 127
};

/* One bit for both cases of a letter. Other bytes may share theirs. */
static uint64_t letter_bit(char letter)
{
	unsigned byte = (unsigned char)letter;
	return UINT64_C(1) << (byte & 0x40 ? byte % 32 : 32 + byte % 32);
}

struct similar similar_start(const char *typed)
{
	size_t length = strlen(typed);
	struct similar similar = { .typed = typed,
				   .length = length,
				   .distance = length < 5 ? 1 : 2 };
	for (size_t i = 0; i < length; i++)
		similar.letters |= letter_bit(typed[i]);
	return similar;
}

/* Each letter that was not typed at all takes an edit. That rules out most names at once. */
static bool has_few_other_letters(const struct similar *similar, const char *name)
{
	for (unsigned others = 0; *name; name++) {
		others += !(similar->letters & letter_bit(*name));
		if (others > similar->distance)
			return false;
	}
	return true;
}

/* Whether at most @edits insertions, deletions, changes and swaps turn @a into @b. */
static bool within_edits(const char *a, const char *b, unsigned edits)
{
	while (*a && g_ascii_tolower(*a) == g_ascii_tolower(*b)) {
		a++;
		b++;
	}
	if (!*a || !*b)
		return strlen(a) + strlen(b) <= edits;
	if (!edits)
		return false;
	if (a[0] == b[1] && a[1] == b[0] && within_edits(a + 2, b + 2, edits - 1))
		return true;
	return within_edits(a + 1, b + 1, edits - 1) || within_edits(a + 1, b, edits - 1) ||
	       within_edits(a, b + 1, edits - 1);
}

bool similar_is_near(const struct similar *similar, const char *name)
{
	size_t length = strlen(name);
	return length <= LONGEST && length <= similar->length + similar->distance &&
	       similar->length <= length + similar->distance &&
	       has_few_other_letters(similar, name) &&
	       within_edits(similar->typed, name, similar->distance) &&
	       !g_str_equal(similar->typed, name);
}

void similar_offer(struct similar *similar, const char *name)
{
	if (!similar_is_near(similar, name))
		return;
	while (similar->distance && within_edits(similar->typed, name, similar->distance - 1)) {
		similar->distance--;
		similar->count = 0;
	}
	for (unsigned i = 0; i < similar->count; i++)
		if (g_str_equal(similar->names[i], name))
			return;
	if (similar->count < SIMILAR_MOST)
		similar->names[similar->count++] = name;
}

void similar_hint(const struct similar *similar, const char *prefix, GError **error)
{
	if (!similar->count)
		return;
	g_autoptr(GString) names = g_string_new(NULL);
	for (unsigned i = 0; i < similar->count; i++) {
		if (i)
			g_string_append(names, i + 1 == similar->count ? " or " : ", ");
		g_string_append_printf(names, "%s%s", prefix, similar->names[i]);
	}
	error_hint(error, "Did you mean %s?", names->str);
}

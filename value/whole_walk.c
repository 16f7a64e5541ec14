#include "value/whole_walk.h"

#include "base/append.h"

enum {
	WORD_BITS = 64,
	/* A wording in a damaged recording could repeat its children without end. */
	MAX_PHRASE_STEPS = 4096,
};

bool whole_has_failed(const struct whole *value, unsigned index)
{
	const struct shape_node *node = whole_node(value, index);
	if (node->first_part == node->end_part)
		return false;
	enum datum_state state = whole_first_part(value, index).state;
	if (state <= DATUM_CUT)
		return false;
	for (unsigned part = node->first_part + 1;
	     node->kind < SHAPE_VALUE && part < node->end_part; part++)
		if (value->read(value->data, part).state != state)
			return false;
	return true;
}

unsigned whole_child(const struct whole *value, unsigned index, unsigned position)
{
	FOR_EACH_CHILD (child, value, index)
		if (!position--)
			return child;
	return 0;
}

unsigned whole_variant(const struct whole *value, unsigned index)
{
	uint64_t number = whole_first_part(value, index).number;
	FOR_EACH_CHILD (child, value, index)
		if (whole_node(value, child)->number == number)
			return child;
	return 0;
}

unsigned whole_count_shown(const struct whole *value, unsigned index, bool *is_cut)
{
	const struct shape_node *node = whole_node(value, index);
	uint64_t length = node->kind == SHAPE_LIST ? whole_first_part(value, index).number
						   : node->child_count;
	*is_cut = node->is_cut || length > node->child_count;
	return (unsigned)MIN(length, node->child_count);
}

struct speller {
	const struct whole *value;
	GString *out;
	unsigned steps;
};

static enum datum_state spell_part(const struct speller *speller, struct datum part)
{
	if (!datum_is_read(&part))
		return part.state;
	if (part.type->kind == VALUE_TEXT && part.type->format <= FORMAT_COUNTED)
		g_string_append_len(speller->out, (const char *)part.text.data,
				    (gssize)part.text.size);
	else
		datum_print(&part, DATUM_UNQUOTED | DATUM_UNLABELED, NULL, speller->out);
	return part.state;
}

static const char *choose_wording(const struct whole *value, unsigned index)
{
	uint64_t number = whole_first_part(value, index).number;
	FOR_EACH_CHILD (child, value, index) {
		const struct shape_node *wording = whole_node(value, child);
		if (wording->kind == SHAPE_WORDING && wording->number == number)
			return wording->word;
	}
	return whole_node(value, index)->word;
}

/* Quotes what @out has from @start on, as Go's strconv.Quote() does. */
static void quote_from(GString *out, size_t start, bool is_whole)
{
	static const char plain[] = "\"\\\a\b\f\n\r\t\v", letters[] = "\"\\abfnrtv";
	g_autoptr(GString) text = g_string_new_len(out->str + start, (gssize)(out->len - start));
	g_string_append_c(g_string_truncate(out, start), '"');
	for (const char *at = text->str, *end = at + text->len, *next; at < end; at = next) {
		const char *special = *at ? strchr(plain, *at) : NULL;
		gunichar letter = g_utf8_get_char_validated(at, end - at);
		bool is_valid = *at && g_unichar_validate(letter);
		next = is_valid ? g_utf8_next_char(at) : at + 1;
		if (special)
			g_string_append_printf(out, "\\%c", letters[special - plain]);
		else if (is_valid && g_unichar_isprint(letter))
			g_string_append_len(out, at, next - at);
		else if (next - at == 1)
			g_string_append_printf(out, "\\x%02x", (unsigned char)*at);
		else
			g_string_append_printf(out, letter > UINT16_MAX ? "\\U%08x" : "\\u%04x",
					       letter);
	}
	append_text(out, is_whole ? "\"" : "");
}

/* The text ends where a piece of it is missing. */
static enum datum_state spell(struct speller *speller, unsigned index)
{
	const struct whole *value = speller->value;
	if (whole_node(value, index)->kind == SHAPE_OMITTED)
		return DATUM_UNAVAILABLE;
	if (whole_node(value, index)->kind < SHAPE_VALUE || ++speller->steps > MAX_PHRASE_STEPS)
		return DATUM_MISSING;
	struct datum own = whole_first_part(value, index);
	if (whole_node(value, index)->kind != SHAPE_PHRASE || !datum_is_read(&own))
		return spell_part(speller, own);
	enum datum_state state = DATUM_READ;
	for (const char *at = choose_wording(value, index); *at && state == DATUM_READ; at++) {
		bool is_quoted = g_str_has_prefix(at, "$q");
		unsigned child =
			*at == '$' && g_ascii_isdigit(at[1 + is_quoted])
				? whole_child(value, index, (unsigned)(at[1 + is_quoted] - '0'))
				: 0;
		if (child || g_str_has_prefix(at, "$=")) {
			size_t start = speller->out->len;
			state = child ? spell(speller, child) : spell_part(speller, own);
			if (is_quoted)
				quote_from(speller->out, start, state == DATUM_READ);
			at += 1 + is_quoted;
		} else {
			g_string_append_c(speller->out, *at);
		}
	}
	return state;
}

enum datum_state whole_spell_phrase(const struct whole *value, unsigned index, GString *out)
{
	size_t before = out->len;
	enum datum_state state = spell(&(struct speller){ value, out }, index);
	return state == DATUM_UNAVAILABLE && out->len > before ? DATUM_CUT : state;
}

enum datum_state whole_spell_wide(const struct whole *value, unsigned index, GString *out)
{
	struct datum low = whole_first_part(value, index + 1);
	struct datum high = whole_first_part(value, whole_node(value, index + 1)->next);
	if (!datum_is_read(&low) || !datum_is_read(&high))
		return MAX(low.state, high.state);
	unsigned __int128 number = (unsigned __int128)high.number << WORD_BITS | low.number;
	if (high.type->is_signed && (int64_t)high.number < 0) {
		g_string_append_c(out, '-');
		number = -number;
	}
	gssize start = (gssize)out->len;
	do
		g_string_insert_c(out, start, (char)('0' + number % 10));
	while (number /= 10);
	return DATUM_READ;
}

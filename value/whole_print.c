/* A whole value as text. */
#include "base/append.h"
#include "value/whole_walk.h"

enum {
	INDENT = 4
};

struct printer {
	const struct whole *value;
	unsigned width; /* 0 while all goes on one line. */
	unsigned level;
	GString *out;
};

static void print_node(struct printer printer, unsigned index);

static size_t column_of(const GString *out)
{
	const char *line = memrchr(out->str, '\n', out->len);
	return line ? (size_t)(out->str + out->len - line - 1) : out->len;
}

static void start_line(struct printer printer)
{
	g_string_append_c(printer.out, '\n');
	append_repeated(printer.out, ' ', (long)printer.level * INDENT);
}

static void print_safely(GString *out, const char *text)
{
	append_printable(out, text, strlen(text));
}

/* A row of numbers is written as any array is, without blanks, and fills its lines. */
static void print_separator(struct printer printer, bool is_first, bool is_dense)
{
	append_text(printer.out, is_first ? "" : ",");
	if (printer.width &&
	    (!is_dense || is_first || column_of(printer.out) > printer.width * 3 / 4))
		start_line(printer);
	else if (!is_first && !is_dense)
		g_string_append_c(printer.out, ' ');
}

static void print_children(struct printer printer, unsigned index, unsigned count, bool is_cut)
{
	const struct whole *value = printer.value;
	enum shape_kind kind = whole_node(value, index)->kind;
	bool is_dense = (kind == SHAPE_ARRAY || kind == SHAPE_LIST) && count &&
			whole_node(value, index + 1)->kind == SHAPE_VALUE;
	struct printer inner = printer;
	inner.level++;
	g_string_append_c(printer.out, kind == SHAPE_TUPLE ? '(' : '{');
	for (unsigned i = 0, child = index + 1; i < count;
	     i++, child = whole_node(value, child)->next) {
		print_separator(inner, !i, is_dense);
		if (kind == SHAPE_STRUCT) {
			print_safely(printer.out, whole_node(value, child)->name);
			g_string_append_c(printer.out, '=');
		}
		print_node(inner, child);
	}
	if (is_cut) {
		print_separator(inner, !count, is_dense);
		append_text(printer.out, "...");
	}
	if (printer.width)
		start_line(printer);
	g_string_append_c(printer.out, kind == SHAPE_TUPLE ? ')' : '}');
}

static void print_container(struct printer printer, unsigned index)
{
	bool is_cut;
	unsigned count = whole_count_shown(printer.value, index, &is_cut);
	size_t start = printer.out->len;
	print_children((struct printer){ printer.value, .out = printer.out }, index, count, is_cut);
	if (!printer.width || !count || column_of(printer.out) < printer.width)
		return;
	g_string_truncate(printer.out, start);
	print_children(printer, index, count, is_cut);
}

static void print_variant(struct printer printer, unsigned index)
{
	unsigned child = whole_variant(printer.value, index);
	if (!child) {
		g_string_append_printf(printer.out, "(no variant %" G_GUINT64_FORMAT ")",
				       whole_first_part(printer.value, index).number);
		return;
	}
	const struct shape_node *variant = whole_node(printer.value, child);
	print_safely(printer.out, variant->name);
	if (!variant->child_count && !variant->is_cut)
		return;
	/* Its name says more than that its contents have failed. */
	if (variant->kind == SHAPE_TUPLE || variant->kind == SHAPE_STRUCT)
		print_container(printer, child);
}

static void print_spelled(struct printer printer, unsigned index, unsigned style)
{
	static const struct value_type text = { .kind = VALUE_TEXT, .format = FORMAT_COUNTED };
	g_autoptr(GString) spelled = g_string_new(NULL);
	enum datum_state state = whole_node(printer.value, index)->kind == SHAPE_WIDE
					 ? whole_spell_wide(printer.value, index, spelled)
					 : whole_spell_phrase(printer.value, index, spelled);
	struct datum shown = { &text, state, .text = { (uint8_t *)spelled->str, spelled->len } };
	datum_print(&shown, style, NULL, printer.out);
}

static void print_interface(struct printer printer, unsigned index)
{
	const struct whole *value = printer.value;
	uint64_t state = whole_first_part(value, index).number;
	if (state == INTERFACE_NIL) {
		append_text(printer.out, "nil");
		return;
	}
	unsigned text = state == INTERFACE_WITH_TEXT ? whole_child(value, index, 2) : 0;
	print_spelled(printer, whole_child(value, index, 0), DATUM_UNQUOTED);
	if (!text && whole_first_part(value, whole_child(value, index, 1)).state == DATUM_ABSENT)
		return;
	g_string_append_c(printer.out, '(');
	if (text)
		print_spelled(printer, text, 0);
	else
		print_node(printer, whole_child(value, index, 1));
	g_string_append_c(printer.out, ')');
}

static void print_node(struct printer printer, unsigned index)
{
	const struct whole *value = printer.value;
	const struct shape_node *node = whole_node(value, index);
	switch (whole_has_failed(value, index) ? SHAPE_VALUE : node->kind) {
	case SHAPE_HIDDEN:
		if (node->child_count)
			print_node(printer, index + 1);
		break;
	case SHAPE_VALUE:
		datum_print((struct datum[]){ whole_first_part(value, index) }, 0, value->symbols,
			    printer.out);
		break;
	case SHAPE_OMITTED:
	case SHAPE_WORDING:
		append_text(printer.out, "{...}");
		break;
	case SHAPE_VARIANT:
		print_variant(printer, index);
		break;
	case SHAPE_OPTIONAL:
		if (whole_first_part(value, index).number)
			print_node(printer, index + 1);
		else
			print_safely(printer.out, node->word);
		break;
	case SHAPE_WIDE:
	case SHAPE_PHRASE:
		print_spelled(printer, index, DATUM_UNQUOTED);
		break;
	case SHAPE_INTERFACE:
		print_interface(printer, index);
		break;
	default:
		print_container(printer, index);
	}
}

void whole_print(const struct whole *value, unsigned width, GString *out)
{
	print_node((struct printer){ value, width, .out = out }, 0);
}

char *whole_format(const struct whole *value)
{
	GString *out = g_string_new(NULL);
	whole_print(value, 0, out);
	return g_string_free(out, FALSE);
}

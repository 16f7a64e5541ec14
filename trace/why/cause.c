#include "trace/why/cause.h"

static void clear_place(void *data)
{
	struct place *cleared = data;
	g_free(cleared->function);
	g_free(cleared->file);
}

void shown_values_clear(struct shown_values *values)
{
	g_free(values->text);
	json_object_put(values->json);
	*values = (struct shown_values){ 0 };
}

static void free_culprit(void *data)
{
	struct culprit *one = data;
	g_array_unref(one->places);
	g_strfreev(one->statement);
	clear_place(&one->test);
	shown_values_clear(&one->values);
	g_free(one);
}

struct cause *cause_new(void)
{
	struct cause *found = g_new0(struct cause, 1);
	found->culprits = g_ptr_array_new_with_free_func(free_culprit);
	return found;
}

void cause_free(struct cause *found)
{
	for (struct cause *deeper; found; found = deeper) {
		deeper = found->deeper;
		g_ptr_array_unref(found->culprits);
		g_free(found->note);
		g_free(found->lead);
		g_free(found);
	}
}

void cause_note(struct cause *found, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_free(found->note);
	found->note = g_strdup_vprintf(format, args);
	va_end(args);
}

bool cause_is_open(const struct cause *found)
{
	while (found && !found->is_open)
		found = found->deeper;
	return found;
}

char *cause_identify(const struct cause *found)
{
	GString *text = g_string_new(NULL);
	for (; found; found = found->deeper) {
		g_string_append_c(text, found->is_certain ? '!' : '?');
		for (guint i = 0; i < found->culprits->len; i++) {
			const struct culprit *one = found->culprits->pdata[i];
			for (guint k = 0; k < one->places->len; k++)
				g_string_append_printf(text, "%s:%u<",
						       culprit_place(one, k)->function,
						       culprit_place(one, k)->line);
			g_string_append_printf(text, "%u;", one->test.line);
		}
	}
	return g_string_free(text, FALSE);
}

struct culprit *cause_add_culprit(struct cause *found)
{
	struct culprit *one = g_new0(struct culprit, 1);
	one->places = g_array_new(FALSE, FALSE, sizeof(struct place));
	g_array_set_clear_func(one->places, clear_place);
	g_ptr_array_add(found->culprits, one);
	return one;
}

void culprit_add_place(struct culprit *one, const char *function, const char *file, unsigned line,
		       bool is_inlined)
{
	/* Between a system call's entry and its body lie only wrappers. */
	if (one->places->len && is_inlined && g_str_has_prefix(function, "__se_sys_"))
		return;
	/* A compiler may split a function, and inline the one part into the other. */
	struct place *last = one->places->len ? culprit_place(one, one->places->len - 1) : NULL;
	if (last && last->is_inlined && g_str_equal(last->function, function)) {
		last->is_inlined = is_inlined;
		return;
	}
	struct place added = { g_strdup(function), g_strdup(file), line, is_inlined };
	g_array_append_val(one->places, added);
}

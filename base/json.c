#include "base/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* json-c leaves DEL, the C1 controls and the like as they are, and a terminal would obey them. */
static const char *find_unescaped_control(const char *text)
{
	for (const char *at = text; *at; at = g_utf8_next_char(at))
		if ((unsigned char)*at >= 0x7f && g_utf8_get_char(at) <= 0xffff &&
		    !g_unichar_isprint(g_utf8_get_char(at)))
			return at;
	return NULL;
}

static json_object *escape_controls(json_object *string)
{
	const char *rest = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
	GString *out = g_string_new(NULL);
	for (const char *at; (at = find_unescaped_control(rest)); rest = g_utf8_next_char(at))
		g_string_append_printf(out, "%.*s\\u%04x", (int)(at - rest), rest,
				       g_utf8_get_char(at));
	json_object_set_serializer(string, json_object_userdata_to_json_string,
				   g_string_free(g_string_append(out, rest), FALSE),
				   json_object_free_userdata);
	return string;
}

json_object *json_counted_text(const char *text, size_t size)
{
	g_autoptr(GString) valid = g_string_new(NULL);
	bool has_controls = false;
	for (size_t at = 0; at < size;) {
		size_t length = strnlen(text + at, size - at);
		g_autofree char *run = g_utf8_make_valid(text + at, (gssize)length);
		has_controls |= find_unescaped_control(run) != NULL;
		at += length + 1;
		g_string_append_len(valid, run, (gssize)strlen(run) + (at <= size));
	}
	json_object *string = json_object_new_string_len(valid->str, (int)valid->len);
	return has_controls ? escape_controls(string) : string;
}

json_object *json_text(const char *text)
{
	return text ? json_counted_text(text, strlen(text)) : NULL;
}

const char *json_get_text(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

int64_t json_get_number(json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

size_t json_length(const json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

int json_find_name(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++)
		if (!g_strcmp0(names[i], name))
			return (int)i;
	return -1;
}

void json_set_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_text(text));
}

void json_set_number(json_object *object, const char *key, int64_t number)
{
	json_object_object_add(object, key, json_object_new_int64(number));
}

void json_set_bool(json_object *object, const char *key, bool value)
{
	json_object_object_add(object, key, json_object_new_boolean(value));
}

void json_set_address(json_object *object, const char *key, uint64_t address)
{
	g_autofree char *text = g_strdup_printf("0x%" PRIx64, address);
	json_set_text(object, key, text);
}

json_object *json_set_array(json_object *object, const char *key)
{
	json_object *child = json_object_new_array();
	json_object_object_add(object, key, child);
	return child;
}

json_object *json_set_object(json_object *object, const char *key)
{
	json_object *child = json_object_new_object();
	json_object_object_add(object, key, child);
	return child;
}

json_object *json_append_object(json_object *array)
{
	json_object *child = json_object_new_object();
	json_object_array_add(array, child);
	return child;
}

void json_print(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PRETTY |
							   JSON_C_TO_STRING_SPACED |
							   JSON_C_TO_STRING_NOSLASHESCAPE));
}

void json_print_line(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
}

#include "cli/json.h"

#include <inttypes.h>
#include <stdio.h>

json_object *json_text(const char *text)
{
	if (!text)
		return NULL;
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	return json_object_new_string(valid);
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

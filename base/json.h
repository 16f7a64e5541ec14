/* kp's JSON conventions over json-c: text is valid UTF-8, and addresses are hex strings. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* NULL, which json-c prints as null, for NULL. */
json_object *json_text(const char *text);
/* The same for @size bytes, which may hold NULs. */
json_object *json_counted_text(const char *text, size_t size);
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_number(json_object *object, const char *key, int64_t number);
void json_set_bool(json_object *object, const char *key, bool value);
void json_set_address(json_object *object, const char *key, uint64_t address);
/* NULL or 0 if @object has no such key. */
const char *json_get_text(json_object *object, const char *key);
int64_t json_get_number(json_object *object, const char *key);

/* Of an array; 0 for anything else. */
size_t json_length(const json_object *array);
/* The index of @name, which may be NULL, among @count @names, of which some may be too; or -1. */
int json_find_name(const char *name, const char *const *names, size_t count);

/* These return the new child, which the parent owns. */
json_object *json_set_array(json_object *object, const char *key);
json_object *json_set_object(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

/* To stdout: an indented document, or one line. */
void json_print(json_object *value);
void json_print_line(json_object *value);

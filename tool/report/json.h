/* Helpers that build the commands' JSON with json-c. */
#pragma once

#include <json-c/json.h>

#include "tool/report/diagnostics.h"

/* An object with the keys that every command's JSON starts with: schema, complete, warnings, notes and muted. */
json_object *json_document(const struct diagnostics *diagnostics);
/* Prints it to standard output, and releases it. */
void json_print(json_object *document);

/* A NULL text becomes JSON null. */
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_texts(json_object *object, const char *key, const GPtrArray *texts);
void json_set_bool(json_object *object, const char *key, bool value);
void json_set_count(json_object *object, const char *key, uint64_t value);
/* Null unless it is known. */
void json_set_count_if(json_object *object, const char *key, uint64_t value, bool is_known);
/* Rounded to a whole number. */
json_object *json_estimate(double value);
void json_set_estimate(json_object *object, const char *key, double value);

/* These return the new child, which its parent owns. */
json_object *json_set_object(json_object *object, const char *key);
json_object *json_set_array(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

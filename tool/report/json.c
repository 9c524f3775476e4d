#include "tool/report/json.h"

#include <math.h>
#include <stdio.h>

enum { SCHEMA = 1 };

void json_set_texts(json_object *object, const char *key, const GPtrArray *texts)
{
    json_object *array = json_set_array(object, key);
    EACH_POINTER (const char, text, texts)
        json_object_array_add(array, json_object_new_string(text));
}

json_object *json_document(const struct diagnostics *diagnostics)
{
    json_object *document = json_object_new_object();
    json_set_count(document, "schema", SCHEMA);
    json_set_bool(document, "complete", diagnostics->is_complete);
    json_set_texts(document, "warnings", diagnostics->warnings);
    json_set_texts(document, "notes", diagnostics->notes);
    json_set_texts(document, "muted", diagnostics->muted);
    return document;
}

void json_print(json_object *document)
{
    puts(json_object_to_json_string_ext(document, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                      JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(document);
}

void json_set_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

void json_set_bool(json_object *object, const char *key, bool value)
{
    json_object_object_add(object, key, json_object_new_boolean(value));
}

void json_set_count(json_object *object, const char *key, uint64_t value)
{
    json_object_object_add(object, key, json_object_new_uint64(value));
}

void json_set_count_if(json_object *object, const char *key, uint64_t value, bool is_known)
{
    if (is_known)
        json_set_count(object, key, value);
    else
        json_set_text(object, key, NULL);
}

json_object *json_estimate(double value)
{
    return fabs(value) < 0x1p62 ? json_object_new_int64(llround(value)) : json_object_new_double(value);
}

void json_set_estimate(json_object *object, const char *key, double value)
{
    json_object_object_add(object, key, json_estimate(value));
}

json_object *json_set_object(json_object *object, const char *key)
{
    json_object *child = json_object_new_object();
    json_object_object_add(object, key, child);
    return child;
}

json_object *json_set_array(json_object *object, const char *key)
{
    json_object *child = json_object_new_array();
    json_object_object_add(object, key, child);
    return child;
}

json_object *json_append_object(json_object *array)
{
    json_object *child = json_object_new_object();
    json_object_array_add(array, child);
    return child;
}

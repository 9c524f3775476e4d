#include "settings/patterns.h"

static bool is_blank(char letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

/* Takes the first pattern, and the comma after it, off the list. A comma inside brackets is a part of a C++ name. */
static struct text take_pattern(struct text *list)
{
    size_t length = 0;
    for (int depth = 0; length < list->length && (list->data[length] != ',' || depth > 0); length++)
        depth += (list->data[length] == '(' || list->data[length] == '<') -
                 (list->data[length] == ')' || list->data[length] == '>');
    struct text pattern = {list->data, length};
    length += length < list->length;
    *list = (struct text){list->data + length, list->length - length};
    while (pattern.length && is_blank(pattern.data[0]))
        pattern = (struct text){pattern.data + 1, pattern.length - 1};
    while (pattern.length && is_blank(pattern.data[pattern.length - 1]))
        pattern.length--;
    return pattern;
}

bool patterns_parse(struct text typed, char list[PATTERNS_SIZE], struct error *error)
{
    size_t used = 0;
    while (typed.length) {
        struct text pattern = take_pattern(&typed);
        if (pattern.length == 0)
            continue;
        if (used + pattern.length >= PATTERNS_SIZE)
            return error_set(error, "the names take more than %d bytes", PATTERNS_SIZE - 1);
        memcpy(list + used, pattern.data, pattern.length);
        used += pattern.length;
        list[used++] = ',';
    }
    if (used == 0)
        return error_set(error, "it names no function");
    list[used - 1] = '\0';
    return true;
}

static bool matches(struct text pattern, struct text name)
{
    size_t at = 0, in_name = 0;
    size_t after_star = 0, star_end = 0;
    while (in_name < name.length) {
        if (at == pattern.length && name.data[in_name] == '(' && in_name > 0)
            return true;
        if (at < pattern.length && pattern.data[at] == '*') {
            after_star = ++at;
            star_end = in_name;
        } else if (at < pattern.length && (pattern.data[at] == '?' || pattern.data[at] == name.data[in_name])) {
            at++, in_name++;
        } else if (after_star) {
            at = after_star;
            in_name = ++star_end;
        } else {
            return false;
        }
    }
    while (at < pattern.length && pattern.data[at] == '*')
        at++;
    return at == pattern.length;
}

bool patterns_match(const char *list, struct text name)
{
    for (struct text rest = text_of(list); rest.length;)
        if (matches(take_pattern(&rest), name))
            return true;
    return false;
}

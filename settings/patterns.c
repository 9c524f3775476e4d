#include "settings/patterns.h"

static bool is_blank(char letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

bool is_identifier_letter(char letter)
{
    return (unsigned char)letter >= 0x80 || letter == '_' || letter == '$' || (letter >= '0' && letter <= '9') ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

static bool has_at(struct text text, size_t at, const char *word)
{
    return strlen(word) <= text.length - at && memcmp(text.data + at, word, strlen(word)) == 0;
}

size_t operator_name_length(struct text text, size_t at)
{
    /* Longer signs come before their prefixes. */
    static const char signs[][4] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};
    if (text.data[at] != 'o' || !has_at(text, at, "operator") || (at > 0 && is_identifier_letter(text.data[at - 1])))
        return 0;
    size_t end = at + strlen("operator");
    /* A C function may be called `operator`, so the comma is a sign only if no other pattern follows it. */
    if (has_at(text, end, ",(") || has_at(text, end, ",,") || (has_at(text, end, ",") && end + 1 == text.length))
        return end + 1 - at;
    while (has_at(text, end, " "))
        end++;
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (has_at(text, end, signs[i]))
            return end + strlen(signs[i]) - at;
    return 0;
}

static size_t first_pattern_length(struct text list)
{
    size_t length = 0;
    for (int depth = 0; length < list.length && (list.data[length] != ',' || depth > 0);) {
        char letter = list.data[length];
        size_t skipped = letter == 'o' ? operator_name_length(list, length) : 0;
        if (letter == '(' || letter == '<')
            depth++;
        else if (depth > 0 && (letter == ')' || (letter == '>' && list.data[length - 1] != '-')))
            depth--;
        length += skipped ? skipped : 1;
    }
    return length;
}

struct text patterns_take(struct text *list)
{
    size_t length = first_pattern_length(*list);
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
        struct text pattern = patterns_take(&typed);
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

/* The length of the UTF-8 character at `at`, or 1 if the bytes there are not valid UTF-8. */
static size_t character_length(struct text text, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)text.data + at;
    size_t length = bytes[0] < 0xc2 || bytes[0] > 0xf4 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if (length == 1 || length > text.length - at)
        return 1;
    /* The range of the second byte rules out overlong forms, surrogates and values above U+10FFFF. */
    unsigned lowest = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
    unsigned highest = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 1;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
    return length;
}

bool pattern_has_escape_at(struct text pattern, size_t at)
{
    return has_at(pattern, at, "\\*") || has_at(pattern, at, "\\?");
}

static bool matches(struct text pattern, struct text name)
{
    size_t at = 0, in_name = 0;
    size_t after_star = 0, star_end = 0;
    while (in_name < name.length) {
        if (at == pattern.length && name.data[in_name] == '(')
            return true;
        size_t literal = at + pattern_has_escape_at(pattern, at);
        if (at < pattern.length && pattern.data[at] == '*') {
            after_star = ++at;
            star_end = in_name;
        } else if (at < pattern.length && pattern.data[at] == '?') {
            at++;
            in_name += character_length(name, in_name);
        } else if (at < pattern.length && pattern.data[literal] == name.data[in_name]) {
            at = literal + 1;
            in_name++;
        } else if (after_star) {
            at = after_star;
            star_end += character_length(name, star_end);
            in_name = star_end;
        } else {
            return false;
        }
    }
    while (at < pattern.length && pattern.data[at] == '*')
        at++;
    return at == pattern.length;
}

bool pattern_matches(const char *pattern, const char *name)
{
    return matches(text_of(pattern), text_of(name));
}

bool patterns_match(const char *list, struct text name)
{
    for (struct text rest = text_of(list); rest.length;) {
        struct text pattern = patterns_take(&rest);
        if (pattern.length > 0 && matches(pattern, name))
            return true;
    }
    return false;
}

#include "tool/types/source_call.h"

enum { MAX_NEW_LENGTH = 200 };

static bool is_connector(const struct token *token)
{
    return token_is(token, "->") || token_is(token, ".") || token_is(token, "::");
}

static const struct token *after(const struct token *token)
{
    return token + MAX(token->partner, 0) + 1;
}

static const struct token *end_of_operand(const struct token *at)
{
    while (token_is(at, "*"))
        at++;
    if (token_is(at, ";"))
        return at;
    at = after(at);
    while ((token_is(at, "[") && at->partner) || (is_connector(at) && token_is_word(at + 1)))
        at = after(at + is_connector(at));
    return at;
}

static struct type *type_of_operand(const struct name_scope *scope, const struct token *first, const struct token *end)
{
    struct type *type;
    if (token_is(first, "(") && after(first) == end && source_type_named(scope, first + 1, end - 1, &type))
        return type;
    return source_type_of(scope, first, end);
}

/* The name, if the tokens are one identifier, optionally after struct or union, that the unit's DWARF lacks; or
 * NULL. */
static const char *name_missing_from_dwarf(const struct name_scope *scope, const struct token *first,
                                           const struct token *end)
{
    first += token_is(first, "struct") || token_is(first, "union");
    /* A name in capitals is more likely a macro. */
    return end - first == 1 && token_is_word(first) && strpbrk(first->text, G_CSET_a_2_z) &&
                   !source_may_know(scope, first->text)
               ? intern(first->text)
               : NULL;
}

/* Parses one argument as a sum of products. The shape comes from the first term, which must have the sizeof. */
static struct size_expression read_size(const struct name_scope *scope, const struct token *first,
                                        const struct token *end)
{
    while (token_is(first, "(") && after(first) == end)
        first++, end--;
    const struct token *operand = NULL, *operand_end = NULL;
    bool is_product = false, is_sum = false, is_first_term = true;
    for (const struct token *at = first; at < end; at = after(at)) {
        if (token_is(at, "sizeof") && !operand && is_first_term) {
            operand = at + 1;
            operand_end = end_of_operand(operand);
            at = operand_end - 1;
        } else if ((token_is(at, "sizeof") && (is_first_term || !operand)) || is_one_of(at, "-/%?&|<>~")) {
            return (struct size_expression){0};
        } else if (is_one_of(at, "+")) {
            is_sum = true;
            is_first_term = false;
        } else if (is_one_of(at, "*")) {
            is_product |= is_first_term;
        }
    }
    if (!operand || (is_sum && is_product))
        return (struct size_expression){0};
    struct size_expression size = {is_sum       ? SHAPE_HEADER
                                   : is_product ? SHAPE_ARRAY
                                                : SHAPE_SINGLE,
                                   type_of_operand(scope, operand, operand_end), NULL};
    if (token_is(operand, "(") && token_is(operand + 1, "struct") && !size.type)
        size.name = name_missing_from_dwarf(scope, operand + 1, operand_end - 1);
    for (int depth = 0; type_is(size.type, TYPE_ARRAY) && depth < MAX_DIE_DEPTH; depth++)
        size = (struct size_expression){is_sum ? SHAPE_UNKNOWN : SHAPE_ARRAY, is_sum ? NULL : type_target(size.type),
                                        NULL};
    return size;
}

/* A name in capitals is more likely a constant. */
static bool is_variable(const struct token *token)
{
    return token_is_word(token) && strpbrk(token->text, G_CSET_a_2_z) && !token_is(token, "sizeof");
}

/* Reads all the arguments, including what is in brackets. */
static struct size_hints read_hints(const struct name_scope *scope, const struct source_call *call)
{
    struct size_hints hints = {.is_in_bytes = !call->size.shape};
    struct type *first_type = NULL;
    bool has_other_type = false, has_sum = false;
    for (const struct token *at = call->name + 2; at < call->last; at++) {
        has_sum |= is_one_of(at, "+");
        hints.is_product |= token_is(at, "*") && is_variable(at - 1) && is_variable(at + 1);
        if (!token_is(at, "sizeof"))
            continue;
        const struct token *end = end_of_operand(at + 1);
        struct type *type = type_of_operand(scope, at + 1, end);
        /* sizeof array / sizeof array[0] is a count. */
        if (!token_is(at - 1, "/") && !token_is(end, "/")) {
            has_other_type |= first_type && type && !type_equals(first_type, type);
            first_type = first_type ? first_type : type;
        }
        at = end - 1;
    }
    hints.is_mixed = has_sum && has_other_type;
    return hints;
}

static void read_arguments(const struct name_scope *scope, struct source_call *call)
{
    int sizes = 0;
    for (const struct token *first = call->name + 2, *end = first; first < call->last; first = ++end) {
        for (; end < call->last && !token_is(end, ","); end = after(end))
            call->has_sum |= is_one_of(end, "+-&");
        struct size_expression size = read_size(scope, first, end);
        /* A macro may take the type itself. */
        if (!size.shape && source_type_named(scope, first, end, &size.type) && size.type)
            size.shape = SHAPE_SINGLE;
        sizes += size.shape != SHAPE_UNKNOWN;
        call->size = size.shape ? size : call->size;
    }
    if (sizes > 1)
        call->size = (struct size_expression){0};
    call->hints = read_hints(scope, call);
}

/* Finds the first token of the call with its casts and brackets. False if it is part of a larger expression. */
static bool read_casts(const struct name_scope *scope, struct source_call *call, const struct token **start)
{
    const struct token *first = call->first, *last = call->last;
    for (;;) {
        const struct token *type_first = first, *type_end = first;
        if (token_is(first - 1, ")") && first[-1].partner && token_is(first - 2, "*")) {
            type_end = first - 2;
            first += first[-1].partner - 1;
            type_first = first + 1;
        } else if (token_is(first - 1, "(") && first - 1 + first[-1].partner == last + 1 && token_is(first - 2, ">") &&
                   token_is(first - 3, "*")) {
            type_end = first - 3;
            for (first = type_end; !g_str_has_suffix(first->text, "_cast"); first--)
                if (token_is(first, ";"))
                    return false;
            type_first = first + 2;
            last++;
        } else if (token_is(first - 1, "(") && first - 1 + first[-1].partner == last + 1 &&
                   (!token_is_word(first - 2) || token_is(first - 2, "return"))) {
            first--, last++;
        } else {
            *start = first;
            return is_one_of(last + 1, ";,)}");
        }
        struct type *cast;
        if (type_first < type_end && !call->cast && source_type_named(scope, type_first, type_end, &cast))
            call->cast = cast;
    }
}

static void read_destination(const struct name_scope *scope, const struct token *equals, struct source_call *call)
{
    const struct token *first = equals;
    for (bool wants_operand = true; wants_operand;) {
        while ((token_is(first - 1, "]") && first[-1].partner) || token_is(first - 1, "++"))
            first += first[-1].partner - 1;
        if (token_is_word(first - 1) || (token_is(first - 1, ")") && first[-1].partner))
            first += first[-1].partner - 1;
        wants_operand = is_connector(first - 1);
        first -= wants_operand;
    }
    const struct token *stars = first;
    while (token_is(stars - 1, "*"))
        stars--;
    /* In a declaration the stars belong to the type. */
    if (is_one_of(stars - 1, ";{}():=") || token_is(stars - 1, "else"))
        first = stars;
    else if (equals - first > 1 && token_is_word(stars - 1))
        first = equals;
    call->place = source_type_of(scope, first, equals);
    call->destination = type_is(call->place, TYPE_POINTER) ? DESTINATION_PLACE : DESTINATION_UNKNOWN_PLACE;
    call->place_first = first;
    call->place_end = equals;
}

bool source_read_call(const struct name_scope *scope, const struct token *at, struct source_call *call)
{
    *call = (struct source_call){.name = at - token_is(at, "(")};
    while (token_is_word(call->name) && is_connector(call->name + 1))
        call->name += 2;
    if (!token_is_word(call->name) || !token_is(call->name + 1, "(") || !call->name[1].partner)
        return false;
    call->last = call->name + 1 + call->name[1].partner;
    for (call->first = call->name; is_connector(call->first - 1);)
        call->first -= token_is_word(call->first - 2) ? 2 : 1;
    read_arguments(scope, call);
    const struct token *first = call->first;
    if (!read_casts(scope, call, &first))
        return true;
    if (token_is(first - 1, "="))
        read_destination(scope, first - 1, call);
    else if (token_is(first - 1, "return"))
        call->destination = DESTINATION_CALLER;
    return true;
}

static bool read_new_at(const struct name_scope *scope, const struct token *keyword, struct source_call *call)
{
    const struct token *first = token_is(keyword + 1, "(") ? after(keyword + 1) : keyword + 1;
    if (first != keyword + 1 && !token_is(first - 2, "nothrow"))
        return false;
    const struct token *end = first;
    for (int depth = 0;
         !token_is(end, ";") && (depth > 0 || token_is_word(end) || token_is(end, "::") || token_is(end, "<")); end++)
        depth += token_is(end, "<") - token_is(end, ">");
    *call = (struct source_call){.first = keyword, .name = keyword};
    if (token_is(end, "*") || !source_type_named(scope, first, end, &call->size.type))
        call->size.type = NULL;
    if (!token_is(end, "*") && !call->size.type)
        call->size.name = name_missing_from_dwarf(scope, first, end);
    while (token_is(end, "*"))
        end++;
    call->size.shape = token_is(end, "[") ? SHAPE_ARRAY : SHAPE_SINGLE;
    while (token_is(end, "[") && end->partner)
        end = after(end);
    call->last = (is_one_of(end, "({") ? after(end) : end) - 1;
    return true;
}

/* clang gives the position of the keyword, and gcc one near the end of the expression. */
bool source_read_new(const struct name_scope *scope, const struct token *at, struct source_call *call)
{
    for (const struct token *keyword = at; keyword->line && at - keyword < MAX_NEW_LENGTH; keyword--)
        if (token_is(keyword, "new") && read_new_at(scope, keyword, call) && call->last >= at)
            return true;
    return false;
}

/* Parses an allocation in the source text: a call, or a new-expression. */
#pragma once

#include "tool/types/call_site.h"
#include "tool/types/source_expression.h"

struct source_call {
    const struct token *first, *name, *last; /* `name` is the function's or the macro's, or `new` */
    struct size_expression size;
    struct size_hints hints;
    bool has_sum; /* an argument contains +, - or & */

    /* What receives the result. Not set for a new-expression. */
    enum { DESTINATION_OTHER, DESTINATION_PLACE, DESTINATION_UNKNOWN_PLACE, DESTINATION_CALLER } destination;
    struct type *place; /* the type of the pointer that is assigned */
    const struct token *place_first, *place_end;
    struct type *cast; /* T if the result is cast to T *; otherwise NULL */
};

/* `at` is the token that the line table gives for the call. */
bool source_read_call(const struct name_scope *scope, const struct token *at, struct source_call *call);
bool source_read_new(const struct name_scope *scope, const struct token *at, struct source_call *call);

/* Lists the functions and the types that a binary has. A visitor returns true to stop, and the function then returns
 * true too. Names are interned. */
#pragma once

#include "tool/symbols/binary.h"

typedef bool function_visitor(void *context, const struct source_frame *function);

/* Those in the symbol table, imports included. */
bool definitions_each_symbol(const struct binary *binary, bool includes_local, function_visitor *visit, void *context);
/* Those in the debug information, which has the inlined ones too. This is slower. */
bool definitions_each_function(const struct binary *binary, function_visitor *visit, void *context);

struct defined_type {
    const char *name;   /* with its scopes */
    const char *target; /* the name of the type that a typedef stands for; or NULL */
    uint64_t size;      /* 0 if unknown */
};

bool definitions_each_type(const struct binary *binary, bool (*visit)(void *context, const struct defined_type *type),
                           void *context);

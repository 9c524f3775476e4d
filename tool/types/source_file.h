/* The tokens of a source file, given only if the file is the one that was compiled. */
#pragma once

#include <string.h>

#include "tool/types/program.h"

/* Comments and directives are left out. The first and last tokens are a ";" of no line, so that no scan needs bounds.
 */
struct token {
    const char *text;
    uint32_t line, column;
    int32_t partner; /* the distance to the matching bracket; 0 if it is none, or has none */
};

struct source_file {
    struct token *tokens;
    size_t count;
    GStringChunk *texts; /* equal texts are equal pointers */
    GHashTable *bodies;  /* the { of each function, by the text of its name */
    bool has_checksum;   /* otherwise the caller must still check it, with source_file_declares */
};

/* NULL if it is missing or may have changed. It lasts as long as the program. */
const struct source_file *source_file_open(struct program *program, Dwarf_Die *unit, const char *path);

/* The token that holds a position, or the first of the line if the column is 0. Or NULL. */
const struct token *source_file_token(const struct source_file *file, uint64_t line, uint64_t column);

/* Whether a function and its variables are named just where DWARF says that they are. */
bool source_file_declares(const struct source_file *file, Dwarf_Die *function);

static inline bool token_is(const struct token *token, const char *text)
{
    return strcmp(token->text, text) == 0;
}

static inline bool token_is_word(const struct token *token)
{
    return g_ascii_isalpha(token->text[0]) || token->text[0] == '_';
}

static inline bool is_one_of(const struct token *token, const char *bytes)
{
    return token->text[1] == '\0' && strchr(bytes, token->text[0]);
}

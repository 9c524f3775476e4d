/* Tokenizes a source file, after checking that it is the file that was compiled. */
#pragma once

#include <string.h>

#include "tool/types/program.h"

/* Comments and preprocessor directives are skipped. A sentinel ";" at each end saves scans from checking bounds. */
struct token {
    const char *text;
    uint32_t line, column;
    int32_t partner; /* the distance to the matching bracket; 0 for other tokens and unmatched brackets */
};

struct source_file {
    struct token *tokens;
    size_t count;
    GStringChunk *texts; /* equal texts are equal pointers */
    GHashTable *bodies;  /* the { of each function, by the text of its name */
    bool has_checksum;   /* otherwise the caller must still check it, with source_file_declares */
};

/* The absolute path of a file that the unit names, interned; NULL if the unit does not say where it was compiled. */
const char *source_file_path(Dwarf_Die *unit, const char *path);

/* `path` is absolute. NULL if the file is missing or may have changed. The result is owned by `program`. */
const struct source_file *source_file_open(struct program *program, Dwarf_Die *unit, const char *path);

/* The token at a position, or the first on the line if the column is 0. NULL if there is none. */
const struct token *source_file_token(const struct source_file *file, uint64_t line, uint64_t column);

/* Whether the names of a function and its variables appear at the positions that DWARF gives. */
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

/* Gives addresses, stacks and spans one identity each, across processes and captures, and names them on demand.
 * Everything here lives as long as the struct names, and its strings are printable. */
#pragma once

#include "format/record.h"
#include "tool/capture/capture.h"
#include "tool/replay/pair_map.h"

/* An address in a binary, wherever that was loaded. */
struct location {
    struct known_binary *binary; /* NULL if the address was in none */
    uint64_t offset;
    bool is_function; /* a function's start; otherwise a return address */
    uint32_t frame_count;
    struct source_frame *frames;
};

/* typing.c's: what the stacks with one inferred type share. */
struct stack_type {
    const char *evidence; /* NULL if the type is unknown */
    const char *family;
    uint64_t last_size;
    const char *last_name;
    const struct inferred_type *inferred;
};

struct stack_node {
    const struct stack_node *caller; /* or NULL */
    struct location *location;
    uint32_t id;             /* counts from 0 */
    struct stack_type *type; /* NULL until an untagged sample has this stack */
};

enum label_kind { LABEL_FUNCTION, LABEL_SPAN, LABEL_STALL, LABEL_INFERRED };
enum { OTHER_SPANS_ID };

/* What the spans of one function, or of one name, have in common. */
struct label {
    struct text name; /* terminated too */
    enum label_kind kind;
    uint32_t id;               /* counts from 0 */
    struct location *location; /* of a function */
};

struct names *names_new(void);
void names_free(struct names *names);

/* Makes the names that an export saved in the capture available. */
void names_load_saved(struct names *names, const struct capture *capture);
/* Names every location of the capture that has been met, and saves them in it. On failure errno has the cause. */
bool names_save(struct names *names, const struct capture *capture);

struct location *names_location(struct names *names, const struct recorded_module *module, uint64_t address,
                                bool is_function);
const struct stack_node *names_stack(struct names *names, const struct stack_node *caller, struct location *location);
const struct label *names_function_label(struct names *names, struct location *location);
/* NULL once there are so many distinct names that keeping more would not be bounded memory. */
const struct label *names_span_label(struct names *names, enum label_kind kind, struct text raw_name);
/* Finds the label and the printable args of a named span. They are valid until the result is given to g_free.
 * A name that cannot be kept gets a label of its own, whose id is OTHER_SPANS_ID. */
void *names_describe_span(struct names *names, struct text raw_name, struct text raw_args, const struct label **label,
                          struct text *args);

/* At least one frame, innermost first. A function that is unknown is named module+0xoffset. */
const struct source_frame *location_frames(struct location *location, uint32_t *count);
/* The path of its binary, or "". */
const char *location_module(const struct location *location);

/* For typing.c. */
struct typing_tables {
    struct pair_map stack_types, array_names;
};
struct typing_tables *names_typing(struct names *names);
/* NULL if its binary cannot be had. */
struct program *location_program(struct location *location);
/* The same for every copy of one build; 0 if it is in no binary. */
uint64_t location_binary_hash(const struct location *location);
/* Of its binary, which it must have. They are saved with the names. */
GHashTable *location_known_types(const struct location *location);

/* Adds a sentence for each binary whose names were needed and could not be had. */
void names_list_errors(const struct names *names, GPtrArray *sentences);

/* Walks a stack outwards, inlined frames included. */
struct frame_cursor {
    const struct stack_node *node;
    uint32_t inline_level;
};
const struct source_frame *frame_cursor_next(struct frame_cursor *cursor);

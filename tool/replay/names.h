/* Interns addresses, stacks and span names across processes and captures, and symbolizes them on demand. Everything
 * here lives as long as the struct names, and its strings are printable. */
#pragma once

#include "format/record.h"
#include "tool/capture/capture.h"
#include "tool/replay/pair_map.h"
#include "tool/replay/stack_tree.h"

/* An offset in a binary, independent of where the binary was loaded. */
struct location {
    struct known_binary *binary; /* NULL if the address was in no binary */
    uint64_t offset;
    bool is_function; /* a function's start; otherwise a return address */
    uint32_t frame_count;
    struct source_frame *frames;
};

/* Shared by all the stacks that have the same inferred type. Only typing.c uses it. */
struct stack_type {
    const char *evidence; /* NULL if the type is unknown */
    const char *family;
    uint64_t last_size;
    const char *last_name;
    const struct inferred_type *inferred;
};

enum label_kind { LABEL_FUNCTION, LABEL_SPAN, LABEL_STALL, LABEL_INFERRED, LABEL_WAIT };
enum { OTHER_SPANS_ID };

/* What the spans of one function, or of one name, have in common. */
struct label {
    struct text name; /* also zero-terminated */
    enum label_kind kind;
    uint32_t id;               /* counts from 0 */
    struct location *location; /* of a function; of its first copy, if it has several */
};

struct names *names_new(void);
void names_free(struct names *names);

/* Loads the names that were saved in the capture, and the paths of its binaries. */
void names_load_saved(struct names *names, const struct capture *capture);
/* Symbolizes every location seen so far in the capture's binaries, and saves the results in its names file. On failure
 * errno has the cause. */
bool names_save(struct names *names, const struct capture *capture);
/* Saves what has been looked up so far in those captures that gain from it, to spare the next command the work. It
 * looks up nothing more, and a failure is not an error. */
void names_save_new(struct names *names, const GPtrArray *captures);

struct location *names_location(struct names *names, const struct recorded_module *module, uint64_t address,
                                bool is_function);
const struct stack_node *names_stack(struct names *names, const struct stack_node *caller, struct location *location);
/* Functions with the same name, file and line share a label. */
const struct label *names_function_label(struct names *names, struct location *location);
/* Returns NULL for a new name once the limit on distinct names is reached. The limit bounds memory. */
const struct label *names_span_label(struct names *names, enum label_kind kind, struct text raw_name);
/* Finds the label and the printable args of a named span. They are valid until the result is passed to g_free. Past the
 * limit on names, the span gets a temporary label whose id is OTHER_SPANS_ID. */
void *names_describe_span(struct names *names, struct text raw_name, struct text raw_args, const struct label **label,
                          struct text *args);

/* Whether a list of patterns, as the user typed it, names the label's function or span. */
bool label_matches(const char *patterns, const struct label *label);

void location_resolve(struct location *location);

/* At least one frame, innermost first. A function that is unknown is named module+0xoffset. */
static inline const struct source_frame *location_frames(struct location *location, uint32_t *count)
{
    if (G_UNLIKELY(!location->frames))
        location_resolve(location);
    if (count)
        *count = location->frame_count;
    return location->frames;
}

/* The path of its binary, or "". */
const char *location_module(const struct location *location);
bool location_is_on_windows(const struct location *location);

/* For typing.c. */
struct typing_tables {
    struct pair_map stack_types, array_names;
};
struct typing_tables *names_typing(struct names *names);
/* NULL if the location's binary cannot be opened. */
struct program *location_program(struct location *location);
/* The same for every copy of one build; 0 if it is in no binary. */
uint64_t location_binary_hash(const struct location *location);
/* The inferred types of the location's binary, which must not be NULL. They are saved with the names. */
GHashTable *location_known_types(const struct location *location);
/* Whether any of those came from a names file. */
bool location_has_saved_types(const struct location *location);
/* Says that a type was added to that table. */
void location_note_unsaved(struct location *location);

/* Adds a message for each binary whose symbols or debug information were needed and could not be read. */
void names_list_errors(const struct names *names, GPtrArray *messages);

/* Walks a stack outwards, inlined frames included. */
struct frame_cursor {
    const struct stack_node *node;
    uint32_t inline_level;
};

static inline const struct source_frame *frame_cursor_next(struct frame_cursor *cursor)
{
    if (!cursor->node)
        return NULL;
    uint32_t count;
    const struct source_frame *frame = location_frames(cursor->node->location, &count) + cursor->inline_level++;
    if (cursor->inline_level == count)
        *cursor = (struct frame_cursor){cursor->node->caller, 0};
    return frame;
}

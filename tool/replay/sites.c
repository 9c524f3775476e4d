#include "tool/replay/sites.h"

#include "settings/patterns.h"

/* In a stripped library, this many unnamed helpers may lie between malloc and the wrapper that has a name. */
enum { MAX_UNNAMED_INSIDE_WRAPPER = 2 };

static bool is_standard_library(const struct source_frame *frame)
{
    static const char *const prefixes[] = {"operator new", "std::",   "__gnu_cxx::", "alloc::", "<alloc::",
                                           "core::",       "<core::", "__rust_",     "__rdl_",  "__rustc::"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(frame->function, prefixes[i]))
            return true;
    return strstr(frame->file, "/include/c++/") || g_str_has_prefix(frame->file, "/rustc/");
}

/* Some functions only mention malloc in their name, so the signature must fit too, if DWARF has it. */
static bool looks_like_wrapper(const struct source_frame *frame)
{
    static const char *const words[] = {"malloc",   "calloc", "realloc", "zalloc",
                                        "memalign", "strdup", "strndup", "memdup"};
    if (frame->is_unnamed || frame->signature == SIGNATURE_OTHER)
        return false;
    g_autofree char *name = g_ascii_strdown(frame->function, (gssize)strcspn(frame->function, "(<"));
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strstr(name, words[i]))
            return true;
    return g_str_has_suffix(name, "_mem_alloc") ||
           (frame->signature == SIGNATURE_OF_ALLOCATOR && (g_str_has_suffix(name, "alloc") || strstr(name, "_alloc_")));
}

static bool is_wrapper(const struct source_frame *frame, const struct folding *folding)
{
    if (folding->patterns)
        EACH_POINTER (const char, pattern, folding->patterns)
            if (pattern_matches(pattern, frame->function))
                return true;
    return folding->is_automatic && (is_standard_library(frame) || looks_like_wrapper(frame));
}

struct frame_cursor site_of(const struct stack_node *stack, const struct folding *folding)
{
    struct frame_cursor site = {stack, 0};
    struct frame_cursor ahead = site;
    int unnamed = 0;
    for (const struct source_frame *frame; (frame = frame_cursor_next(&ahead)) && ahead.node;) {
        if (is_wrapper(frame, folding)) {
            site = ahead;
            unnamed = 0;
        } else if (!frame->is_unnamed || ++unnamed > MAX_UNNAMED_INSIDE_WRAPPER) {
            break;
        }
    }
    return site;
}

#include "tool/replay/sites.h"

#include "tool/replay/runtimes.h"
#include "tool/replay/windows_runtimes.h"
#include "tool/symbols/function_pattern.h"
#include "tool/symbols/name_syntax.h"

/* In a stripped library, this many unnamed helpers may lie between malloc and the wrapper that has a name. */
enum { MAX_UNNAMED_INSIDE_WRAPPER = 2 };

enum { ROLE_KNOWN = 1, ROLE_RUNTIME = 2, ROLE_ALLOCATOR = 4, ROLE_WRAPPER = 8 };

/* The entry points of a language's allocator, whoever defines them. */
static bool is_allocator(const char *name)
{
    static const char *const prefixes[] = {"operator new", "__rust_alloc", "__rust_realloc",
                                           "__rdl_",       "__rg_",        "__rustc::"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return strstr(name, " as core::alloc::global::GlobalAlloc>::");
}

static bool is_wrapper_name(const char *name, size_t length, enum signature signature)
{
    static const char *const words[] = {"malloc",   "calloc", "realloc", "zalloc",
                                        "memalign", "strdup", "strndup", "memdup"};
    g_autofree char *lower = g_ascii_strdown(name, (gssize)length);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strstr(lower, words[i]))
            return true;
    return g_str_has_suffix(lower, "_mem_alloc") ||
           (signature == SIGNATURE_OF_ALLOCATOR && (g_str_has_suffix(lower, "alloc") || strstr(lower, "_alloc_")));
}

/* Some functions only mention malloc in their name, so the signature must fit too, if DWARF has it. */
static bool looks_like_wrapper(const struct source_frame *frame)
{
    if (frame->is_unnamed || frame->signature == SIGNATURE_OTHER)
        return false;
    g_autofree char *last = name_last_part(frame->function);
    return is_wrapper_name(frame->function, strcspn(frame->function, "(<"), frame->signature) ||
           is_wrapper_name(last, strlen(last), frame->signature);
}

/* Many stacks share a frame, so its role is worked out once. */
static unsigned role_of(struct frame_cursor cursor)
{
    location_frames(cursor.node->location, NULL);
    struct source_frame *frame = &cursor.node->location->frames[cursor.inline_level];
    if (frame->role)
        return frame->role;
    const struct location *location = cursor.node->location;
    bool allocates = is_allocator(frame->function) ||
                     (location_is_on_windows(location) && windows_frame_is_allocator(location, frame));
    frame->role = ROLE_KNOWN | (allocates ? ROLE_ALLOCATOR : 0) | (is_runtime_frame(cursor) ? ROLE_RUNTIME : 0) |
                  (looks_like_wrapper(frame) ? ROLE_WRAPPER : 0);
    return frame->role;
}

static bool is_listed(const struct source_frame *frame, GPtrArray *patterns)
{
    if (patterns)
        EACH_POINTER (const char, pattern, patterns)
            if (function_matches(pattern, frame))
                return true;
    return false;
}

/* Skips the frames that have one of the roles or match a pattern, but never the outermost frame. */
static struct frame_cursor skip(const struct stack_node *stack, unsigned roles, GPtrArray *patterns)
{
    struct frame_cursor site = {stack, 0};
    int unnamed = 0;
    const char *callee = "";
    for (struct frame_cursor ahead = site; ahead.node;) {
        unsigned role = roles ? role_of(ahead) & roles : 0;
        if (!role && (roles & ROLE_RUNTIME) && is_fortran_helper(ahead.node, callee))
            role = ROLE_RUNTIME;
        const struct location *location = ahead.node->location;
        const struct source_frame *frame = frame_cursor_next(&ahead);
        callee = frame->function;
        /* libc keeps a thread's table of thread-local storage for reuse. It would look like a leak of the caller's. */
        if (role == ROLE_RUNTIME && strcmp(frame->function, "_dl_allocate_tls") == 0)
            break;
        /* Unnamed code below the runtime or another module is no helper of theirs: it is main, or a callback. */
        bool has_helpers = role == ROLE_WRAPPER && location->binary == site.node->location->binary;
        if (ahead.node && (is_listed(frame, patterns) || (unnamed ? has_helpers : role != 0))) {
            site = ahead;
            unnamed = 0;
        } else if (!frame->is_unnamed || ++unnamed > MAX_UNNAMED_INSIDE_WRAPPER) {
            break;
        }
    }
    return site;
}

static struct frame_cursor skip_runtime(const struct stack_node *stack, unsigned wrappers, GPtrArray *patterns)
{
    struct frame_cursor site = skip(stack, ROLE_RUNTIME | wrappers, patterns);
    /* What the runtime allocates for itself, as at start-up, is better told by its function than by the entry point
     * of the process or thread. */
    bool is_entry_point = site.node && !site.node->caller && location_frames(site.node->location, NULL)->is_unnamed;
    return is_entry_point || (site.node && (role_of(site) & ROLE_RUNTIME)) ? skip(stack, wrappers, patterns) : site;
}

struct frame_cursor site_of(const struct stack_node *stack, const struct folding *folding)
{
    return folding->is_automatic ? skip_runtime(stack, ROLE_ALLOCATOR | ROLE_WRAPPER, folding->patterns)
                                 : skip(stack, 0, folding->patterns);
}

struct frame_cursor first_user_frame(const struct stack_node *stack)
{
    /* A stream gets its buffer at whichever call first uses it, so that caller's name would not explain the mark. */
    if (stack && strcmp(location_frames(stack->location, NULL)->function, "_IO_file_doallocate") == 0)
        return (struct frame_cursor){stack, 0};
    return skip_runtime(stack, ROLE_ALLOCATOR, NULL);
}

const struct source_frame *first_named_frame(struct frame_cursor cursor)
{
    for (struct frame_cursor at = cursor; cursor.node; at = cursor) {
        const struct source_frame *frame = frame_cursor_next(&cursor);
        if (!frame->is_unnamed)
            return is_start_up_frame(at) ? NULL : frame;
    }
    return NULL;
}

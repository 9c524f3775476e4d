#include "alloc/linux/extensions.h"

#include <string.h>

#include "alloc/linux/interpose.h"
#include "alloc/linux/signatures.h"
#include "os/critical.h"
#include "os/memory.h"
#include "os/redirect.h"
#include "runtime/output/image.h"

/* All arguments are words in registers, so one prototype serves every function and spare arguments do no harm. */
enum { MAX_ARGUMENTS = 6 };
typedef void *any_function(void *, void *, void *, void *, void *, void *);

enum { MAX_HOOKS = 256 };

static struct hooks {
    size_t count;
    struct os_redirection redirections[MAX_HOOKS];
    struct {
        const struct signature *signature;
        bool takes_heap;
    } kinds[MAX_HOOKS];
} * hooks;
_Atomic bool extensions_are_hooked;

struct call {
    const struct signature *signature;
    any_function *original;
    void *const *all;       /* the arguments */
    void *const *arguments; /* those after any heap */
};

static void *pass_on(const struct call *call)
{
    void *const *all = call->all;
    /* An exception would leave next_is_running set. */
    bool was_running = call->signature->effect == EFFECT_NEW ? next_is_running : interpose_enter();
    void *result = call->original(all[0], all[1], all[2], all[3], all[4], all[5]);
    interpose_leave(was_running);
    return result;
}

static size_t requested_size(const struct call *call)
{
    const struct signature *signature = call->signature;
    size_t size = signature->size ? (size_t)call->arguments[signature->size - 1] : 0;
    size_t count = signature->count ? (size_t)call->arguments[signature->count - 1] : 1;
    return __builtin_mul_overflow(size, count, &size) ? SIZE_MAX : size;
}

static size_t wide_string_size(const wchar_t *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return (length + 1) * sizeof *string;
}

/* The block that a call has made, or NULL. `size` is the requested size, and is corrected where that is not known
 * beforehand. */
static void *new_block(const struct call *call, void *result, size_t *size)
{
    void *const *arguments = call->arguments;
    enum effect effect = call->signature->effect;
    void *block = result;
    if (effect == EFFECT_STORE || effect == EFFECT_REALLOCARR || effect == EFFECT_STORE_STRING)
        block = (int)(intptr_t)result == 0 ? *(void **)arguments[0] : NULL;
    if (!block || (effect == EFFECT_REALPATH && arguments[1]))
        return NULL;
    if (effect == EFFECT_STRING || effect == EFFECT_STORE_STRING || effect == EFFECT_REALPATH)
        *size = strlen(block) + 1;
    else if (effect == EFFECT_WIDE_STRING)
        *size = wide_string_size(block);
    else if (effect == EFFECT_XALLOCX)
        block = interpose_resized_in_place((size_t)result, size, (size_t)arguments[2]) ? arguments[0] : NULL;
    return block;
}

static OS_NOINLINE void *handle(size_t index, void *const *all, const struct cpu_frame *from)
{
    const struct signature *signature = hooks->kinds[index].signature;
    const struct call call = {signature, (any_function *)hooks->redirections[index].original, all,
                              all + hooks->kinds[index].takes_heap};
    void *old = signature->old ? call.arguments[signature->old - 1] : NULL;
    if (signature->effect == EFFECT_FREE_WHOLE_HEAP)
        image_note_condition(CONDITION_HEAP_DROPPED);
    if (signature->effect == EFFECT_FREE || signature->effect == EFFECT_FREE_WHOLE_HEAP) {
        if (UNLIKELY(live_may_hold(old)))
            sampling_forget(old, from);
        return pass_on(&call);
    }
    if (signature->effect == EFFECT_REALLOCARR && call.arguments[0])
        old = *(void **)call.arguments[0];
    struct held_sample held = old ? sampling_hold(old, *from) : (struct held_sample){0};
    void *result = pass_on(&call);
    size_t size = requested_size(&call);
    void *block = new_block(&call, result, &size);
    if (held.token)
        sampling_release(held, old, block || size == 0 || signature->effect == EFFECT_REALLOCF, *from);
    if (block && !sampling_skips(size))
        sampling_consider((struct allocation){block, size, NULL, false, NULL}, *from);
    return result;
}

/* A hook has no argument to spare for its number, so each has an entry point of its own, named by four digits in
 * base 4. */
#define EACH_4(X, a, b, c) X(a, b, c, 0) X(a, b, c, 1) X(a, b, c, 2) X(a, b, c, 3)
#define EACH_16(X, a, b) EACH_4(X, a, b, 0) EACH_4(X, a, b, 1) EACH_4(X, a, b, 2) EACH_4(X, a, b, 3)
#define EACH_64(X, a) EACH_16(X, a, 0) EACH_16(X, a, 1) EACH_16(X, a, 2) EACH_16(X, a, 3)
#define EACH_HOOK(X) EACH_64(X, 0) EACH_64(X, 1) EACH_64(X, 2) EACH_64(X, 3)
#define NUMBER(a, b, c, d) (64 * (a) + 16 * (b) + 4 * (c) + (d))

#define DEFINE_ENTRY(a, b, c, d)                                                                                       \
    static void *entry_##a##b##c##d(void *first, void *second, void *third, void *fourth, void *fifth, void *sixth)    \
    {                                                                                                                  \
        void *const all[MAX_ARGUMENTS] = {first, second, third, fourth, fifth, sixth};                                 \
        return handle(NUMBER(a, b, c, d), all, &CPU_CALLER_FRAME());                                                   \
    }
EACH_HOOK(DEFINE_ENTRY)

/* A table of addresses would have to be relocated in every process. */
static any_function *entry_point(size_t index)
{
#define CHOOSE_ENTRY(a, b, c, d)                                                                                       \
    case NUMBER(a, b, c, d):                                                                                           \
        return entry_##a##b##c##d;
    switch (index) {
        EACH_HOOK(CHOOSE_ENTRY)
    default:
        return NULL;
    }
}

static bool add_family(const struct os_object *library, const struct family *family)
{
    for (const struct signature *signature = family->signatures; signature->name[0]; signature++) {
        char name[2 * sizeof signature->name];
        memcpy(mempcpy(name, family->prefix, strlen(family->prefix)), signature->name, sizeof signature->name);
        struct os_redirection redirection;
        if (!os_redirection_find(library, name, &redirection))
            continue;
        if ((!hooks && !(hooks = os_map(sizeof *hooks))) || hooks->count == MAX_HOOKS)
            return false;
        redirection.replacement = (uintptr_t)entry_point(hooks->count);
        hooks->kinds[hooks->count].signature = signature;
        hooks->kinds[hooks->count].takes_heap = family->takes_heap;
        hooks->redirections[hooks->count++] = redirection;
    }
    return true;
}

/* Hooks the families from `first` up to `end`, which are those of one library. */
static void hook_library(const struct os_object *library, const struct family *first, const struct family *end)
{
    size_t known = hooks ? hooks->count : 0;
    bool is_whole = true;
    for (const struct family *family = first; family < end; family++)
        is_whole &= add_family(library, family);
    if (hooks && hooks->count > known)
        is_whole &= os_redirect(library, next_library(), hooks->redirections + known, hooks->count - known);
    if (!is_whole || !next_add_allocator(library))
        image_note_condition(CONDITION_NOT_HOOKED);
}

static bool find_library(const char *marker, struct os_object *library)
{
    /* Calls inside the executable do not go through the loader's tables, and a sanitizer is best left alone. */
    return os_find_object(marker ? os_first_definition(marker) : next_library()->start, library) &&
           !os_object_is_executable(library) && !os_object_defines(library, "__sanitizer_print_stack_trace");
}

static bool has_same_marker(const struct family *a, const struct family *b)
{
    return a->marker && b->marker ? strcmp(a->marker, b->marker) == 0 : a->marker == b->marker;
}

void extensions_hook_slow(void)
{
    if (os_in_critical_section() || atomic_exchange(&extensions_are_hooked, true) || !next_follows_us())
        return;
    os_critical_enter();
    for (const struct family *first = signature_families, *end; first->prefix; first = end) {
        for (end = first; end->prefix && has_same_marker(first, end);)
            end++;
        struct os_object library;
        if (find_library(first->marker, &library))
            hook_library(&library, first, end);
    }
    os_critical_leave();
}

bool extensions_allocate_at(uintptr_t function)
{
    for (size_t i = 0; hooks && i < hooks->count; i++)
        if (hooks->redirections[i].replacement == function)
            return hooks->kinds[i].signature->effect < EFFECT_FREE;
    return false;
}

/* C++'s operators new and delete, by their mangled names.
 *
 * Where the next definition is known to be a thin layer over the allocator (the standard library's, or the
 * allocator's own), we go to the allocator ourselves. That counts each block once, at the size that was asked for.
 * Any other definition, and any allocation that fails, is passed on: the new-handler and bad_alloc stay the C++
 * library's business, and whatever it then takes from malloc is counted there. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#include "alloc/linux/clearing.h"
#include "alloc/linux/extensions.h"
#include "alloc/linux/interpose.h"
#include "alloc/linux/libc_symbols.h"
#include "alloc/linux/own_new.h"
#include "os/critical.h"
#include "os/loader.h"
#include "runtime/hooks/linux/library_init.h"

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* The C name, the mangled name, and the operator that the standard library builds it on. */
#define EACH_NEW(X)                                                                                                    \
    X(new_one, "_Znwm", new_one)                                                                                       \
    X(new_array, "_Znam", new_one)                                                                                     \
    X(new_one_nothrow, "_Znwm" NOTHROW, new_one)                                                                       \
    X(new_array_nothrow, "_Znam" NOTHROW, new_array)
#define EACH_ALIGNED_NEW(X)                                                                                            \
    X(new_aligned, "_Znwm" ALIGNED, new_aligned)                                                                       \
    X(new_aligned_array, "_Znam" ALIGNED, new_aligned)                                                                 \
    X(new_aligned_nothrow, "_Znwm" ALIGNED NOTHROW, new_aligned)                                                       \
    X(new_aligned_array_nothrow, "_Znam" ALIGNED NOTHROW, new_aligned_array)
#define EACH_DELETE(X)                                                                                                 \
    X(delete_one, "_ZdlPv", delete_one)                                                                                \
    X(delete_array, "_ZdaPv", delete_one)                                                                              \
    X(delete_one_sized, "_ZdlPvm", delete_one)                                                                         \
    X(delete_array_sized, "_ZdaPvm", delete_array)                                                                     \
    X(delete_one_nothrow, "_ZdlPv" NOTHROW, delete_one)                                                                \
    X(delete_array_nothrow, "_ZdaPv" NOTHROW, delete_array)                                                            \
    X(delete_aligned, "_ZdlPv" ALIGNED, delete_aligned)                                                                \
    X(delete_aligned_array, "_ZdaPv" ALIGNED, delete_aligned)                                                          \
    X(delete_aligned_nothrow, "_ZdlPv" ALIGNED NOTHROW, delete_aligned)                                                \
    X(delete_aligned_array_nothrow, "_ZdaPv" ALIGNED NOTHROW, delete_aligned_array)
#define EACH_SIZED_ALIGNED_DELETE(X)                                                                                   \
    X(delete_aligned_sized, "_ZdlPvm" ALIGNED, delete_aligned)                                                         \
    X(delete_aligned_array_sized, "_ZdaPvm" ALIGNED, delete_aligned_array)
#define EACH_OPERATOR(X)                                                                                               \
    EACH_NEW(X)                                                                                                        \
    EACH_ALIGNED_NEW(X)                                                                                                \
    EACH_DELETE(X)                                                                                                     \
    EACH_SIZED_ALIGNED_DELETE(X)

/* All arguments are words in registers, so one signature serves each family and spare ones do no harm. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

#define NUMBER(name, symbol, base) OPERATOR_##name,
enum operator_id { EACH_OPERATOR(NUMBER) OPERATOR_COUNT };

#define DECLARE_NEW(name, symbol, base) OS_EXPORT new_function name __asm__(symbol);
#define DECLARE_DELETE(name, symbol, base) OS_EXPORT delete_function name __asm__(symbol);
EACH_NEW(DECLARE_NEW)
EACH_ALIGNED_NEW(DECLARE_NEW)
EACH_DELETE(DECLARE_DELETE)
EACH_SIZED_ALIGNED_DELETE(DECLARE_DELETE)

#define DESCRIBE(name, symbol, base) {symbol, OPERATOR_##base},
static const struct {
    const char *symbol;
    enum operator_id base;
} operators[] = {EACH_OPERATOR(DESCRIBE)};

static void *next[OPERATOR_COUNT];
static _Atomic bool is_direct[OPERATOR_COUNT];
static _Atomic bool is_found;

static bool is_in_standard_library(const void *function, const struct os_object *library)
{
    return !function || ((uintptr_t)function >= library->start && (uintptr_t)function < library->end);
}

static void examine_replacement(enum operator_id id)
{
    const char *symbol = operators[id].symbol;
    if (!os_symbol_binds_to_us(symbol))
        own_new_examine(os_first_definition(symbol));
    else if (next[id] && !is_direct[id])
        own_new_examine((uintptr_t)next[id]);
}

static void find_next(void)
{
    if (LOAD_ACQUIRE(is_found) || !next_ensure_found())
        return;
    extensions_hook();
    os_critical_enter();
    struct os_object standard = {0};
    void *known_symbol = os_next_symbol("_ZSt15get_new_handlerv");
    bool has_any = known_symbol || next_contains((const void *)next_allocator.malloc) || os_next_symbol("_Znwm");
    if (known_symbol)
        os_find_object((uintptr_t)known_symbol, &standard);
    for (enum operator_id id = 0; id < OPERATOR_COUNT; id++) {
        enum operator_id base = operators[id].base;
        next[id] = has_any ? os_next_symbol(operators[id].symbol) : NULL;
        /* A program that replaces one operator has thereby replaced those that are built on it. */
        bool is_on_malloc = base == id || (is_direct[base] && os_symbol_binds_to_us(operators[base].symbol));
        is_direct[id] = next_follows_us() &&
                        (next_contains(next[id]) || (is_in_standard_library(next[id], &standard) && is_on_malloc));
    }
    for (enum operator_id id = 0; id < OPERATOR_delete_one && next_follows_us(); id++)
        examine_replacement(id);
    os_critical_leave();
    STORE_RELEASE(is_found, true);
}

void library_init_read_unpatched_code(void)
{
    find_next();
}

__attribute__((constructor)) static void on_load(void)
{
    find_next();
    os_critical_enter();
    if (next_ensure_found())
        libc_symbols_redirect();
    os_critical_leave();
}

/* A C program may have no C++ library, or one that a plugin loaded, which RTLD_NEXT does not search. */
static new_function *find_in_standard_library(enum operator_id id)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1"};
    void *library = NULL;
    os_critical_enter();
    for (size_t i = 0; i < COUNT_OF(libraries) && !library; i++)
        library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        library = dlopen(libraries[0], RTLD_LAZY);
    void *function = library ? dlsym(library, operators[id].symbol) : NULL;
    dlerror();
    os_critical_leave();
    return (new_function *)function;
}

static void *take_block(size_t size, size_t alignment)
{
    void *block = NULL;
    if (!alignment)
        return next_allocator.malloc(size ? size : 1);
    alignment = alignment < sizeof block ? sizeof block : alignment;
    return next_allocator.posix_memalign(&block, alignment, size ? size : 1) == 0 ? block : NULL;
}

/* `base` is what the standard library would call, as the program sees it. */
static OS_NOINLINE void *pass_new_on(enum operator_id id, new_function *base, size_t size, uintptr_t second,
                                     uintptr_t third)
{
    if (next[id])
        return ((new_function *)next[id])(size, second, third);
    bool is_aligned = id >= OPERATOR_new_aligned;
    if (!is_direct[id] && operators[id].base != id)
        return base(size, second, third);
    void *block = is_direct[id] ? NULL : is_aligned ? memalign(second, size ? size : 1) : malloc(size ? size : 1);
    if (block)
        return block;
    new_function *standard = find_in_standard_library(id);
    if (!standard)
        abort(); /* as an uncaught bad_alloc would, and with no C++ library nothing could catch it */
    return standard(size, second, third);
}

static OS_NOINLINE void *new_slow(enum operator_id id, new_function *base, size_t size, uintptr_t second,
                                  uintptr_t third)
{
    find_next();
    if (is_direct[id]) {
        bool was_running = interpose_enter();
        void *block = take_block(size, id >= OPERATOR_new_aligned ? second : 0);
        interpose_leave(was_running);
        clear_new_block(block, size);
        if (sampling_consider((struct allocation){block, size, NULL, false, NULL}, CPU_CALLER_FRAME()))
            return block;
    }
    return pass_new_on(id, base, size, second, third);
}

#define DEFINE_NEW(name, symbol, base)                                                                                 \
    void *name(size_t size, uintptr_t second, uintptr_t third)                                                         \
    {                                                                                                                  \
        if (UNLIKELY(!LOAD_RELAXED(is_direct[OPERATOR_##name]) || !sampling_skips(size)))                              \
            return new_slow(OPERATOR_##name, base, size, second, third);                                               \
        void *block = take_block(size, OPERATOR_##name >= OPERATOR_new_aligned ? second : 0);                          \
        return LIKELY(block) ? block : pass_new_on(OPERATOR_##name, base, size, second, third);                        \
    }
EACH_NEW(DEFINE_NEW)
EACH_ALIGNED_NEW(DEFINE_NEW)

static OS_NOINLINE void delete_slow(enum operator_id id, delete_function *base, void *block, uintptr_t second,
                                    uintptr_t third)
{
    find_next();
    if (is_direct[id] || (!next[id] && operators[id].base == id))
        free(block);
    else if (next[id])
        ((delete_function *)next[id])(block, second, third);
    else
        base(block, id >= OPERATOR_delete_aligned_sized ? third : second, 0);
}

#define DEFINE_DELETE(name, symbol, base)                                                                              \
    void name(void *block, uintptr_t second, uintptr_t third)                                                          \
    {                                                                                                                  \
        if (LIKELY(LOAD_RELAXED(is_direct[OPERATOR_##name]) && !live_may_hold(block)))                                 \
            next_allocator.free(block);                                                                                \
        else                                                                                                           \
            delete_slow(OPERATOR_##name, base, block, second, third);                                                  \
    }
EACH_DELETE(DEFINE_DELETE)
EACH_SIZED_ALIGNED_DELETE(DEFINE_DELETE)

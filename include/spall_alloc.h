/* spall-alloc: sampled allocations and traced calls on one timeline. C99 and C++11, with gcc or clang.
 * Build with the flags from `pkg-config --cflags --libs spall-alloc`.
 *
 * Every function may be called from any thread, needs no set-up call, preserves errno, and allocates nothing from
 * the program's heap except a block that it returns. Do not call them from signal handlers.
 *
 * Define SPALL_ALLOC_DISABLE to turn all of this into plain malloc and no-ops that need no library. */
#ifndef SPALL_ALLOC_H
#define SPALL_ALLOC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Return addresses, innermost first. The library's own frames are left out. */
typedef struct {
    void *const *data;
    size_t size;
} spall_backtrace_t;

typedef struct {
    const char *type; /* never NULL; "unknown" if untagged */
    spall_backtrace_t backtrace;
    size_t size;
    void *task;         /* the last value given to spall_set_task on that thread */
    uint64_t timestamp; /* nanoseconds of CLOCK_MONOTONIC, or on Windows of QueryPerformanceCounter */
    uint32_t thread_id;
    double weight;             /* how many allocations this sample stands for */
    bool backtrace_is_partial; /* cut short at 1,024 frames, or at code that has no unwind tables */
} spall_alloc_t;

typedef struct {
    const spall_alloc_t *allocs;
    size_t num_allocs;
    size_t num_dropped; /* samples that were taken but not stored, usually because the profile was full */
} spall_alloc_results_t;

/* One frame of a resolved backtrace. The strings stay valid until the process ends. */
typedef struct {
    const char *function; /* demangled; "module+0x1234" when unknown */
    const char *file;     /* "" when unknown */
    uint32_t line;        /* 0 when unknown */
    bool is_inlined;      /* true if it was inlined into the next frame */
} spall_frame_t;

/* A pool, an arena or a collector's heap. Initialise it with SPALL_POOL("name"); the string must outlive the pool.
 * A pool may be moved but not copied. Call spall_pool_release before discarding it. Pools with the same name are
 * reported together. */
typedef struct {
    const char *name;
    void *samples; /* private to the library */
} spall_pool_t;

/* The heap allocations of one thread, between spall_counter_begin and spall_counter_end. Both figures are SIZE_MAX
 * until the end, and stay so if allocations cannot be seen. */
typedef struct {
    size_t count, bytes;
    size_t count_before, bytes_before; /* these three are private to the library */
    const void *thread;
} spall_counter_t;

/* Private to SPALL_ASSERT_NO_ALLOC. */
typedef struct {
    spall_counter_t counter;
    const char *place;
} spall_no_alloc_t;

/* clang-format off */
#define SPALL_POOL(name) {(name), NULL}
/* clang-format on */

#define SPALL_DEFAULT_PROFILE_LIMIT ((size_t)256 << 20)

#define SPALL_JOIN_(a, b) a##b
#define SPALL_JOIN(a, b) SPALL_JOIN_(a, b)
#define SPALL_TEXT_(text) #text
#define SPALL_TEXT(text) SPALL_TEXT_(text)
#ifdef __cplusplus
#define SPALL_POINTER_TO(T, block) static_cast<__typeof__(T) *>(block)
#else
#define SPALL_POINTER_TO(T, block) ((__typeof__(T) *)(block))
#endif

#ifndef SPALL_ALLOC_DISABLE

#pragma GCC visibility push(default)

/* Starts sampling into the in-memory profile, or changes its rate. Earlier samples are kept. Each allocation is
 * sampled with probability `sample_rate`. Returns false, and changes nothing, if the rate is not within 0..1. */
bool spall_start_alloc_profile(double sample_rate);
/* The same, with one sample per `mean_bytes` bytes on average. Returns false if `mean_bytes` is 0. */
bool spall_start_alloc_profile_bytes(size_t mean_bytes);
/* Stops sampling. The samples taken so far are kept. */
void spall_stop_alloc_profile(void);

/* Returns all threads' samples since the last spall_free_alloc_profile, in time order. Sampling may still be running.
 * The results are valid until any thread fetches or frees the profile. */
spall_alloc_results_t spall_fetch_alloc_profile(void);
/* Discards the samples. If sampling is running, it continues. */
void spall_free_alloc_profile(void);

/* Sets how much memory the samples may take. Each thread takes it in steps of 64 KiB. Samples that do not fit are
 * counted in num_dropped. A fetch takes a further sizeof(spall_alloc_t) per sample. */
void spall_set_alloc_profile_limit(size_t bytes);

/* Resolves the backtrace of a fetched sample, including inlined frames. Stores up to `capacity` frames, innermost
 * first, and returns the total number, which may be larger. The first call after a fetch runs the spall-alloc command,
 * once for the whole profile. If the command is not installed, every name is "module+0x1234". */
size_t spall_resolve_backtrace(const spall_alloc_t *alloc, spall_frame_t *frames, size_t capacity);

/* Returns a fetched sample's tag, or else the type that is inferred from the debug information, or else "unknown". The
 * string is valid at least as long as the sample. Like spall_resolve_backtrace, the first call runs the command. */
const char *spall_resolve_type(const spall_alloc_t *alloc);

/* False if the program's allocations do not reach the library: under a sanitizer or valgrind, or with a malloc or an
 * operator new that takes precedence. A test that counts allocations should then be skipped. */
bool spall_sees_allocations(void);

/* Count every allocation that the calling thread makes from the heap, and the bytes that it asks for. A realloc counts
 * as one allocation of the new size. Counters may nest or overlap. End a counter on the thread that began it. */
void spall_counter_begin(spall_counter_t *counter);
void spall_counter_end(spall_counter_t *counter);

/* malloc(count * size), tagged with a type. If the multiplication overflows, returns NULL and sets errno to ENOMEM.
 * Release the block with free. */
#ifndef _WIN32
void *spall_malloc_typed(size_t count, size_t size, const char *type) __attribute__((malloc, alloc_size(1, 2)));
#else
/* A process may have several C libraries, and the block must come from the caller's. */
void *spall_malloc_typed_with(void *(*allocate)(size_t), size_t count, size_t size, const char *type)
    __attribute__((malloc, alloc_size(2, 3)));
#define spall_malloc_typed(count, size, type) spall_malloc_typed_with(malloc, count, size, type)
#endif

/* Report the blocks of a custom allocator, which are then sampled like malloc's. `type` is copied, and may be NULL. */
void spall_record_alloc(void *block, size_t size, const char *type);
void spall_record_free(void *block);

/* The same for a named pool. spall_pool_release records a free of all its blocks; the pool may then be used again. */
void spall_pool_alloc(spall_pool_t *pool, void *block, size_t size, const char *type);
void spall_pool_free(spall_pool_t *pool, void *block);
void spall_pool_release(spall_pool_t *pool);

/* Copies the recording so far to NAME.capture and NAME.spall, as `spall-alloc ctl snapshot` does, and waits for the
 * copy. Other threads keep running. Returns false if nothing is being recorded or if the copy fails. A failure is
 * reported on standard error. */
bool spall_snapshot(const char *name);

/* Attaches `task` to the calling thread's later samples. It can be any value that identifies the current job. */
void spall_set_task(void *task);

/* Set the names that the timeline shows for the calling thread and the process. The strings are copied. */
void spall_name_thread(const char *name);
void spall_name_process(const char *name);

/* The functions that SPALL_SCOPE calls. */
const char *spall_scope_begin(const char *name);
void spall_scope_end(const char *const *name);

/* The functions that SPALL_ASSERT_NO_ALLOC calls. */
spall_no_alloc_t *spall_no_alloc_begin(spall_no_alloc_t *assertion, const char *place);
void spall_no_alloc_end(spall_no_alloc_t *const *begun);

#pragma GCC visibility pop

/* If the calling thread allocates between here and the end of the enclosing block, prints the backtrace and aborts. It
 * also aborts if allocations cannot be seen. */
#define SPALL_ASSERT_NO_ALLOC() SPALL_NO_ALLOC_(SPALL_JOIN(spall_no_alloc_, __COUNTER__))
/* It has no comma outside parentheses, so that it can be part of another macro's argument. */
#define SPALL_NO_ALLOC_(name)                                                                                          \
    spall_no_alloc_t name;                                                                                             \
    spall_no_alloc_t *const SPALL_JOIN(name, _begun) __attribute__((cleanup(spall_no_alloc_end), unused)) =            \
        spall_no_alloc_begin(&(name), __FILE__ ":" SPALL_TEXT(__LINE__))

/* Adds a timeline span from here to the end of the enclosing block. `name` must stay valid until then. */
#define SPALL_SCOPE(name)                                                                                              \
    const char *const SPALL_JOIN(spall_scope_, __COUNTER__) __attribute__((cleanup(spall_scope_end), unused)) =        \
        spall_scope_begin(name)

/* Allocate memory tagged with the type T. Like malloc, these leave it uninitialised and run no constructor. */
#define SPALL_NEW(T) SPALL_POINTER_TO(T, spall_malloc_typed(1, sizeof(T), #T))
#define SPALL_NEW_ARRAY(T, n) SPALL_POINTER_TO(T, spall_malloc_typed((n), sizeof(T), #T))

#else /* SPALL_ALLOC_DISABLE */

#define SPALL_STUB static inline __attribute__((unused, always_inline, no_instrument_function))

SPALL_STUB bool spall_start_alloc_profile(double sample_rate)
{
    return sample_rate >= 0 && sample_rate <= 1;
}

SPALL_STUB bool spall_start_alloc_profile_bytes(size_t mean_bytes)
{
    return mean_bytes > 0;
}

SPALL_STUB void spall_stop_alloc_profile(void)
{
}

SPALL_STUB spall_alloc_results_t spall_fetch_alloc_profile(void)
{
    spall_alloc_results_t none = {NULL, 0, 0};
    return none;
}

SPALL_STUB void spall_free_alloc_profile(void)
{
}

SPALL_STUB void spall_set_alloc_profile_limit(size_t bytes)
{
    (void)bytes;
}

SPALL_STUB size_t spall_resolve_backtrace(const spall_alloc_t *alloc, const spall_frame_t *frames, size_t capacity)
{
    (void)alloc, (void)frames, (void)capacity;
    return 0;
}

SPALL_STUB const char *spall_resolve_type(const spall_alloc_t *alloc)
{
    return alloc && alloc->type ? alloc->type : "unknown";
}

SPALL_STUB bool spall_sees_allocations(void)
{
    return false;
}

SPALL_STUB void spall_counter_begin(spall_counter_t *counter)
{
    counter->count = counter->bytes = 0;
}

SPALL_STUB void spall_counter_end(const spall_counter_t *counter)
{
    (void)counter;
}

SPALL_STUB void *spall_malloc_typed(size_t count, size_t size, const char *type)
{
    size_t bytes;
    (void)type;
    /* On overflow, calloc fails and sets errno. */
    return __builtin_mul_overflow(count, size, &bytes) ? calloc(count, size) : malloc(bytes);
}

SPALL_STUB void spall_record_alloc(void *block, size_t size, const char *type)
{
    (void)block, (void)size, (void)type;
}

SPALL_STUB void spall_record_free(void *block)
{
    (void)block;
}

SPALL_STUB void spall_pool_alloc(spall_pool_t *pool, void *block, size_t size, const char *type)
{
    (void)pool, (void)block, (void)size, (void)type;
}

SPALL_STUB void spall_pool_free(spall_pool_t *pool, void *block)
{
    (void)pool, (void)block;
}

SPALL_STUB void spall_pool_release(spall_pool_t *pool)
{
    (void)pool;
}

SPALL_STUB bool spall_snapshot(const char *name)
{
    (void)name;
    return false;
}

SPALL_STUB void spall_set_task(void *task)
{
    (void)task;
}

SPALL_STUB void spall_name_thread(const char *name)
{
    (void)name;
}

SPALL_STUB void spall_name_process(const char *name)
{
    (void)name;
}

#define SPALL_SCOPE(name) const char *const SPALL_JOIN(spall_scope_, __COUNTER__) __attribute__((unused)) = (name)
#define SPALL_ASSERT_NO_ALLOC() const int SPALL_JOIN(spall_no_alloc_, __COUNTER__) __attribute__((unused)) = 0
#define SPALL_NEW(T) SPALL_POINTER_TO(T, malloc(sizeof(T)))
#define SPALL_NEW_ARRAY(T, n) SPALL_POINTER_TO(T, spall_malloc_typed((n), sizeof(T), NULL))

#endif /* SPALL_ALLOC_DISABLE */

#ifdef __cplusplus
}
#endif

#endif

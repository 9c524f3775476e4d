#include "alloc/assertion_failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "alloc/sampling.h"
#include "os/clock.h"
#include "os/critical.h"
#include "os/file.h"
#include "os/memory.h"
#include "runtime/trace/guard.h"

enum { MAX_SHOWN_FRAMES = 128 };

/* Too large for a fiber's stack. */
struct listing {
    void *addresses[MAX_SHOWN_FRAMES];
    spall_frame_t frames[MAX_SHOWN_FRAMES];
};

/* Unlike our other messages this goes to whatever descriptor 2 is now, as assert's does: death tests redirect it. */
static void print(const char *text)
{
    os_write(os_standard_error(), text, strlen(text));
}

static void print_frame(size_t index, const spall_frame_t *frame)
{
    char number[32];
    snprintf(number, sizeof number, "    #%zu ", index);
    print(number);
    print(frame->function);
    if (frame->line) {
        snprintf(number, sizeof number, ":%u", frame->line);
        print("  ");
        print(frame->file);
        print(number);
    }
    print("\n");
}

static void print_backtrace(const struct cpu_frame *from)
{
    struct listing *listing = os_map(sizeof *listing);
    struct thread *thread = listing ? guard_enter(*from) : NULL;
    if (!thread)
        return;
    struct sample_record sample = {0};
    sampling_describe(thread, &sample, from);
    size_t depth = sample.frame_count < MAX_SHOWN_FRAMES ? sample.frame_count : MAX_SHOWN_FRAMES;
    for (size_t i = 0; i < depth; i++)
        listing->addresses[i] = (void *)(uintptr_t)sample.frames[i];
    guard_leave(thread);
    spall_alloc_t alloc = {.backtrace = {listing->addresses, depth}, .timestamp = os_monotonic_ns()};
    size_t count = spall_resolve_backtrace(&alloc, listing->frames, MAX_SHOWN_FRAMES);
    os_critical_enter();
    for (size_t i = 0; i < count && i < MAX_SHOWN_FRAMES; i++) {
        print_frame(i, &listing->frames[i]);
        if (strcmp(listing->frames[i].function, "main") == 0)
            break;
    }
    os_critical_leave();
    os_unmap(listing, sizeof *listing);
}

void assertion_fail(const char *place, const struct cpu_frame *from, const char *format, ...)
{
    char reason[256];
    va_list arguments;
    os_critical_enter();
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const char *const parts[] = {"spall-alloc: ", place, ": SPALL_ASSERT_NO_ALLOC failed: ", reason, "\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        print(parts[i]);
    os_critical_leave();
    if (from)
        print_backtrace(from);
    abort();
}

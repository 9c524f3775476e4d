/* Writes a .spall of its own, as other tracers do. usage: other_tracer manual|old|native CLOCK THREAD_IDS */
#include "scenario.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <time.h>
#include <x86intrin.h>

static FILE *trace;

#define PUT(type, value) fwrite(&(type){value}, sizeof(type), 1, trace)
#define IS(index, word) (strcmp(arguments[index], word) == 0)

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(IS(2, "raw") ? CLOCK_MONOTONIC_RAW : IS(2, "wall") ? CLOCK_REALTIME : CLOCK_MONOTONIC, &time);
    time.tv_sec += IS(2, "own") ? 1000000 : 0;
    return IS(2, "counter") ? __rdtsc() : (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Each event is a buffer of its own. A native begin is of `function`, and any other of `name`. */
static void put_event(uint32_t id, const char *name, void (*function)(size_t))
{
    usleep(300);
    uint64_t time = now();
    uint8_t length = name ? (uint8_t)strlen(name) : 0;
    if (IS(1, "native")) {
        PUT(uint32_t, name ? 11 : 2), PUT(uint32_t, id), PUT(uint64_t, time), PUT(uint32_t, 2);
        PUT(uint8_t, name ? 3 << 2 : 1 << 6), PUT(uint8_t, 0);
        if (name)
            PUT(uint64_t, (uintptr_t)function), PUT(uint8_t, 0);
    } else if (IS(1, "old")) {
        PUT(uint8_t, name ? 3 : 4);
        if (name)
            PUT(uint8_t, 0);
        PUT(uint32_t, 0), PUT(uint32_t, id), PUT(double, (double)time / 1000);
    } else {
        PUT(uint32_t, name ? 11U + length : 9), PUT(uint32_t, id), PUT(uint32_t, 0), PUT(uint64_t, 0);
        PUT(uint8_t, name ? 3 : 4), PUT(uint64_t, time);
    }
    if (name && !IS(1, "native"))
        PUT(uint8_t, length), PUT(uint8_t, 0), fputs(name, trace);
    usleep(300);
}

CALLED void parse(size_t size)
{
    MARK(size);
}

CALLED void render(size_t size)
{
    MARK(size + 1);
}

static void *work(void *size)
{
    uint32_t id = IS(3, "kernel")    ? (uint32_t)gettid()
                  : IS(3, "pthread") ? (uint32_t)pthread_self()
                                     : size != (void *)500;
    put_event(id, "parse", parse);
    parse((size_t)size);
    put_event(id, "render", render);
    render((size_t)size);
    put_event(id, NULL, NULL);
    put_event(id, NULL, NULL);
    MARK((size_t)size + 2);
    return NULL;
}

int main(int count, char **words)
{
    CHECK(count == 4);
    arguments = words;
    trace = fopen("theirs.spall", "w");
    /* For the counter the unit is wrong, as it is where a tracer's calibration fails. */
    PUT(uint64_t, IS(1, "native") ? 0xABADF00D : 0x0BADF00D), PUT(uint64_t, IS(1, "old") ? 1 : 3), PUT(double, 1);
    PUT(uint64_t, IS(1, "native") ? getauxval(AT_PHDR) - 64 : 0);
    if (IS(1, "native"))
        PUT(uint16_t, (uint16_t)strlen(words[0])), fputs(words[0], trace);
    pthread_t thread;
    work((void *)500);
    pthread_create(&thread, NULL, work, (void *)600);
    pthread_join(thread, NULL);
    return fclose(trace);
}

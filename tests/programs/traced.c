/* An ordinary program, for --trace. */
#include "scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#ifdef __clang__
#define PLAIN __attribute__((noinline))
#else
#define PLAIN __attribute__((noipa))
#endif

static inline int always_copied(int x)
{
    return x * 3 + (int)random();
}

int sometimes_copied(int x)
{
    return x + (int)random();
}
int (*volatile copied_pointer)(int) = sometimes_copied;

PLAIN void leaf(int size)
{
    MARK(size);
}

PLAIN void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    leaf(8002);
}

PLAIN void draw(int number)
{
    leaf(8001);
    if (number == 7)
        pause_briefly();
    KEEP(number);
}

/* It ends with a tail call. */
PLAIN void frame(int number)
{
    static volatile int first;
    draw(first + number);
}

PLAIN void frames(void)
{
    for (int i = 0; i < 10; i++)
        frame(i);
    printf("%d\n", always_copied(1) % 2 + sometimes_copied(2) % 2 + copied_pointer(3) % 2);
}

/* gcc moves all but the test into split.part.0. */
void split(int count)
{
    if (__builtin_expect(count == 0, 1))
        return;
    for (int i = 0; i < count; i++)
        printf("%d %d %d\n", (int)random() % 2, (int)random() % 3, (int)random() % 5), fflush(stdout), leaf(8003),
            leaf(8004), leaf(8005);
}
void (*volatile split_pointer)(int) = split;

PLAIN void splits(void)
{
    for (int i = 0; i < 2; i++) {
        split_pointer(i);
        split((int)strtol("1", NULL, 10) * i);
        split((int)strtol("1", NULL, 10) * i);
    }
    KEEP(0);
}

PLAIN unsigned tiny(unsigned x)
{
    return x & 1 ? x * 2654435761U + 12345 : x / 7 + 1;
}

PLAIN void *call_tiny(void *result)
{
    unsigned x = 1;
    for (int i = 0; i < 300000; i++)
        x = tiny(x);
    *(unsigned *)result = x;
    return NULL;
}

PLAIN void hot_threads(void)
{
    pthread_t threads[4];
    unsigned results[4];
    unsigned char at_start = *(volatile unsigned char *)tiny;
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, call_tiny, &results[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL), printf("%u\n", results[i]);
    fprintf(fopen("first_bytes.txt", "w"), "%x %x", at_start, *(volatile unsigned char *)tiny);
}

PLAIN void children(void)
{
    pid_t child = fork();
    if (child == 0) {
        leaf(8006);
        execl(arguments[0], arguments[0], "splits", NULL);
    }
    CHECK(wait_for(child) == 0);
}

static void *wait_for_ever(void *unused)
{
    pause();
    return unused;
}

PLAIN void reload(void)
{
    pthread_create(&(pthread_t){0}, NULL, wait_for_ever, NULL);
    for (int round = 0; round < 5; round++) {
        for (char **path = arguments + 2; *path; path++) {
            void *library = dlopen(*path, RTLD_NOW);
            CHECK(library);
            ((void (*)(int))dlsym(library, "plugin_run"))(8007);
            dlclose(library);
        }
    }
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(frames)
    SCENARIO(splits)
    SCENARIO(hot_threads)
    SCENARIO(children)
    SCENARIO(reload)
    return 0;
}

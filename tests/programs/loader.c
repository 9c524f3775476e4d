/* The arguments after the scenario are libraries. */
#include "scenario.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

CALLED static void *load_and_run(const char *name, int flags, size_t size)
{
    void *library = dlopen(name, RTLD_NOW | flags);
    if (!library)
        puts(dlerror());
    CHECK(library);
    void (*run)(size_t) = (void (*)(size_t))dlsym(library, "plugin_run");
    for (int i = 0; i < 2; i++)
        run(size);
    return library;
}

CALLED static void load(void)
{
    CHECK(dlerror() == NULL);
    load_and_run(arguments[2], 0, 3001);
}

CALLED static void replace_with(int (*close_library)(void *))
{
    void *first = load_and_run(arguments[2], 0, 3001);
    void *address = dlsym(first, "plugin_run");
    close_library(first);
    void *second = load_and_run(arguments[3], 0, 3002);
    printf("same address: %d\n", address == dlsym(second, "plugin_run"));
}

CALLED static void replace(void)
{
    replace_with(dlclose);
}

CALLED static void replace_behind_our_back(void)
{
    replace_with((int (*)(void *))dlsym(dlopen("libc.so.6", RTLD_NOW), "dlclose"));
}

CALLED static void deep_bind(void)
{
    load_and_run(arguments[2], RTLD_DEEPBIND, 3001);
}

CALLED static int allocate_for_object(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    MARK(3003);
    usleep(100);
    return 0;
}

#define FOUR(x) x x x x
CALLED static void *allocate_in_new_places(void *unused)
{
    FOUR(FOUR(FOUR(MARK(3004); usleep(100);)))
    return unused;
}

CALLED static void iterate(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, allocate_in_new_places, NULL);
    for (int i = 0; i < 20; i++)
        dl_iterate_phdr(allocate_for_object, NULL);
    pthread_join(thread, NULL);
}

CALLED static void *load_each(void *unused)
{
    for (char **name = arguments + 2; *name; name++)
        load_and_run(*name, 0, 3001);
    return unused;
}

CALLED static void many_with_tls(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, load_each, NULL);
    pthread_join(thread, NULL);
    load_each(NULL);
}

CALLED static void load_us_late(void)
{
    void *library = dlopen(arguments[2], RTLD_NOW);
    CHECK(library);
    void *(*typed)(size_t, size_t, const char *) =
        (void *(*)(size_t, size_t, const char *))dlsym(library, "spall_malloc_typed");
    free(typed(1, 3005, "Late"));
    dlclose(library);
}

static volatile int is_iterating;

CALLED static int never_return(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    for (is_iterating = 1;;)
        pause();
}

CALLED static void *iterate_for_ever(void *unused)
{
    dl_iterate_phdr(never_return, NULL);
    return unused;
}

CALLED static void exit_during_iteration(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, iterate_for_ever, NULL);
    while (!is_iterating)
        usleep(100);
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(load)
    SCENARIO(replace)
    SCENARIO(replace_behind_our_back)
    SCENARIO(deep_bind)
    SCENARIO(iterate)
    SCENARIO(exit_during_iteration)
    SCENARIO(many_with_tls)
    SCENARIO(load_us_late)
    MARK(1234);
    puts("done");
    return 0;
}

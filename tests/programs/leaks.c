/* Loses some blocks and keeps others, in the scenario that the argument names. A block is known by its size. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SCENARIO(name)                                                                                                 \
    void scenario_##name(void);                                                                                        \
    __attribute__((noinline, visibility("default"))) void scenario_##name(void)
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

void *volatile kept[8];
static __thread void *volatile per_thread;
static sem_t ready;
static const char *plugin_path;

static __attribute__((noinline)) void **make(size_t size)
{
    void **block = calloc(1, size);
    USE(block);
    return block;
}

/* Keeps the pointer clear of the words that free overwrites. */
static __attribute__((noinline)) void **holding(size_t size, void *held)
{
    void **block = make(size);
    block[4] = held;
    USE(block);
    return block;
}

/* For frames that stay in use, whose gaps would otherwise keep old pointers. */
static __attribute__((noinline)) void wipe_stack(void)
{
    char frames[16 << 10];
    explicit_bzero(frames, sizeof frames);
}

static void run_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, NULL);
}

static void leave_running(void *(*function)(void *))
{
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, function, NULL);
    sem_wait(&ready);
}

static _Noreturn void idle(void)
{
    sem_post(&ready);
    for (;;)
        pause();
}

SCENARIO(nothing)
{
    free(make(100));
    puts("a stream's buffer is libc's");
}

SCENARIO(simple)
{
    make(101);
    kept[0] = make(102);
}

SCENARIO(chain)
{
    holding(101, holding(102, make(103)));
    kept[0] = holding(104, holding(105, make(106)));
}

SCENARIO(ring)
{
    void **last = make(101);
    last[0] = holding(102, holding(103, last));
    void **held = make(104);
    held[0] = holding(105, held);
    kept[0] = held;
}

SCENARIO(self)
{
    void **block = make(101);
    block[0] = block;
}

SCENARIO(interior)
{
    kept[0] = (char *)make(101) + 57;
    kept[1] = (char *)make(102) + 101;
    kept[2] = (char *)make(103) + 103;
}

SCENARIO(empty)
{
    kept[0] = malloc(0);
    make(101);
}

/* Of these sizes, glibc puts the first in a thread's cache or a fast bin, and the second in a bin. */
SCENARIO(freed_holder)
{
    void *holders[12];
    for (int i = 0; i < 12; i++)
        holders[i] = holding(i < 11 ? 48 : 2000, make(201));
    kept[0] = make(300);
    for (int i = 0; i < 12; i++)
        free(holders[i]);
}

SCENARIO(reused)
{
    void *first = holding(2000, make(101)), *second = holding(40, make(102));
    free(first);
    free(second);
    kept[0] = malloc(2000);
    kept[1] = malloc(25);
}

SCENARIO(dangling)
{
    kept[0] = holding(64, make(101));
    free(kept[0]);
}

/* The last word of each of these blocks is where glibc's next chunk starts, and the allocator points there. */
SCENARIO(before_free_chunk)
{
    make(1032);
    void *freed = make(3000);
    kept[0] = make(1500);
    make(4008);
    free(freed);
}

SCENARIO(last_word)
{
    kept[0] = make(104) + 12;
}

SCENARIO(reallocated)
{
    kept[0] = realloc(holding(64, make(101)), 5000);
    USE(realloc(holding(64, make(102)), 6000));
}

SCENARIO(aligned)
{
    void *block;
    USE(posix_memalign(&block, 256, 101));
    USE(aligned_alloc(4096, 8192));
    kept[0] = memalign(64, 102);
}

SCENARIO(large)
{
    holding(3 << 20, make(101));
    void **held = make(5 << 20);
    held[(5 << 20) / sizeof *held - 1] = make(102);
    kept[0] = held;
}

SCENARIO(strings)
{
    char *text;
    USE(strdup("ten bytes"));
    USE(asprintf(&text, "%0200d", 1));
    setenv("KEPT", "by libc", 1);
    putenv(strdup("ALSO=kept"));
    USE(fopen("/dev/null", "r"));
}

SCENARIO(thread_local)
{
    per_thread = make(101);
    make(102);
}

SCENARIO(key)
{
    pthread_key_t key;
    for (int i = 0; i < 40; i++)
        pthread_key_create(&key, NULL);
    pthread_setspecific(key, make(101));
}

static void *lose_and_end(void *argument)
{
    void *volatile on_stack = make(102);
    per_thread = make(103);
    return on_stack == argument ? argument : NULL;
}

SCENARIO(ended_thread)
{
    run_thread(lose_and_end, make(101));
}

static void *hold_on_stack(void *unused)
{
    (void)unused;
    void *volatile on_stack = holding(101, make(102));
    USE(&on_stack);
    per_thread = make(103);
    idle();
}

SCENARIO(thread_stack)
{
    leave_running(hold_on_stack);
    make(104);
}

static __attribute__((noinline)) void lose_deep_down(void)
{
    void *volatile frame[2048];
    frame[0] = malloc(101);
}

static void *return_and_idle(void *unused)
{
    (void)unused;
    lose_deep_down();
    free(make(102));
    idle();
}

SCENARIO(below_stack_pointer)
{
    leave_running(return_and_idle);
}

static void *hold_in_register(void *unused)
{
    (void)unused;
    void *block = make(101);
    wipe_stack();
    sem_post(&ready);
    for (;;)
        USE(block);
}

SCENARIO(register)
{
    leave_running(hold_in_register);
}

SCENARIO(exit_from_frame)
{
    void *volatile on_stack = make(101);
    USE(&on_stack);
    make(102);
    free(make(103));
    wipe_stack();
    exit(0);
}

static void free_kept(void)
{
    free(kept[0]);
}

SCENARIO(exit_handler)
{
    kept[0] = holding(64, make(101));
    atexit(free_kept);
}

static void *use_plugin(void)
{
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    ((void (*)(void *, void *))dlsym(plugin, "plugin_keep"))(make(101), make(102));
    return plugin;
}

SCENARIO(plugin)
{
    use_plugin();
}

SCENARIO(closed_plugin)
{
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    *(void **)dlsym(plugin, "plugin_global") = make(101);
    dlclose(plugin);
}

/* LeakSanitizer is no witness for the rest. */

static void **map_page(int sharing)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

SCENARIO(mappings)
{
    void **private = map_page(MAP_PRIVATE), **shared = map_page(MAP_SHARED), **sealed = map_page(MAP_PRIVATE);
    void **unmapped = map_page(MAP_PRIVATE), **published = map_page(MAP_SHARED);
    private[0] = make(101);
    shared[0] = make(102);
    sealed[0] = make(103);
    unmapped[0] = make(104);
    published[0] = make(105);
    kept[0] = private;
    mprotect(sealed, 4096, PROT_NONE);
    mprotect(published, 4096, PROT_READ);
    munmap(unmapped, 4096);
}

SCENARIO(tagged)
{
    kept[0] = (void *)((uintptr_t)make(101) | UINT64_C(0xfffc) << 48);
    kept[1] = (void *)((uintptr_t)make(102) | 1);
}

SCENARIO(usable_size)
{
    void **block = make(41);
    block[malloc_usable_size(block) / sizeof *block - 1] = make(101);
    kept[0] = block;
}

SCENARIO(epoll)
{
    int ends[2];
    USE(pipe(ends));
    epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN, {make(101)}});
}

static ucontext_t outer, inner;

static void exit_at_once(void)
{
    exit(0);
}

static __attribute__((noinline)) void switch_to_fiber(void)
{
    void *volatile below_fiber = make(101);
    wipe_stack();
    swapcontext(&outer, &inner);
    USE(below_fiber);
}

SCENARIO(fiber_in_frame)
{
    char stack[128 << 10];
    memset(stack, 0, sizeof stack);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&inner, exit_at_once, 0);
    switch_to_fiber();
    USE(stack);
}

static void *outlive_main(void *main_thread)
{
    void *volatile on_stack = make(101);
    USE(&on_stack);
    pthread_join((pthread_t)main_thread, NULL);
    make(102);
    free(make(103));
    wipe_stack();
    _exit(0);
}

SCENARIO(main_ends_first)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
    pthread_exit(NULL);
}

SCENARIO(close)
{
    kept[0] = make(100);
    ((bool (*)(char *))dlsym(RTLD_DEFAULT, "spall_auto_init"))("out.spall");
    make(101);
    ((void **)kept[0])[0] = make(102);
    wipe_stack();
    ((void (*)(void))dlsym(RTLD_DEFAULT, "spall_auto_quit"))();
}

SCENARIO(children)
{
    kept[0] = make(101);
    make(102);
    free(make(110));
    if (fork() == 0) {
        ((void **)kept[0])[0] = make(103);
        make(104);
        return;
    }
    wait(NULL);
}

SCENARIO(daemon)
{
    kept[0] = make(101);
    kept[1] = make(102);
    int ends[2];
    char byte;
    USE(pipe(ends));
    if (fork() != 0)
        return;
    close(ends[1]);
    USE(read(ends[0], &byte, 1));
    kept[0] = NULL;
    make(103);
}

int main(int count, char **arguments)
{
    char name[64];
    snprintf(name, sizeof name, "scenario_%s", arguments[1]);
    plugin_path = arguments[count - 1];
    ((void (*)(void))dlsym(RTLD_DEFAULT, name))();
#ifdef FOR_WITNESS
    wipe_stack();
#endif
    return 0;
}

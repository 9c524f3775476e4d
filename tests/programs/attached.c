/* Programs to attach to. Each prints "ready", works until its input ends, and prints "ok" if nothing was amiss. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))
#define KEPT __attribute__((noinline, used))

static const char *plugin_path;

static void fail(const char *what)
{
    dprintf(STDOUT_FILENO, "failed: %s (errno %d)\n", what, errno);
    _exit(99);
}

/* No thread ever waits for the input, so each attach has to catch one that is running. */
static int has_input_ended(void)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, 0) > 0;
}

static KEPT void churn(unsigned *seed)
{
    unsigned char *blocks[64];
    for (int i = 0; i < 64; i++) {
        *seed = *seed * 1103515245 + 12345;
        size_t size = 16 + (*seed >> 16) % 5000;
        blocks[i] = i % 3 ? malloc(size) : realloc(calloc(1, 8), size);
        blocks[i][0] = blocks[i][15] = (unsigned char)i;
        __asm__ volatile("" : : "r"(blocks[i]) : "memory");
    }
    for (int i = 0; i < 64; i++) {
        REQUIRE(blocks[i][0] == i && blocks[i][15] == i);
        free(blocks[i]);
    }
}

static void *churn_to_end(void *argument)
{
    for (unsigned seed = (unsigned)(uintptr_t)argument; !has_input_ended();)
        for (int i = 0; i < 50; i++)
            churn(&seed);
    return NULL;
}

static void threads(void)
{
    pthread_t others[3];
    for (uintptr_t i = 0; i < 3; i++)
        pthread_create(&others[i], NULL, churn_to_end, (void *)(i + 1));
    churn_to_end(NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
}

static void leaderless_end(void)
{
    puts("ok");
}

static void leaderless(void)
{
    pthread_t other;
    atexit(leaderless_end);
    pthread_create(&other, NULL, churn_to_end, NULL);
    pthread_exit(NULL);
}

/* Long enough for a stop to fall between a failure and the reading of its message. */
static void dawdle(void)
{
    for (volatile int i = 0; i < 300; i++) {
    }
}

static void loader(void)
{
    while (!has_input_ended()) {
        void *plugin = dlopen(plugin_path, RTLD_LAZY);
        REQUIRE(plugin);
        free(((void *(*)(size_t))dlsym(plugin, "plugin_allocate"))(100));
        REQUIRE(!dlsym(plugin, "missing"));
        dawdle();
        const char *message = dlerror();
        dawdle();
        REQUIRE(message && strstr(message, "missing"));
        dlclose(plugin);
    }
}

static volatile sig_atomic_t ticks;

static void on_tick(int number)
{
    (void)number;
    for (volatile int i = 0; i < 5000; i++) {
    }
    ticks++;
}

static void handlers(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    churn_to_end(NULL);
    /* The signal is neither lost nor blocked. */
    for (int before = ticks; ticks == before;) {
    }
}

/* A leaf function, which keeps values in the red zone and in vector registers. */
__attribute__((target("avx"), noinline)) static int compute(void)
{
    typedef double vector __attribute__((vector_size(32)));
    volatile long red_zone[12];
    for (int i = 0; i < 12; i++)
        red_zone[i] = i;
    vector sum = {0, 0, 0, 0}, step = {1, 2, 3, 4};
    for (int i = 0; i < 1000000; i++) {
        __asm__ volatile("" : "+x"(sum), "+x"(step));
        sum += step;
    }
    for (int i = 0; i < 12; i++)
        if (red_zone[i] != i)
            return 0;
    return sum[0] == 1e6 && sum[1] == 2e6 && sum[2] == 3e6 && sum[3] == 4e6;
}

static void state(void)
{
    static char other_stack[1 << 16];
    const unsigned rounding = 0x2000;
    sigset_t mask;
    stack_t stack = {other_stack, 0, sizeof other_stack};
    sigaltstack(&stack, NULL);
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | rounding);
    while (!has_input_ended()) {
        *(volatile int *)&errno = 1234;
        REQUIRE(!__builtin_cpu_supports("avx") || compute());
        REQUIRE(*(volatile int *)&errno == 1234 && (__builtin_ia32_stmxcsr() & rounding));
        sigprocmask(SIG_SETMASK, NULL, &mask);
        REQUIRE(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1));
        REQUIRE(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == other_stack);
    }
}

static void *kept[100];
static size_t kept_count;
static void *(*volatile saved_malloc)(size_t);
static void (*volatile saved_free)(void *);

static KEPT void keep_block(void)
{
    kept[kept_count++] = malloc(1000);
}

static KEPT void lose_block(void)
{
    *(void *volatile *)&kept[kept_count] = malloc(5000);
    *(void *volatile *)&kept[kept_count] = NULL;
}

static KEPT void hold_block(void)
{
    *(void **)kept[0] = malloc(6000);
}

static KEPT void use_saved_pointers(void)
{
    saved_free(saved_malloc(2000));
}

/* This is the first call of valloc, so it may be bound only now. */
static KEPT void use_lazy_reference(void)
{
    void *volatile block = valloc(3000);
    free(block);
}

static KEPT void use_plugin(void)
{
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    free(((void *(*)(size_t))dlsym(plugin, "plugin_allocate"))(4000));
    dlclose(plugin);
}

static KEPT void count_up(void)
{
    static volatile int count;
    count++;
}

static void call_often(void)
{
    for (int i = 0; i < 50000; i++)
        count_up();
}

static void go_on_in_child(void)
{
    if (fork() != 0) {
        wait(NULL);
        _exit(0);
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

static void add_filter(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
}

static void answer(char command)
{
    Dl_info found;
    if (command == 'k')
        keep_block();
    else if (command == 'f')
        free(kept[--kept_count]);
    else if (command == 'o')
        lose_block();
    else if (command == 'h')
        hold_block();
    else if (command == 's')
        use_saved_pointers();
    else if (command == 'l')
        use_lazy_reference();
    else if (command == 'p')
        use_plugin();
    else if (command == 'w' && dladdr(saved_malloc, &found) && saved_malloc == dlsym(RTLD_DEFAULT, "malloc"))
        REQUIRE(write(STDOUT_FILENO, found.dli_fname, strlen(found.dli_fname)) > 0);
    else if (command == 'c')
        go_on_in_child();
    else if (command == 't')
        call_often();
    else if (command == 'z')
        add_filter();
    else if (command == 'u')
        REQUIRE(setgid(65534) == 0 && setuid(65534) == 0);
    else if (command == 'x')
        execl("/bin/cat", "cat", NULL);
    else if (command == 'e')
        exit(7);
    REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1);
}

/* Answers each letter of its input with a line. */
static void serve(const char *call)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    for (char command;; answer(command)) {
        if (strcmp(call, "epoll") == 0)
            REQUIRE(epoll_wait(poller, &event, 1, -1) == 1);
        else if (strcmp(call, "poll") == 0)
            REQUIRE(poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 3600000) == 1);
        ssize_t count = read(STDIN_FILENO, &command, 1);
        REQUIRE(count >= 0);
        if (count == 0)
            return;
    }
}

/* Waits at the deepest point that the stack has reached. */
static KEPT void serve_deep(void)
{
    volatile char room[1 << 20];
    room[0] = 0;
    serve("read");
    REQUIRE(room[0] == 0);
}

static void sleeper(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_tick}, NULL);
    REQUIRE(epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, -1, &mask) == -1 && errno == EINTR &&
            ticks == 1);
    REQUIRE(sigprocmask(SIG_SETMASK, NULL, &mask) == 0 && sigismember(&mask, SIGUSR1));
}

static void wait_in_handler(int number)
{
    (void)number;
    serve("read");
}

int main(int count, char **arguments)
{
    const char *name = arguments[1];
    plugin_path = count > 2 ? arguments[2] : NULL;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    saved_malloc = malloc;
    saved_free = free;
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    if (strcmp(name, "sleeper") == 0)
        sigprocmask(SIG_BLOCK, &mask, NULL);
    dprintf(STDOUT_FILENO, "ready\n");
    if (strcmp(name, "threads") == 0)
        threads();
    else if (strcmp(name, "leaderless") == 0)
        leaderless();
    else if (strcmp(name, "loader") == 0)
        loader();
    else if (strcmp(name, "handlers") == 0)
        handlers();
    else if (strcmp(name, "state") == 0)
        state();
    else if (strcmp(name, "sleeper") == 0)
        sleeper();
    else if (strcmp(name, "deep") == 0)
        serve_deep();
    else if (strcmp(name, "never_safe") == 0)
        signal(SIGUSR1, wait_in_handler), raise(SIGUSR1);
    else
        serve(name);
    puts("ok");
    return 0;
}

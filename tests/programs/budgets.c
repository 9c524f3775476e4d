/* Work for `check`, `diff` and `report` to judge. The first argument names a scenario. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

typedef struct Node {
    struct Node *next;
    char payload[1000];
} node_t;

struct Unused {
    char payload[777];
} unused;

struct Opaque {
    char payload[333];
} opaque;

node_t *first_node;
static void *volatile sink;
static volatile int counter;

static inline __attribute__((always_inline)) void only_inlined(void)
{
    counter++;
}

static KEPT void allocates_nothing(void)
{
    only_inlined();
}

static KEPT void *ends_in_tail_call(size_t size)
{
    return malloc(size);
}

static KEPT void work(int blocks)
{
    for (int i = 0; i < blocks; i++)
        free(sink = malloc(100000 / (size_t)blocks));
}

static KEPT void fill_cache(void)
{
    sink = malloc(200000);
}

static KEPT void make_node(void)
{
    struct Node *node = malloc(sizeof *node);
    node->next = sink;
    sink = node;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEPT void descend(int levels)
{
    if (levels > 0)
        descend(levels - 1);
    else
        free(sink = malloc(50));
    counter++;
}

static KEPT void ends_by_pausing(int microseconds)
{
    usleep((unsigned)microseconds);
}

static KEPT void pause_for(int microseconds)
{
    usleep((unsigned)microseconds);
    counter++;
}

static void *run_thread(void *name)
{
    pthread_setname_np(pthread_self(), name);
    if (strcmp(name, "silent") != 0)
        sink = malloc(4000);
    if (strcmp(name, "early") == 0)
        pthread_setname_np(pthread_self(), "late");
    return NULL;
}

static void start_threads(void)
{
    static char names[][8] = {"loader", "silent", "early"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_thread, names[i]);
        pthread_join(thread, NULL);
    }
}

static void start_children(void)
{
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            fill_cache();
            exit(0);
        }
        wait(NULL);
    }
}

int main(int count, char **arguments)
{
    const char *scenario = count > 1 ? arguments[1] : "";
    int amount = count > 2 ? (int)strtol(arguments[2], NULL, 10) : 1;
    if (strcmp(scenario, "children") == 0) {
        start_children();
        return 0;
    }
    allocates_nothing();
    work(strcmp(scenario, "blocks") == 0 ? amount : 1);
    fill_cache();
    make_node();
    sink = ends_in_tail_call(333);
    if (strcmp(scenario, "deep") == 0)
        descend(amount);
    if (strcmp(scenario, "threads") == 0)
        start_threads();
    if (strcmp(scenario, "slow") == 0)
        pause_for(amount);
    if (strcmp(scenario, "tail") == 0)
        ends_by_pausing(amount);
    for (int i = 0; strcmp(scenario, "hot") == 0 && i < amount; i++)
        allocates_nothing();
    return strcmp(scenario, "fails") == 0;
}

/* For the viewer: two processes and two threads, blocks of many sizes and lifetimes, and names like markup.
 * usage: viewed ROUNDS [kill | wait] */
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <spall_alloc.h>
#include <sys/mman.h>

#define MARKUP "</script><img src=x onerror=\"document.title='ran'\"><!--\xff"

enum { SLOTS = 256 };

static unsigned below(unsigned limit)
{
    static unsigned state = 1;
    return ((state = state * 1103515245 + 12345) >> 16) % limit;
}

CALLED static void replace(void **slot)
{
    free(*slot);
    *slot = spall_malloc_typed(1, 16 + below(2000), below(3) ? "Text" : "Node");
}

CALLED static void scratch(void)
{
    MARK(48);
}

CALLED static void work(long rounds)
{
    static void *slots[SLOTS];
    for (long i = 0; i < rounds; i++) {
        replace(&slots[below(SLOTS)]);
        scratch();
    }
}

CALLED static void *consume(void *parcel)
{
    spall_name_thread("<b>eater</b>");
    free(parcel);
    work(200);
    return NULL;
}

CALLED static void *pack(void)
{
    SPALL_SCOPE("scope " MARKUP);
    return spall_malloc_typed(1, 777777, "type " MARKUP);
}

CALLED static void use_other_memory(void)
{
    static spall_pool_t arena = SPALL_POOL("arena");
    char *mapping = mmap(NULL, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < 4096; at += 512) {
        spall_record_alloc(mapping + at, 512, "Cell");
        spall_pool_alloc(&arena, mapping + 4096 + at, 100, "Token");
    }
    spall_pool_release(&arena);
    munmap(mapping + (1 << 20), 1 << 20);
}

int main(int count, char **words)
{
    long rounds = strtol(words[1], NULL, 10);
    pthread_t thread;
    work(rounds / 2);
    pthread_create(&thread, NULL, consume, pack());
    pthread_join(thread, NULL);
    use_other_memory();
    if (fork() == 0) {
        work(200);
        return 0;
    }
    wait(NULL);
    work(rounds / 2);
    if (count > 2 && strcmp(words[2], "kill") == 0)
        raise(SIGKILL);
    if (count > 2 && write(STDOUT_FILENO, "ready\n", 6) == 6)
        return (int)read(STDIN_FILENO, &rounds, 1);
    return 0;
}

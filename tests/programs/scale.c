/* Programs with very many threads or processes. The second argument says how many. */
#include "scenario.h"

#include <pthread.h>

static long wanted, blocks_each;
static pthread_barrier_t everyone;

static long count_mappings(void)
{
    long count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    fclose(maps);
    return count;
}

CALLED static void *serve(void *unused)
{
    for (long i = 0; i < blocks_each; i++)
        MARK(8201);
    return unused;
}

CALLED static void *serve_together(void *unused)
{
    pthread_barrier_wait(&everyone);
    serve(unused);
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    return unused;
}

/* Prints how many mappings there are while all the threads are alive. */
CALLED static void threads_at_once(void)
{
    pthread_t *threads = calloc((size_t)wanted, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    pthread_barrier_init(&everyone, NULL, (unsigned)wanted + 1);
    for (long i = 0; i < wanted; i++)
        CHECK(pthread_create(&threads[i], &small, serve_together, NULL) == 0);
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    printf("%ld\n", count_mappings());
    pthread_barrier_wait(&everyone);
    for (long i = 0; i < wanted; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

CALLED static void thread_per_request(void)
{
    for (long i = 0; i < wanted; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

CALLED static void process_per_request(void)
{
    for (long i = 0; i < wanted; i++) {
        pid_t child = fork();
        if (child == 0) {
            serve(NULL);
            _exit(0);
        }
        CHECK(wait_for(child) == 0);
    }
}

int main(int count, char **words)
{
    CHECK(count == 4);
    arguments = words;
    wanted = strtol(words[2], NULL, 10);
    blocks_each = strtol(words[3], NULL, 10);
    SCENARIO(threads_at_once)
    SCENARIO(thread_per_request)
    SCENARIO(process_per_request)
    return 0;
}

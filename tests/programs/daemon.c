/* Loads 50 MiB and forks. In most scenarios the child carries on, takes 30 MiB more and frees everything. */
#include "scenario.h"

#include <signal.h>
#include <spall_alloc.h>
#include <sys/mman.h>

enum { MIB = 1 << 20 };

static spall_pool_t pool = SPALL_POOL("cells");
static char *tables, *mapping;

CALLED static void *take(size_t size)
{
    void *block = malloc(size);
    KEEP(block);
    return block;
}

static void load(void)
{
    tables = take(50 * MIB);
    mapping = mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    spall_pool_alloc(&pool, tables, 4 * MIB, NULL);
}

static void unload(void)
{
    spall_pool_release(&pool);
    munmap(mapping, 2 * MIB);
    munmap(mapping + 2 * MIB, 2 * MIB);
    munmap(mapping + 4 * MIB, 4 * MIB);
    free(tables);
}

static void work(void)
{
    free(take(30 * MIB));
    unload();
}

/* Pipes put the processes' steps in order: a wait ends when every other process has passed the gate, or ended. */
typedef int gate[2];

static void pass(gate ends)
{
    close(ends[1]);
}

static void await(gate ends)
{
    char byte;
    pass(ends);
    CHECK(read(ends[0], &byte, 1) == 0);
}

static gate parent_gone, child_ready;

static void detach(pid_t (*split)(void))
{
    if (split())
        _exit(0);
    await(parent_gone);
}

static void plain(void)
{
    detach(fork);
    work();
}

static void raw_fork(void)
{
    detach(_Fork);
    work();
}

static void libc_daemon(void)
{
    CHECK(daemon(1, 1) == 0);
    await(parent_gone);
    work();
}

static void double_fork(void)
{
    pid_t child = fork();
    if (child)
        _exit(wait_for(child));
    plain();
}

static void parent_frees(void)
{
    if (fork()) {
        unload();
        exit(0);
    }
    await(parent_gone);
    work();
}

static void child_frees_first(void)
{
    if (fork()) {
        await(child_ready);
        exit(0);
    }
    work();
    pass(child_ready);
    await(parent_gone);
}

static void reallocs(void)
{
    detach(fork);
    tables = realloc(tables, 80 * MIB);
    unload();
}

static void several(void)
{
    if (fork() == 0) {
        await(parent_gone);
        unload();
        exit(0);
    }
    detach(fork);
    await(child_ready);
    work();
}

static void execs(void)
{
    plain();
    execlp("true", "true", NULL);
}

static void killed(void)
{
    plain();
    raise(SIGKILL);
}

static void leaks(void)
{
    if (fork()) {
        unload();
        exit(0);
    }
    await(parent_gone);
    free(take(30 * MIB));
}

static void only_execs(void)
{
    if (fork()) {
        unload();
        exit(0);
    }
    await(parent_gone);
    execlp("true", "true", NULL);
}

static void stays(void)
{
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (child == 0) {
            unload();
            free(take(30 * MIB));
            exit(0);
        }
        wait_for(child);
    }
}

/* The one that stays is not the first process, so nobody knows when it was killed. */
static void stays_until_killed(void)
{
    pid_t child = fork();
    if (child)
        exit(!wait_for(child));
    load();
    stays();
    raise(SIGKILL);
}

static void churn(void)
{
    for (int i = 0; i < 6; i++)
        busy_work();
}

/* Under a ring, the free of `early` is dropped. */
static void long_running(void)
{
    void *early = take(7 * MIB);
    detach(fork);
    free(early);
    churn();
    work();
}

static void long_workers(void)
{
    pid_t child = fork();
    churn();
    if (child)
        wait_for(child);
}

static void lingers(void)
{
    detach(fork);
    CHECK(getchar() == EOF);
}

static void snapshots(void)
{
    plain();
    CHECK(spall_snapshot("copy"));
}

static void small_blocks(void)
{
    static void *blocks[20000];
    for (int i = 0; i < 20000; i++)
        blocks[i] = take(1000);
    plain();
    for (int i = 0; i < 20000; i++)
        free(blocks[i]);
}

int main(int count, char **words)
{
    CHECK(count == 2 && pipe(parent_gone) == 0 && pipe(child_ready) == 0);
    arguments = words;
    SCENARIO(stays_until_killed)
    load();
    SCENARIO(plain)
    SCENARIO(raw_fork)
    SCENARIO(libc_daemon)
    SCENARIO(double_fork)
    SCENARIO(parent_frees)
    SCENARIO(child_frees_first)
    SCENARIO(reallocs)
    SCENARIO(several)
    SCENARIO(execs)
    SCENARIO(killed)
    SCENARIO(leaks)
    SCENARIO(only_execs)
    SCENARIO(stays)
    SCENARIO(long_running)
    SCENARIO(long_workers)
    SCENARIO(lingers)
    SCENARIO(snapshots)
    SCENARIO(small_blocks)
}

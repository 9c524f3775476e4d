/* Runs one command for each line of its input, and answers each with a line. */
#include "redirect_import.h"
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spall_alloc.h>
#include <spall_native_auto.h>
#include <sys/mman.h>
#include <sys/socket.h>

static void *kept[100000];
static size_t kept_count;
static spall_pool_t pool = SPALL_POOL("cache");

CALLED static void churn_once(size_t size)
{
    MARK(size);
}

CALLED static void churn(long count, size_t size)
{
    for (long i = 0; i < count; i++)
        churn_once(size);
}

CALLED static void trickle(long count, size_t size)
{
    for (long i = 0; i < count; i++) {
        churn_once(size);
        usleep(200);
    }
}

CALLED static void keep(long count, size_t size)
{
    for (long i = 0; i < count; i++)
        kept[kept_count++] = malloc(size);
}

CALLED static void *keep_in_thread(void *size)
{
    spall_name_thread("keeper");
    keep(10, (size_t)size);
    churn(5000, 5);
    return NULL;
}

/* Each block is freed by the next thread to get here. One more block stays live through repeated calls of realloc. */
CALLED static void *swap_blocks(void *count)
{
    static void *places[64];
    void *stuck = malloc(1009);
    for (long i = 0; count ? i < (long)count : 1; i++) {
        free(__atomic_exchange_n(&places[i % 64], malloc(333), __ATOMIC_ACQ_REL));
        if (i % 4 == 0)
            CHECK(!realloc(stuck, SIZE_MAX / 2));
    }
    return NULL;
}

CALLED static void in_threads(int count, void *(*work)(void *), void *argument, bool waits)
{
    pthread_t threads[3];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, argument);
    for (int i = 0; waits && i < count; i++)
        pthread_join(threads[i], NULL);
}

CALLED static void keep_other_kinds(size_t size)
{
    char *pages = mmap(NULL, 3 * size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages, size);
    spall_pool_alloc(&pool, pages + size, 55, "Entry");
}

CALLED static void in_child(long count, size_t size, bool crashes)
{
    pid_t child = fork();
    if (child == 0) {
        churn(count, size);
        if (crashes)
            raise(SIGKILL);
        _exit(0);
    }
    wait_for(child);
}

/* With a count of 0 this never ends, and runs in a separate process. */
CALLED static void fork_for_requests(long count, size_t size)
{
    if (count == 0 && fork() > 0)
        return;
    for (long i = 0; count == 0 || i < count; i++)
        in_child(count == 0 && i % 4 == 0 ? 2000 : 20, size, false);
}

/* The library calls rename to replace a ring segment, after it has counted the old one's space as free. */
static int renames_left = 5;
UNTRACED static int rename_or_die(int from_folder, const char *from, int to_folder, const char *to)
{
    if (--renames_left == 0)
        kill(getpid(), SIGKILL);
    return renameat(from_folder, from, to_folder, to);
}

CALLED static void die_in_a_turn(long count, size_t size)
{
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            redirect_import((uintptr_t)renameat, (uintptr_t)rename_or_die);
            churn(1000000, size);
            _exit(0);
        }
        CHECK(WIFSIGNALED(wait_for(child)));
    }
}

CALLED static void fail_to_launch(long count)
{
    for (long i = 0; i < count; i++) {
        pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        if (child == 0) {
            execl("/missing", "missing", NULL);
            _exit(0);
        }
        wait_for(child);
    }
}

CALLED static void launch_with_no_environment(void)
{
    pid_t child = fork();
    if (child == 0)
        execle("/bin/true", "true", NULL, (char *[]){NULL});
    wait_for(child);
}

CALLED static void *fork_and_look_for_descriptors(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        churn(1000, 1001);
        pid_t child = fork();
        for (int fd = 3; child == 0; fd++)
            if (fd == 1000 || fcntl(fd, F_GETFD) >= 0)
                _exit(fd != 1000);
        CHECK(wait_for(child) == 0);
    }
    return NULL;
}

static int workers[40];
static int worker_count;

CALLED static void add_worker(size_t size, bool gives_up_rights)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (fork() == 0) {
        close(ends[0]);
        CHECK(!gives_up_rights || setuid(65534) == 0);
        keep(3, size);
        for (long count; read(ends[1], &count, sizeof count) > 0 && count > 0;) {
            churn(count, size + 1);
            CHECK(write(ends[1], "", 1) == 1);
        }
        _exit(0);
    }
    close(ends[1]);
    workers[worker_count++] = ends[0];
}

/* A count of 0 makes the workers exit. */
CALLED static void put_to_work(long count, int first, int end)
{
    for (int i = first; i < end; i++)
        CHECK(write(workers[i], &count, sizeof count) == sizeof count);
    for (int i = first; i < end; i++)
        CHECK(read(workers[i], &(char){0}, 1) == (count > 0));
}

CALLED static bool obey(const char *word, long count, size_t size)
{
    if (strcmp(word, "churn") == 0)
        churn(count, size);
    else if (strcmp(word, "trickle") == 0)
        trickle(count, size);
    else if (strcmp(word, "keep") == 0)
        keep(count, size);
    else if (strcmp(word, "free") == 0)
        while (count-- > 0)
            free(kept[--kept_count]);
    else if (strcmp(word, "thread") == 0)
        in_threads(1, keep_in_thread, (void *)size, true);
    else if (strcmp(word, "swap") == 0)
        in_threads(3, swap_blocks, (void *)count, count > 0);
    else if (strcmp(word, "requests") == 0)
        fork_for_requests(count, size);
    else if (strcmp(word, "crash") == 0)
        in_child(count, size, true);
    else if (strcmp(word, "die") == 0)
        die_in_a_turn(count, size);
    else if (strcmp(word, "launch") == 0)
        fail_to_launch(count);
    else if (strcmp(word, "unseen") == 0)
        launch_with_no_environment();
    else if (strcmp(word, "forkers") == 0)
        in_threads(3, fork_and_look_for_descriptors, (void *)count, true);
    else if (strcmp(word, "worker") == 0)
        add_worker(size, count > 0 && geteuid() == 0);
    else if (strcmp(word, "all") == 0)
        put_to_work(count, 0, worker_count);
    else if (strcmp(word, "one") == 0)
        put_to_work(count, (int)size, (int)size + 1);
    else if (strcmp(word, "others") == 0)
        keep_other_kinds(size);
    else if (strcmp(word, "snapshot") == 0)
        return spall_snapshot((const char *[]){"own", "missing/own", NULL, "out.capture/own"}[count]);
    else if (strcmp(word, "setuid") == 0)
        return geteuid() == 0 ? setuid(65534) == 0 : system("chmod a-w out.capture") == 0; /* NOLINT(cert-env33-c) */
    else if (strcmp(word, "close") == 0)
        closefrom(3);
    else if (strcmp(word, "fork") == 0 && fork() > 0)
        _exit(wait(NULL) < 0);
    return true;
}

CALLED static void serve(void)
{
    SPALL_SCOPE("serving");
    spall_auto_buffer_begin("manual", 6, "", 0);
    for (char line[64] = ""; read(STDIN_FILENO, line, sizeof line - 1) > 0; memset(line, 0, sizeof line)) {
        char *rest = line + strcspn(line, " \n");
        *rest++ = '\0';
        long count = strtol(rest, &rest, 10);
        bool is_done = obey(line, count, (size_t)strtol(rest, NULL, 10));
        CHECK(write(STDOUT_FILENO, is_done ? "ok\n" : "no\n", 3) == 3);
    }
    spall_auto_buffer_end();
}

int main(void)
{
    serve();
    return 0;
}

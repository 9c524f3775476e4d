/* Calls that the library interposes and must pass on unchanged. */
#include "scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <wordexp.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

CALLED static void tiny(void)
{
    KEEP(0);
}

CALLED static void many_calls(void)
{
    for (int i = 0; i < 5000; i++)
        tiny();
}

CALLED static void traced(void)
{
    many_calls();
    pid_t child = fork();
    many_calls();
    if (child == 0)
        exit(0);
    wait_for(child);
}

static void set_errno(void)
{
    errno = ENOENT;
}

/* Before the profiler's, so that it runs first in the parent. */
UNTRACED static void register_early(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "daemon_beside_handler") == 0)
        pthread_atfork(NULL, set_errno, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*early)(int, char **) = register_early;

static void daemon_beside_handler(void)
{
    CHECK(daemon(1, 1) == 0);
}

static void failed_daemon(void)
{
    struct sock_filter no_fork[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, no_fork}) == 0);
    CHECK(daemon(1, 1) == -1 && errno == EAGAIN);
    MARK(1234);
    raise(SIGKILL);
}

static pthread_barrier_t barrier;

static void *be_named(void *size)
{
    MARK((size_t)size);
    if (size == (void *)1001)
        pthread_setname_np(pthread_self(), "by itself");
    if (size == (void *)1002)
        prctl(PR_SET_NAME, "by prctl");
    pthread_barrier_wait(&barrier);
    pause();
    return NULL;
}

static void names(void)
{
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, 4);
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, be_named, (void *)(1001 + i));
    MARK(1000);
    pthread_barrier_wait(&barrier);
    CHECK(pthread_setname_np(threads[2], "by another") == 0);
    CHECK(pthread_setname_np(threads[2], "a name that is too long") == ERANGE);
    prctl(PR_SET_NAME, "the process");
    raise(SIGKILL);
}

#ifdef __x86_64__
__typeof__(posix_spawn) old_spawn, old_spawnp;
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5\n.symver old_spawnp, posix_spawnp@GLIBC_2.2.5");

/* Only the old versions run a script that has no #! line. */
static void spawn_versions(void)
{
    __typeof__(posix_spawn) *functions[] = {old_spawn, old_spawnp, posix_spawn, posix_spawnp};
    for (int i = 0; i < 4; i++) {
        pid_t child;
        int error = functions[i](&child, "./script", NULL, NULL, (char *[]){"script", NULL}, environ);
        printf("%d ", error ? error : wait_for(child));
    }
}
#endif

extern __typeof__(posix_spawn) pidfd_spawn __attribute__((weak)), pidfd_spawnp __attribute__((weak));

static void look_for_pidfd(void)
{
    printf("%d %d %d\n", !!pidfd_spawn, !!pidfd_spawnp, !!dlsym(RTLD_DEFAULT, "pidfd_spawn"));
}

static void spawn_with_pidfd(void)
{
    int pidfd;
    MARK(1000);
    CHECK(pidfd_spawn && pidfd_spawnp);
    CHECK(pidfd_spawnp(&pidfd, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0 && wait(NULL) > 0);
    CHECK(pidfd_spawn(&pidfd, "/bin/false", NULL, NULL, (char *[]){"false", NULL}, (char *[]){NULL}) == 0 &&
          wait(NULL) > 0);
}

static void expand(void)
{
    wordexp_t words;
    unsetenv("LD_PRELOAD");
    CHECK(wordexp(arguments[2], &words, 0) == 0);
    puts(words.we_wordv[0]);
}

int main(int count, char **words)
{
    CHECK(count >= 2);
    arguments = words;
    SCENARIO(traced)
    SCENARIO(daemon_beside_handler)
    SCENARIO(failed_daemon)
    SCENARIO(names)
#ifdef __x86_64__
    SCENARIO(spawn_versions)
#endif
    SCENARIO(look_for_pidfd)
    SCENARIO(spawn_with_pidfd)
    SCENARIO(expand)
}

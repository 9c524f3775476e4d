#include "scenario.h"

#include <dirent.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>

static _Atomic int is_done;

CALLED static void in_child(void)
{
    MARK(2001);
}

/* Each of these allocations has a return address that the unwinder has not seen yet. */
#define FOUR(x) x x x x
CALLED static void *allocate_in_new_places(void *unused)
{
    FOUR(FOUR(FOUR(FOUR(MARK(50); usleep(50);))))
    for (int i = 0; i < 20000 && !is_done; i++)
        MARK(51);
    return unused;
}

CALLED static void fork_with_threads(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, allocate_in_new_places, NULL);
    void *inherited = malloc(2000);
    KEEP(inherited);
    for (int i = 0; i < 20; i++) {
        pid_t child = arguments[2] ? _Fork() : fork();
        if (child == 0) {
            free(inherited);
            in_child();
            _exit(3);
        }
        CHECK(wait_for(child) == 3 << 8);
    }
    is_done = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    free(inherited);
}

CALLED static void bare_fork(void)
{
    pid_t child = _Fork();
    if (child == 0) {
        in_child();
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
}

CALLED static int cloned(void *unused)
{
    in_child();
    _exit(unused != NULL);
}

CALLED static void raw_clone(void)
{
    static _Alignas(16) char stack[256 << 10];
    CHECK(wait_for(clone(cloned, stack + sizeof stack, SIGCHLD, NULL)) == 0);
}

CALLED static void exec_child(void)
{
    closefrom(3);
    execl(arguments[0], "child", "in_child", NULL);
    _exit(98);
}

CALLED static void virtual_fork(void)
{
    pid_t child = vfork();
    if (child == 0)
        exec_child();
    CHECK(wait_for(child) == 0);
}

CALLED static void spawn(void)
{
    pid_t child;
    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, (char *[]){"child", "in_child", NULL}, environ) == 0);
    CHECK(wait_for(child) == 0);
}

CALLED static void shell(void)
{
    char line[4096];
    snprintf(line, sizeof line, "%s in_child", arguments[0]);
    CHECK(system(line) == 0);
}

CALLED static void exec_self(void)
{
    MARK(2002);
    CHECK(execlp("no-such-program", "x", NULL) == -1 && errno == ENOENT);
    execv(arguments[0], (char *[]){arguments[0], "in_child", NULL});
}

CALLED static void exec_bare(void)
{
    MARK(2002);
    execle(arguments[0], arguments[0], "in_child", NULL, (char *[]){NULL});
}

CALLED static void daemonise(void)
{
    char *folder = getcwd(NULL, 0);
    CHECK(daemon(0, 0) == 0);
    closefrom(3);
    busy_work();
    in_child();
    CHECK(chdir(folder) == 0);
    free(folder);
    for (int i = 0; i < 3000 && access("stop", F_OK) != 0; i++)
        usleep(10000);
    exit(0);
}

CALLED static void change_folder(void)
{
    CHECK(chdir("/") == 0);
    busy_work();
    bare_fork();
}

CALLED static void change_user(void)
{
    CHECK(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
    busy_work();
}

CALLED static void change_user_and_fork(void)
{
    change_user();
    bare_fork();
}

/* A new user namespace is refused to a process with a second thread. */
CALLED static void new_namespace(void)
{
    printf("%d\n", unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 ? 0 : errno);
    busy_work();
}

CALLED static void note_child_signal(int number)
{
    (void)number;
    CHECK(write(STDOUT_FILENO, "SIGCHLD\n", 8) == 8);
}

CALLED static void own_state(void)
{
    signal(SIGCHLD, note_child_signal);
    busy_work();
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d", 2 * sigismember(&blocked, number) + (action.sa_handler != SIG_DFL));
    }
    int entries = 0;
    DIR *threads = opendir("/proc/self/task");
    while (readdir(threads))
        entries++;
    closedir(threads);
    printf(" %d %d\n", entries, (int)waitpid(-1, NULL, WNOHANG | __WALL));
}

CALLED static void bare_shell(void)
{
    clearenv();
    CHECK(system("exit 0") == 0 && pclose(popen("exit 0", "r")) == 0);
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(in_child)
    SCENARIO(fork_with_threads)
    SCENARIO(bare_fork)
    SCENARIO(raw_clone)
    SCENARIO(virtual_fork)
    SCENARIO(spawn)
    SCENARIO(shell)
    SCENARIO(bare_shell)
    SCENARIO(exec_self)
    SCENARIO(exec_bare)
    SCENARIO(daemonise)
    SCENARIO(change_folder)
    SCENARIO(change_user)
    SCENARIO(change_user_and_fork)
    SCENARIO(new_namespace)
    SCENARIO(own_state)
    MARK(1234);
    puts("done");
    return 0;
}

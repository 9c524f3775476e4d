#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/loader.h"
#include "os/memory.h"
#include "os/own_memory.h"

static pthread_key_t end_key;

uint32_t os_process_id(void)
{
    return (uint32_t)getpid();
}

uint32_t os_parent_process_id(void)
{
    return (uint32_t)getppid();
}

uintptr_t os_thread_handle(void)
{
    return (uintptr_t)pthread_self();
}

bool os_set_thread_end_handler(void (*handler)(void *state))
{
    return pthread_key_create(&end_key, handler) == 0;
}

void os_watch_thread_end(void *state)
{
    pthread_setspecific(end_key, state);
}

uint32_t os_thread_id(void)
{
    return (uint32_t)gettid();
}

uint32_t os_thread_id_of(uintptr_t handle)
{
    /* The id of a thread's CPU clock is the complement of the thread's id, above three bits of kind. */
    clockid_t clock;
    return pthread_getcpuclockid((pthread_t)handle, &clock) == 0 ? ~(uint32_t)clock >> 3 : 0;
}

uint32_t os_recorded_thread_id(void)
{
    uint32_t id = os_thread_id_of((uintptr_t)pthread_self());
    return id ? id : os_thread_id();
}

bool os_process_has_ended(uint32_t process_id)
{
    if (kill((pid_t)process_id, 0) != 0 && errno == ESRCH)
        return true;
    char path[32];
    char status[96];
    snprintf(path, sizeof path, "/proc/%u/stat", process_id);
    const char *name_end = os_read_text(path, status, sizeof status) ? strrchr(status, ')') : NULL;
    return name_end && strncmp(name_end, ") Z", 3) == 0;
}

bool os_thread_exists(uint32_t process_id, uint32_t thread_id)
{
    return syscall(SYS_tgkill, process_id, thread_id, 0) == 0 || errno != ESRCH;
}

void os_own_thread_name(char name[OS_THREAD_NAME_SIZE])
{
    syscall(SYS_prctl, PR_GET_NAME, name);
}

void os_thread_name(uint32_t thread_id, char name[OS_THREAD_NAME_SIZE])
{
    if (thread_id == os_thread_id()) {
        os_own_thread_name(name);
        return;
    }
    char path[48];
    char text[OS_THREAD_NAME_SIZE + 1] = "";
    snprintf(path, sizeof path, "/proc/self/task/%u/comm", thread_id);
    if (os_read_text(path, text, sizeof text)) {
        text[strcspn(text, "\n")] = '\0';
        memcpy(name, text, OS_THREAD_NAME_SIZE);
    }
}

bool os_is_thread_stack_end(uintptr_t pc, uintptr_t sp, bool has_end_mark)
{
    extern void *main_stack_end __asm__("__libc_stack_end");
    const uintptr_t slack = 128;
    return sp + slack - (uintptr_t)main_stack_end < 2 * slack || (has_end_mark && os_is_libc_address(pc));
}

bool os_is_on_signal_stack(uintptr_t address)
{
    stack_t stack;
    return sigaltstack(NULL, &stack) == 0 && address - (uintptr_t)stack.ss_sp < stack.ss_size;
}

const char *os_signal_name(int number)
{
    return sigabbrev_np(number);
}

size_t os_read_command_line(char *words, size_t capacity)
{
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    size_t length = os_read_at(fd, words, capacity, 0);
    close(fd);
    return length;
}

const char *os_program_name(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    bool is_nameless = !path || strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/fd/", 8) == 0;
    if (is_nameless)
        return program_invocation_short_name;
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool os_is_privileged(void)
{
    return getauxval(AT_SECURE) != 0;
}

void os_host_name(char name[OS_HOST_NAME_SIZE])
{
    struct utsname system = {0};
    uname(&system);
    snprintf(name, OS_HOST_NAME_SIZE, "%s", system.nodename);
}

uint64_t os_random_seed(void)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed)
        return seed;
    return os_monotonic_ns() ^ (uint64_t)getpid() << 40;
}

static char **find_variable(const char *name, size_t length)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return entry;
    return NULL;
}

const char *os_variable(const char *name)
{
    size_t length = strlen(name);
    char **entry = find_variable(name, length);
    return entry ? *entry + length + 1 : NULL;
}

bool os_put_variable(char *assignment)
{
    char **entry = find_variable(assignment, strcspn(assignment, "="));
    if (entry) {
        *entry = assignment;
        return true;
    }
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **longer = os_map((count + 2) * sizeof *longer);
    if (!longer)
        return false;
    for (size_t i = 0; i < count; i++)
        longer[i] = environ[i];
    longer[count] = assignment;
    /* From here on it is the program's, and may have its only pointer to a string. */
    own_memory_remove((void *)longer, (count + 2) * sizeof *longer);
    environ = longer;
    return true;
}

bool os_is_single_threaded(void)
{
    return __libc_single_threaded;
}

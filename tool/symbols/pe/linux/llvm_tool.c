#include "tool/symbols/pe/llvm_tool.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/symbols/intern.h"

#define PACKAGE "LLVM 15 or later: the package llvm, or llvm-16 on Debian 12"

enum { OLDEST_VERSION = 14, FIRST_GOOD_VERSION = 15, NEWEST_VERSION = 40, FILE_DESCRIPTOR = 3 };

/* A damaged PDB can send LLVM into an endless loop. The rate is that of a slow network drive. */
enum { BASE_TIMEOUT_MS = 15000, BYTES_PER_MS = 2000 };

struct llvm_tool {
    GPid pid;
    int socket, errors;
    int timeout_ms;
    GString *received;
    size_t taken;
};

static const char *missing_program;
static unsigned old_version;

/* Debian installs versions side by side, and the name without one may be an old one's, or missing. */
static char *find_program(const char *name)
{
    char *path = NULL;
    for (int version = NEWEST_VERSION; !path && version >= OLDEST_VERSION; version--) {
        g_autofree char *versioned = g_strdup_printf("%s-%d", name, version);
        path = version < FIRST_GOOD_VERSION ? g_find_program_in_path(name) : NULL;
        path = path ? path : g_find_program_in_path(versioned);
    }
    return path;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

/* One that is in a loop would never notice that its input has ended. */
static void end_with_parent(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

struct llvm_tool *llvm_tool_start(const char *const *arguments, int fd)
{
    g_autofree char *program = find_program(arguments[0]);
    g_autofree const char **command = g_memdup2(arguments, (g_strv_length((char **)arguments) + 1) * sizeof *arguments);
    command[0] = program;
    /* These would change the form of the answers, or send requests to a server. */
    g_auto(GStrv) environment =
        g_environ_unsetenv(g_environ_unsetenv(g_get_environ(), "LLVM_SYMBOLIZER_OPTS"), "DEBUGINFOD_URLS");
    environment = g_environ_setenv(environment, "LLVM_DISABLE_SYMBOLIZATION", "1", TRUE);
    /* Unlike a pipe, a socket can be written without a SIGPIPE if the program has crashed. */
    int ends[2] = {-1, -1};
    struct llvm_tool tool = {.errors = os_scratch_file(), .timeout_ms = BASE_TIMEOUT_MS};
    bool is_started =
        program && tool.errors >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
        g_spawn_async_with_pipes_and_fds(NULL, command, (const char *const *)environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                         end_with_parent, NULL, ends[1], ends[1], tool.errors, &fd,
                                         &(int){FILE_DESCRIPTOR}, fd >= 0, &tool.pid, NULL, NULL, NULL, NULL);
    close_if_open(ends[1]);
    if (is_started) {
        tool.socket = ends[0];
        tool.received = g_string_new("");
        return g_memdup2(&tool, sizeof tool);
    }
    close_if_open(ends[0]);
    close_if_open(tool.errors);
    missing_program = missing_program ? missing_program : intern(arguments[0]);
    return NULL;
}

void llvm_tool_end(struct llvm_tool *tool)
{
    if (!tool)
        return;
    kill(tool->pid, SIGKILL);
    while (waitpid(tool->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(tool->socket);
    close(tool->errors);
    g_string_free(tool->received, TRUE);
    g_free(tool);
}

void llvm_tool_allow_for(struct llvm_tool *tool, const char *path)
{
    struct stat status;
    if (tool && stat(path, &status) == 0)
        tool->timeout_ms = (int)MIN(BASE_TIMEOUT_MS + status.st_size / BYTES_PER_MS, INT_MAX);
}

bool llvm_tool_write(struct llvm_tool *tool, const char *text)
{
    return send(tool->socket, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

static bool receive(struct llvm_tool *tool)
{
    char buffer[1 << 14];
    ssize_t size;
    do {
        int ready = poll(&(struct pollfd){tool->socket, POLLIN, 0}, 1, tool->timeout_ms);
        size = ready > 0 ? read(tool->socket, buffer, sizeof buffer) : ready;
    } while (size < 0 && errno == EINTR);
    g_string_append_len(g_string_erase(tool->received, 0, (gssize)tool->taken), buffer, MAX(size, 0));
    tool->taken = 0;
    return size > 0;
}

const char *llvm_tool_read_line(struct llvm_tool *tool)
{
    char *end;
    while (!(end = memchr(tool->received->str + tool->taken, '\n', tool->received->len - tool->taken)))
        if (!receive(tool))
            return NULL;
    const char *line = tool->received->str + tool->taken;
    *end = '\0';
    tool->taken = (size_t)(end + 1 - tool->received->str);
    return line;
}

bool llvm_tool_has_complained(const struct llvm_tool *tool)
{
    struct stat status;
    return fstat(tool->errors, &status) == 0 && status.st_size > 0;
}

bool llvm_tool_reads_inlined_lines(void)
{
    struct llvm_tool *tool = llvm_tool_start((const char *[]){"llvm-symbolizer", "--version", NULL}, -1);
    for (const char *line; tool && (line = llvm_tool_read_line(tool));) {
        const char *words = strstr(line, "LLVM version ");
        uint64_t version = words ? g_ascii_strtoull(words + strlen("LLVM version "), NULL, 10) : 0;
        old_version = version && version < FIRST_GOOD_VERSION ? (unsigned)version : old_version;
    }
    llvm_tool_end(tool);
    return !old_version;
}

const char *llvm_tool_error(void)
{
    g_autofree char *text = NULL;
    if (missing_program)
        text = g_strdup_printf("PDB files cannot be read without %s, so names, lines and inlined frames are missing; "
                               "install " PACKAGE,
                               missing_program);
    else if (old_version)
        text = g_strdup_printf("llvm-symbolizer %u misreads the lines of inlined frames in a PDB, so some are a "
                               "statement late; install " PACKAGE,
                               old_version);
    return intern(text);
}

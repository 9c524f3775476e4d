#include "tool/cli/recording/linux/idle_work.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/file.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
/* The debug information of a large program takes a few hundred MiB. */
#define MIN_MEMORY_LIMIT (UINT64_C(2) << 30)

/* The first two numbers in a file. One that is missing, or is "max" or -1, comes back as 0. */
static void read_numbers(const char *folder, const char *name, uint64_t numbers[2])
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char text[64], *rest = text;
    if (!os_read_text(path, text, sizeof text) || !g_ascii_isdigit(text[0]))
        text[0] = '\0';
    for (int i = 0; i < 2; i++)
        numbers[i] = g_ascii_strtoull(rest, &rest, 10);
}

/* The second name of each pair is that of cgroups version 1. */
static unsigned apply_limits(const char *folder, unsigned processors)
{
    uint64_t memory[2], quota[2], period[2];
    read_numbers(folder, "memory.max", memory);
    if (!memory[0])
        read_numbers(folder, "memory.limit_in_bytes", memory);
    if (memory[0] && memory[0] < MIN_MEMORY_LIMIT)
        return 0;
    read_numbers(folder, "cpu.max", quota);
    if (!quota[0]) {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] && quota[1] ? (unsigned)MIN(processors, quota[0] / quota[1]) : processors;
}

/* Time at idle priority counts against a cgroup's quota too, and would get the program throttled. */
static unsigned apply_cgroup_limits(unsigned processors)
{
    char text[8192];
    if (!os_read_text("/proc/self/cgroup", text, sizeof text))
        return processors;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_autofree char *folder = g_build_filename(CGROUP_ROOT, fields[1], fields[2], NULL);
        for (; g_str_has_prefix(folder, CGROUP_ROOT); *strrchr(folder, '/') = '\0')
            processors = apply_limits(folder, processors);
    }
    return processors;
}

unsigned idle_work_prepare(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        os_write(fd, "1000", strlen("1000"));
        close(fd);
    }
    cpu_set_t allowed;
    bool has_affinity = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return apply_cgroup_limits(has_affinity ? (unsigned)CPU_COUNT(&allowed) : g_get_num_processors());
}

bool idle_work_has_processor(unsigned processors)
{
    /* As in "0.52 0.58 0.59 2/415 9321", where two threads are runnable. The caller is one of them. */
    char text[128];
    char *slash = os_read_text("/proc/loadavg", text, sizeof text) ? strchr(text, '/') : NULL;
    if (slash)
        *slash = '\0';
    const char *runnable = slash ? strrchr(text, ' ') : NULL;
    return runnable && g_ascii_strtoull(runnable, NULL, 10) <= processors;
}

bool idle_work_lower_priority(void)
{
    return sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) == 0;
}

bool idle_work_restore_priority(void)
{
    struct sched_param parameters;
    int policy = sched_getscheduler(0);
    g_autoptr(GDir) threads = g_dir_open("/proc/self/task", 0, NULL);
    /* In a /proc of another PID namespace, these ids would be those of other processes. */
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    bool is_restored = threads && self && strtol(self, NULL, 10) == getpid() && sched_getparam(0, &parameters) == 0;
    for (const char *id; is_restored && (id = g_dir_read_name(threads));)
        is_restored = sched_setscheduler((pid_t)strtol(id, NULL, 10), policy, &parameters) == 0 || errno == ESRCH;
    return is_restored;
}

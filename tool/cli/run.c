#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/directory/create.h"
#include "format/directory/ring_space.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/memory.h"
#include "settings/manifest.h"
#include "settings/output_name.h"
#include "tool/capture/formatting.h"
#include "tool/cli/child.h"
#include "tool/cli/cli.h"
#include "tool/cli/program.h"
#include "tool/cli/summary.h"

/* As env has them. */
enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static const struct {
    const char *flag, *variable;
    const char *implied_value; /* of a switch */
} settings_by_flag[] = {
    {"rate", RATE_VARIABLE, NULL},
    {"output", OUTPUT_VARIABLE, NULL},
    {"max-size", "SPALL_ALLOC_MAX_SIZE", NULL},
    {"max-spall-size", "SPALL_ALLOC_MAX_SPALL_SIZE", NULL},
    {"no-export", "SPALL_ALLOC_EXPORT", "0"},
    {"no-follow", "SPALL_ALLOC_FOLLOW", "0"},
    {"seed", "SPALL_ALLOC_SEED", NULL},
    {"mute", "SPALL_ALLOC_MUTE", "1"},
    {"ring", "SPALL_ALLOC_RING", NULL},
    {"keep-slow", "SPALL_ALLOC_KEEP_SLOW", NULL},
    {"paused", "SPALL_ALLOC_PAUSED", "1"},
    {"only", "SPALL_ALLOC_ONLY", NULL},
    {"skip", "SPALL_ALLOC_SKIP", NULL},
    {"min-duration", "SPALL_ALLOC_MIN_DURATION", NULL},
    {"max-depth", "SPALL_ALLOC_MAX_DEPTH", NULL},
};

/* NULL unless the flag takes a list. */
static char *join_repeats(const struct invocation *invocation, const char *name)
{
    if (strcmp(name, "only") != 0 && strcmp(name, "skip") != 0)
        return NULL;
    GString *list = g_string_new("");
    for (guint i = 0; i < invocation->flags->len; i++) {
        const struct given_flag *given = &g_array_index(invocation->flags, struct given_flag, i);
        if (strcmp(given->flag->name, name) == 0)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", given->value);
    }
    return g_string_free(list, FALSE);
}

/* Flags become variables, which is how they win and how they reach every process of the tree. */
static bool read_settings(const struct invocation *invocation, struct settings *settings, struct error *error)
{
    settings_set_defaults(settings);
    for (size_t i = 0; i < G_N_ELEMENTS(settings_by_flag); i++) {
        const char *value = cli_flag(invocation, settings_by_flag[i].flag);
        if (!value)
            continue;
        if (settings_by_flag[i].implied_value)
            value = settings_by_flag[i].implied_value;
        g_autofree char *shown_as = g_strconcat("--", settings_by_flag[i].flag, NULL);
        if (!settings_apply(settings, settings_by_flag[i].variable, shown_as, value, error))
            return false;
        g_autofree char *all = join_repeats(invocation, settings_by_flag[i].flag);
        g_setenv(settings_by_flag[i].variable, all ? all : value, TRUE);
    }
    return settings_from_environment(settings, error);
}

static bool make_capture(const struct settings *settings, const char *path, pid_t pid,
                         struct capture_directory *directory, struct error *error)
{
    char timeline[PATH_MAX];
    struct error cause;
    if (!output_name_expand(settings->output, short_path(path), (uint32_t)pid, timeline, &cause))
        return error_set(error, "bad output name '%.200s': %.400s", settings->output, cause.text);
    struct manifest manifest;
    manifest_describe(&manifest, settings, short_path(path), (uint32_t)pid);
    manifest.flags |= MANIFEST_SUPERVISED;
    manifest.obstacle = program_obstacle(path);
    if (!capture_directory_create(timeline, &manifest, directory, error))
        return false;
    if (directory->detour.text[0])
        cli_say("%s", directory->detour.text);
    return true;
}

static void note_end(int manifest_fd, int wait_status)
{
    uint32_t status = (uint32_t)wait_status;
    uint64_t now = os_monotonic_ns();
    os_write_at(manifest_fd, &(struct iovec){&status, sizeof status}, 1, offsetof(struct manifest, first_wait_status));
    os_write_at(manifest_fd, &(struct iovec){&now, sizeof now}, 1, offsetof(struct manifest, first_end_ns));
    /* From here on, only the processes that outlive the first keep the recording going. */
    os_file_lock(manifest_fd, FILE_LOCK_BEING_READ);
    os_file_unlock(manifest_fd, FILE_LOCK_IN_USE);
}

/* In a process of its own, so that whatever befalls the export, the exit status stays the program's. */
static void conclude(const struct capture_directory *directory, const struct settings *settings)
{
    g_autofree char *timeline = g_strconcat(directory->folder, directory->timeline_name, NULL);
    pid_t exporter = settings->exports ? fork() : -1;
    int status = 0;
    if (exporter <= 0)
        status = !summary_conclude(directory->capture, settings->exports ? timeline : NULL, settings->max_spall_size);
    if (exporter == 0)
        exit(status);
    if (exporter > 0 && waitpid(exporter, &status, 0) == exporter && status != 0 && status != W_EXITCODE(1, 0))
        cli_say("no timeline was written; to make it, run: spall-alloc export '%s' -o '%s'", directory->capture,
                timeline);
}

static int refuse_program(const char *name, int cause, bool exists)
{
    if (cause == ENOENT && exists)
        cli_say("cannot run %s: its interpreter or loader was not found", name);
    else if (cause == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
        cli_say("cannot run %s: not found in PATH; for the file here, write ./%s", name, name);
    else
        cli_say("cannot run %s: %s", name, g_strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static struct settings recording_settings;
static struct capture_directory recording;

/* A server's workers may have given up the right to do this, and its first process may be idle. */
static void reclaim_ring_space(void)
{
    static struct manifest *manifest;
    if (!manifest && os_mapping_is_safe(recording.manifest_fd))
        manifest = os_map_file(recording.manifest_fd, 0, sizeof *manifest);
    if (manifest && ring_space_needs_sweep(manifest))
        ring_space_sweep(manifest, recording_settings.ring_size, recording.capture);
}

static int run(struct invocation *invocation)
{
    struct error error;
    if (invocation->operand_count == 0)
        return cli_refuse(invocation, "run needs a program, as in: %s", invocation->command->example);
    if (!read_settings(invocation, &recording_settings, &error) ||
        !program_set_preloads(cli_flag(invocation, "allocator"), &error))
        return cli_refuse(invocation, "%s", error.text);
    const char *name = invocation->operands[0];
    g_autofree char *path = program_find(name);
    if (!path)
        return refuse_program(name, errno, false);

    struct child child;
    if (!child_prepare(&child, path, invocation->operands))
        return cli_refuse(invocation, "cannot start a process: %s", g_strerror(errno));
    if (!make_capture(&recording_settings, path, child.pid, &recording, &error)) {
        child_cancel(&child);
        return cli_refuse(invocation, "%s", error.text);
    }
    int cause = child_start(&child, recording.capture);
    if (cause) {
        capture_directory_remove(AT_FDCWD, recording.capture);
        return refuse_program(name, cause, true);
    }
    int wait_status = child_wait(&child, recording_settings.ring_size ? reclaim_ring_space : NULL);
    note_end(recording.manifest_fd, wait_status);
    conclude(&recording, &recording_settings);
    return child_imitate(wait_status);
}

const struct command run_command = {
    .name = "run",
    .summary = "Record a program, and write its timeline",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .example = "spall-alloc run --rate 1% -o app.spall -- ./app",
    .flags =
        (const struct flag[]){
            {"rate", 0, "RATE", "a probability (0.01, 1%, 1/100), one sample per SIZE (512KiB), or auto (default)"},
            {"output", 'o', "NAME", "default %n-%p.spall; %n program, %p pid, %h host, %q{VAR} a variable"},
            {"max-size", 0, "SIZE", "recording stops when the capture is this large (default 1GiB)"},
            {"max-spall-size", 0, "SIZE", "past this, the .spall leaves out the shortest calls (default 256MiB)"},
            {"no-export", 0, NULL, "leave only the capture"},
            {"no-follow", 0, NULL, "record only the first process, and not its children"},
            {"seed", 0, "NUMBER", "make the sampling repeatable"},
            {"allocator", 0, "jemalloc", "run the program on jemalloc"},
            {"paused", 0, NULL, "record nothing until `spall-alloc ctl CAPTURE start`"},
            {"ring", 0, "SIZE", "keep only the newest SIZE of events"},
            {"mute", 0, NULL, "stop tracing functions that prove tiny and hot"},
            {"keep-slow", 0, "FUNCTION:TIME", "keep calls only inside that function or scope, when it runs so long"},
            {"only", 0, "FUNCTIONS", "keep calls only inside these; a list with commas, * and ?"},
            {"skip", 0, "FUNCTIONS", "do not trace these"},
            {"min-duration", 0, "TIME", "drop calls that are shorter"},
            {"max-depth", 0, "N", "drop calls that are nested deeper"},
            {0},
        },
    .usage_status = STATUS_OWN_FAILURE,
    .stops_at_operand = true,
    .run = run,
};

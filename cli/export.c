#include "cli/export.h"

#include <errno.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "os/file.h"
#include "settings/settings.h"

struct export_format {
    const char *name;
    const char *extension;
    void (*write)(const struct export_job *);
};

static const struct export_format formats[] = {
    {"spall", ".spall", export_spall},
    {"chrome", ".json", export_chrome},
};

static bool is_inside_capture(const struct capture *capture, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;
    return strcmp(path, "-") != 0 && stat(folder, &status) == 0 &&
           os_file_is(capture->folder, &(struct os_file_id){status.st_dev, status.st_ino});
}

bool export_to_file(struct export_job *job, void (*write)(const struct export_job *), const char *path)
{
    if (is_inside_capture(job->capture, path)) {
        cli_say("cannot write %s: it is inside the capture", path);
        return false;
    }
    struct destination *destination = destination_open(path);
    if (!destination)
        return false;
    job->output = &destination->output;
    progress_start("exporting", 2);
    write(job);
    bool is_written = destination_commit(destination);
    /* Saving over damaged names would hide the damage, and lose what a newer version wrote. */
    if (!job->capture->has_damaged_names && !names_save(job->names, job->capture) && !job->capture->saved_symbols)
        findings_add_note(job->findings,
                          "the names could not be saved in the capture (%s), so it still needs the binaries",
                          g_strerror(errno));
    findings_gather_names(job->findings, job->names);
    progress_clear();
    return is_written;
}

static const struct export_format *choose_format(const char *name, const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (name ? g_ascii_strcasecmp(name, formats[i].name) == 0 : g_str_has_suffix(path, formats[i].extension))
            return &formats[i];
    return name ? NULL : formats;
}

static int run(struct invocation *invocation)
{
    const char *path = cli_flag(invocation, "output");
    const char *size = cli_flag(invocation, "max-spall-size");
    if (invocation->operand_count != 1 || !path || !path[0])
        return cli_refuse(invocation, "export needs one capture and -o FILE, as in: %s", invocation->command->example);
    const struct export_format *format = choose_format(cli_flag(invocation, "format"), path);
    if (!format)
        return cli_refuse(invocation, "there is no format '%s'; use spall or chrome", cli_flag(invocation, "format"));
    struct settings settings;
    struct problem problem;
    const char *variable = "SPALL_ALLOC_MAX_SPALL_SIZE";
    const char *value = size ? size : settings_variable(variable);
    settings_set_defaults(&settings);
    if (value && !settings_apply(&settings, variable, size ? "--max-spall-size" : variable, value, &problem))
        return cli_refuse(invocation, "%s", problem.text);
    if (cli_flag(invocation, "summary"))
        return summary_conclude(invocation->operands[0], path, settings.max_spall_size) ? STATUS_DONE
                                                                                        : STATUS_BAD_INPUT;

    struct findings findings;
    findings_init(&findings);
    struct export_job job = {.names = names_new(), .findings = &findings, .max_spall_size = settings.max_spall_size};
    job.capture = cli_open_capture(invocation->operands[0], job.names);
    bool is_done = job.capture && export_to_file(&job, format->write, path);
    if (is_done)
        cli_say_findings(&findings);
    findings_clear(&findings);
    capture_close(job.capture);
    names_free(job.names);
    return is_done ? STATUS_DONE : STATUS_BAD_INPUT;
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a capture in a format that other tools open",
    .operands = "CAPTURE -o FILE",
    .example = "spall-alloc export app.capture --format chrome -o app.json",
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE", "where to write; - is standard output"},
            {"format", 0, "FORMAT", "spall or chrome (default: by FILE's extension, else spall)"},
            {"max-spall-size", 0, "SIZE", "past this, a .spall leaves out the shortest calls (default 256MiB)"},
            {"summary", 0, NULL, NULL},
            {0},
        },
    .usage_status = STATUS_BAD_INPUT,
    .run = run,
};

#include <stdio.h>
#include <unistd.h>

#include "settings/quantity.h"
#include "tool/capture/formatting.h"
#include "tool/cli/exports/export.h"
#include "tool/cli/leak_figures.h"
#include "tool/cli/progress.h"
#include "tool/cli/query_context.h"
#include "tool/viewer/browser.h"
#include "tool/viewer/data/page.h"

struct view_job {
    struct export_job export; /* must be first: write_page casts a pointer to it to the whole struct */
    struct query_context *context;
    uint64_t max_size;
};

static void write_page(const struct export_job *export)
{
    const struct view_job *view = (const struct view_job *)export;
    struct export_job job = *export;
    job.diagnostics = &view->context->diagnostics;
    query_warn_about_window(view->context);
    struct scan_overview scans = {0};
    scan_overview_add(&scans, job.captures->pdata[0]);
    if (scans.scanned > 0)
        require_leak_scan(job.captures->pdata[0], job.diagnostics);
    progress_start("reading", 2);
    page_write(&job, view->max_size);
}

static bool write_to(struct query_context *context, const char *path, uint64_t max_size)
{
    /* page_write gathers the warnings about names, and export_to_file gathers them again. Keep only its notes. */
    struct diagnostics export_diagnostics;
    diagnostics_init(&export_diagnostics);
    struct view_job job = {{.captures = context->captures,
                            .names = context->names,
                            .query = context->query,
                            .infers_spans = true,
                            .diagnostics = &export_diagnostics},
                           context,
                           max_size};
    bool is_written = export_to_file(&job.export, write_page, path);
    EACH_POINTER (const char, note, export_diagnostics.notes)
        diagnostics_add_note(&context->diagnostics, "%s", note);
    diagnostics_clear(&export_diagnostics);
    return is_written;
}

static bool is_viewer_page(const char *path)
{
    char start[sizeof PAGE_SIGNATURE - 1];
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    bool is_ours = file && fread(start, sizeof start, 1, file) == 1 && memcmp(start, PAGE_SIGNATURE, sizeof start) == 0;
    if (file)
        fclose(file);
    return is_ours;
}

/* Prefers a path beside the capture, since a sandboxed browser may not be able to read /tmp. Uses a temporary folder
 * if that path cannot be written, or holds anything but an earlier viewer page. */
static char *choose_path(const struct capture *capture)
{
    g_autofree char *absolute = g_canonicalize_filename(capture->path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    g_autofree char *beside = g_strconcat(absolute, ".html", NULL);
    if (access(folder, W_OK) == 0 && !g_file_test(beside, G_FILE_TEST_IS_SYMLINK) &&
        (!g_file_test(beside, G_FILE_TEST_EXISTS) || is_viewer_page(beside)))
        return g_steal_pointer(&beside);
    g_autoptr(GError) error = NULL;
    g_autofree char *temporary = g_dir_make_tmp("spall-alloc-XXXXXX", &error);
    if (!temporary)
        cli_say("cannot write %s, nor to a temporary folder (%s); give -o FILE.html", beside, error->message);
    return temporary ? g_build_filename(temporary, short_path(beside), NULL) : NULL;
}

int view_main(struct invocation *invocation)
{
    AUTO_QUERY_CONTEXT context;
    uint64_t max_size = 0;
    const char *output = cli_flag(invocation, "output");
    if (!query_start(&context, invocation, 0) || !flag_quantity(invocation, "max-size", parse_size, &max_size))
        return STATUS_BAD_INPUT;
    if (max_size < MIN_PAGE_SIZE)
        return cli_fail(invocation, "bad --max-size '%s': a page needs at least %s", cli_flag(invocation, "max-size"),
                        format_bytes(MIN_PAGE_SIZE).text);
    if (invocation->operand_count != 1)
        return cli_fail(invocation, "view needs one capture, as in: %s", invocation->command->example);
    if (output && !output[0])
        return cli_fail(invocation, "-o needs a file name, as in: -o app.html");
    if (!query_open(&context, invocation->operands, 1))
        return STATUS_BAD_INPUT;
    g_autofree char *path = output ? g_strdup(output) : choose_path(context.captures->pdata[0]);
    if (!path || !write_to(&context, path, max_size))
        return STATUS_BAD_INPUT;
    cli_say_diagnostics(&context.diagnostics);
    g_autofree char *failure = output ? NULL : browser_open(path);
    if (failure)
        cli_say("wrote %s; open it in a web browser, since none could be started (%s)", path, failure);
    else if (strcmp(path, "-") != 0)
        cli_say("wrote %s%s", path, output ? "" : ", and opened it in your browser");
    return STATUS_DONE;
}

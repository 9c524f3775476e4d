#include <stdio.h>
#include <unistd.h>

#include "settings/quantity.h"
#include "tool/capture/formatting.h"
#include "tool/cli/export.h"
#include "tool/cli/progress.h"
#include "tool/cli/query_context.h"
#include "tool/viewer/browser.h"
#include "tool/viewer/data/page.h"

struct view_job {
    struct export_job export; /* first, so that write_page can get from it to the rest */
    struct query_context *context;
    uint64_t max_size;
};

static void write_page(const struct export_job *export)
{
    const struct view_job *view = (const struct view_job *)export;
    struct export_job job = *export;
    job.diagnostics = &view->context->diagnostics;
    query_check_window(view->context);
    progress_start("reading", 2);
    page_write(&job, view->max_size);
}

static bool write_to(struct query_context *context, const char *path, uint64_t max_size)
{
    /* The page has gathered the warnings about names already, so of what the export adds only its notes are new. */
    struct diagnostics later;
    diagnostics_init(&later);
    struct view_job job = {{.captures = context->captures,
                            .names = context->names,
                            .query = context->query,
                            .infers_spans = true,
                            .diagnostics = &later},
                           context,
                           max_size};
    bool is_written = export_to_file(&job.export, write_page, path);
    EACH_POINTER (const char, note, later.notes)
        diagnostics_add_note(&context->diagnostics, "%s", note);
    diagnostics_clear(&later);
    return is_written;
}

static bool is_page(const char *path)
{
    char start[sizeof PAGE_SIGNATURE - 1];
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    bool is_ours = file && fread(start, sizeof start, 1, file) == 1 && memcmp(start, PAGE_SIGNATURE, sizeof start) == 0;
    if (file)
        fclose(file);
    return is_ours;
}

/* Beside the capture, where sandboxed browsers can read it too; but never over a file that is not a page of ours. */
static char *choose_path(const struct capture *capture)
{
    g_autofree char *whole = g_canonicalize_filename(capture->path, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    g_autofree char *beside = g_strconcat(whole, ".html", NULL);
    if (access(folder, W_OK) == 0 && !g_file_test(beside, G_FILE_TEST_IS_SYMLINK) &&
        (!g_file_test(beside, G_FILE_TEST_EXISTS) || is_page(beside)))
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
        return cli_refuse(invocation, "bad --max-size '%s': a page needs at least %s", cli_flag(invocation, "max-size"),
                          format_bytes(MIN_PAGE_SIZE).text);
    if (invocation->operand_count != 1)
        return cli_refuse(invocation, "view needs one capture, as in: %s", invocation->command->example);
    if (output && !output[0])
        return cli_refuse(invocation, "-o needs a file name, as in: -o app.html");
    if (!query_open(&context, invocation->operands, 1))
        return STATUS_BAD_INPUT;
    g_autofree char *path = output ? g_strdup(output) : choose_path(context.captures->pdata[0]);
    if (!path || !write_to(&context, path, max_size))
        return STATUS_BAD_INPUT;
    cli_say_diagnostics(&context.diagnostics);
    g_autofree char *why_not = output ? NULL : browser_open(path);
    if (why_not)
        cli_say("wrote %s; open it in a web browser, since none could be started (%s)", path, why_not);
    else if (strcmp(path, "-") != 0)
        cli_say("wrote %s%s", path, output ? "" : ", and opened it in your browser");
    return STATUS_DONE;
}

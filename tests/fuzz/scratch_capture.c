#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/export/export.h"
#include "tool/export/merge.h"
#include "tool/report/slow_calls.h"

enum { TIMELINE_EXPORTS = 3 };

/* Takes the place of binary_open. Binaries are libdw's to parse, and reading libc's would take all the time. */
struct binary *open_no_binary(const struct binary_identity *places, size_t count,
                              const char **why_not) __asm__("__wrap_binary_open");

struct binary *open_no_binary(const struct binary_identity *places, size_t count, const char **why_not)
{
    (void)places, (void)count;
    *why_not = "is missing";
    return NULL;
}

const char *fuzz_put_file(const char *name, const void *data, size_t size)
{
    static char *folder;
    if (!folder)
        folder = g_dir_make_tmp("fuzz-XXXXXX.capture", NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    g_assert_true(os_write(fd, data, size) && ftruncate(fd, (off_t)size) == 0);
    close(fd);
    return folder;
}

void fuzz_read(const char *capture_path, const char *foreign_path)
{
    static void (*const exports[])(const struct export_job *) = {export_spall, export_spall_native, export_chrome,
                                                                 export_pprof, export_folded,       export_csv};
    static struct output output;
    if (!output.fd)
        output.fd = open("/dev/null", O_WRONLY);
    struct error error;
    struct capture *capture = capture_path ? capture_open(capture_path, &error) : NULL;
    if (capture_path && !capture)
        return;
    struct diagnostics diagnostics;
    g_autoptr(GPtrArray) captures = g_ptr_array_new();
    struct export_job job = {captures, NULL, names_new(), DEFAULT_QUERY, METRIC_PEAK, 4096, true, &diagnostics, &output,
                             3,        4};
    diagnostics_init(&diagnostics);
    if (capture) {
        g_ptr_array_add(captures, capture);
        names_load_saved(job.names, capture);
    }
    job.merge = foreign_path ? merge_open(foreign_path, capture, NULL, job.names, &diagnostics, &error) : NULL;
    for (size_t i = 0; i < (job.merge ? TIMELINE_EXPORTS : foreign_path ? 0 : G_N_ELEMENTS(exports)); i++) {
        job.query.window = i == 1 ? (struct window){1000, 5000000} : DEFAULT_QUERY.window;
        output.size = 0;
        exports[i](&job);
        g_assert_true((exports[i] != export_spall && exports[i] != export_spall_native) ||
                      output.size <= job.max_spall_size);
    }
    if (capture && !foreign_path) {
        job.metric = METRIC_LOST;
        export_csv(&job);
        export_folded(&job);
        struct slow_calls found;
        slow_calls_find(&found, capture, job.names, &job.query, "*", 3);
        slow_calls_clear(&found);
        g_variant_unref(g_variant_ref_sink(capture_make_seals(capture)));
    }
    diagnostics_gather_names(&diagnostics, job.names);
    diagnostics_clear(&diagnostics);
    merge_close(job.merge);
    names_free(job.names);
    capture_close(capture);
}

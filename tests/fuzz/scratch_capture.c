#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/export.h"
#include "os/file.h"

/* Takes the place of binary_open. Binaries are libdw's to parse, and reading libc's would take all the time. */
struct binary *open_no_binary(const struct binary_identity *identity,
                              const char **why_not) __asm__("__wrap_binary_open");

struct binary *open_no_binary(const struct binary_identity *identity, const char **why_not)
{
    (void)identity;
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

void fuzz_read_capture(const char *path)
{
    static void (*const exports[])(const struct export_job *) = {export_spall, export_chrome};
    static struct output output;
    if (!output.fd)
        output.fd = open("/dev/null", O_WRONLY);
    struct problem problem;
    struct capture *capture = capture_open(path, &problem);
    if (!capture)
        return;
    struct findings findings;
    struct export_job job = {
        .capture = capture, .names = names_new(), .findings = &findings, .output = &output, .max_spall_size = 4096};
    findings_init(&findings);
    names_learn_saved(job.names, capture);
    for (size_t i = 0; i < G_N_ELEMENTS(exports); i++)
        exports[i](&job);
    findings_gather_names(&findings, job.names);
    g_variant_unref(g_variant_ref_sink(capture_make_seals(capture)));
    findings_clear(&findings);
    names_free(job.names);
    capture_close(capture);
}

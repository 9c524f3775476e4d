#include "tool/cli/exports/overwrite.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/directory/create.h"
#include "format/rss_file.h"
#include "tool/cli/cli.h"
#include "tool/cli/exports/destination.h"
#include "tool/symbols/sources.h"
#include "tool/viewer/data/page.h"

#define PART_OF_CAPTURE "it is a file of a capture"

/* What a file's first bytes show it to be. */
static const struct signature_rule {
    const char *start;
    const char *refusal; /* NULL for one of our outputs */
} signatures[] = {
    {"\177ELF", "it is an executable or a library"},
    {"!<arch>\n", "it is a library"},
    {"!<thin>\n", "it is a library"},
    {"#!", "it is a script"},
    {MANIFEST_MAGIC, PART_OF_CAPTURE},
    {IMAGE_MAGIC, PART_OF_CAPTURE},
    {NAMES_MAGIC, PART_OF_CAPTURE},
    {RSS_MAGIC, PART_OF_CAPTURE},
    {"\x0d\xf0\xad\x0b", NULL}, /* spall */
    {"\x0d\xf0\xad\xab", NULL}, /* spall-native */
    {"{\"traceEvents\":[", NULL},
    {"\x1f\x8b", NULL}, /* pprof, which is gzip */
    {"time_ns,size,type,weight,", NULL},
    {PAGE_SIGNATURE, NULL},
};

static bool has_output_extension(const char *path)
{
    return g_regex_match_simple("\\.(spall|json|pprof|prof|pb|gz|folded|csv|html?|out|(?<!CMakeLists\\.)txt)$", path,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Each line ends in a count, and the last may be cut off. "print 1" does too, so some line must have two frames. */
static bool looks_folded(const char *start, bool is_cut)
{
    const char *pattern = is_cut ? "\\A([^\\n]+ \\d+\\n)+[^\\n]*\\z" : "\\A([^\\n]+ \\d+\\n)+\\z";
    return g_regex_match_simple(pattern, start, G_REGEX_RAW, 0) &&
           g_regex_match_simple("\\S;\\S", start, G_REGEX_RAW, 0);
}

static bool holds_for_any_module(const GPtrArray *captures, const struct os_file_id *file,
                                 bool (*test)(const char *path, const struct os_file_id *file))
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH_POINTER (struct capture, capture, captures) {
        EACH_POINTER (struct process, process, capture->processes) {
            for (guint i = 0; i < process->modules->len; i++) {
                const char *path = g_array_index(process->modules, struct recorded_module, i).identity.path;
                if (g_hash_table_add(seen, (void *)path) && test(path, file))
                    return true;
            }
        }
    }
    return false;
}

static const char *judge_contents(const char *path, const struct stat *status, const GPtrArray *captures)
{
    const struct os_file_id file = {status->st_dev, status->st_ino};
    char start[64 << 10] = "";
    os_read_text(path, start, sizeof start);
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
        if (g_str_has_prefix(start, signatures[i].start))
            return signatures[i].refusal;
    if (holds_for_any_module(captures, &file, os_path_is))
        return "it is an executable or a library of the capture";
    bool is_folded = looks_folded(start, status->st_size >= (off_t)sizeof start);
    /* This spares a repeated export the search of all the debug information. */
    if (is_folded && has_output_extension(path))
        return NULL;
    if (holds_for_any_module(captures, &file, sources_include))
        return "it is a source file of the recorded program";
    if (status->st_size == 0)
        return NULL;
    if (status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
        return "it is executable";
    return is_folded || has_output_extension(path) ? NULL
                                                   : "it is not an earlier output, and may be a script or a source";
}

/* A capture whose manifest is damaged is known only if it is one of `captures`. */
static bool is_capture(const char *path, const GPtrArray *captures)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct os_file_id id = {0};
    os_file_identify(folder, &id);
    bool is_found = capture_directory_is_capture(folder);
    EACH_POINTER (struct capture, capture, captures)
        is_found |= os_file_is(capture->directory_fd, &id);
    close(folder);
    return is_found;
}

static bool is_linked_into(const struct capture *capture, const struct os_file_id *file)
{
    g_autoptr(GDir) listing = g_dir_open(capture->path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(capture->path, name, NULL);
        if (os_path_is(path, file))
            return true;
    }
    return false;
}

static const char *judge_file(const char *path, const struct stat *status, const GPtrArray *captures)
{
    EACH_POINTER (struct capture, capture, captures)
        if (status->st_nlink > 1 && is_linked_into(capture, &(struct os_file_id){status->st_dev, status->st_ino}))
            return PART_OF_CAPTURE;
    return judge_contents(path, status, captures);
}

bool overwrite_is_allowed(const char *path, const GPtrArray *captures)
{
    if (!destination_is_file(path))
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    if (is_capture(folder, captures)) {
        cli_say("cannot write %s: it is inside the capture; give -o a path outside it", path);
        return false;
    }
    struct stat status;
    const char *refusal =
        lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? judge_file(path, &status, captures) : NULL;
    if (refusal)
        cli_say("will not replace %s: %s; give -o another name", path, refusal);
    return !refusal;
}

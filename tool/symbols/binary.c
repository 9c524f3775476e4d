#include "tool/symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/symbols/debug_info.h"
#include "tool/symbols/symbol_table.h"

struct binary {
    Dwfl *session;
    struct binary_parts parts;
};

/* libdw verifies a separate debug file by build id or checksum. It uses debuginfod only if DEBUGINFOD_URLS is set. */
static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo,
                                         .section_address = dwfl_offline_section_address};

Dwfl_Module *binary_open_module(const char *path, int fd, Dwfl **session)
{
    *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = *session ? dwfl_report_elf(*session, path, path, fd, 0, true) : NULL;
    if (module)
        dwfl_report_end(*session, NULL, NULL);
    return module;
}

static bool has_build_id(int fd, const char *wanted)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *id = NULL;
    ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    g_autoptr(GString) hex = g_string_new("");
    for (ssize_t i = 0; i < length; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)id)[i]);
    elf_end(elf);
    return g_str_has_prefix(hex->str, wanted);
}

static int open_if_unchanged(const char *path, const struct binary_identity *identity, const char **error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        *error = "is missing";
        return -1;
    }
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        *error = "cannot be read";
        return -1;
    }
    uint64_t modified_ns = file_modified_ns(&status);
    if (identity->build_id[0]
            ? has_build_id(fd, identity->build_id)
            : (uint64_t)status.st_size == identity->file_size && modified_ns == identity->file_modified_ns)
        return fd;
    *error = "has changed since it was recorded";
    close(fd);
    return -1;
}

struct binary *binary_open(const struct binary_identity *identity, const char **error)
{
    g_autofree char *debug_path = NULL;
    const char *path = identity->path;
    int fd = open_if_unchanged(path, identity, error);
    if (fd < 0 && strlen(identity->build_id) > 2) {
        const char *unused;
        debug_path =
            g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", identity->build_id, identity->build_id + 2);
        path = debug_path;
        fd = open_if_unchanged(path, identity, &unused);
    }
    if (fd < 0)
        return NULL;
    struct stat status;
    uint64_t modified_ns = fstat(fd, &status) == 0 && !debug_path ? file_modified_ns(&status) : 0;
    Dwfl *session;
    Dwfl_Module *module = binary_open_module(path, fd, &session);
    if (!module) {
        *error = "is not a readable ELF file";
        close(fd);
        dwfl_end(session);
        return NULL;
    }
    struct binary *binary = g_new0(struct binary, 1);
    binary->session = session;
    binary->parts = (struct binary_parts){module, symbol_table_read(module), debug_info_open(module), modified_ns};
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    symbol_table_free(binary->parts.symbols);
    debug_info_close(binary->parts.debug_info);
    dwfl_end(binary->session);
    g_free(binary);
}

const struct binary_parts *binary_parts(const struct binary *binary)
{
    return &binary->parts;
}

/* The symbol's name is preferred, because it is the public name where DWARF has an internal alias. */

struct source_frame binary_function_at(struct binary *binary, uint64_t address)
{
    struct source_frame frame = debug_info_function_at(binary->parts.debug_info, address);
    const char *symbol = symbol_table_find(binary->parts.symbols, address);
    if (symbol)
        frame.function = symbol;
    return frame;
}

void binary_frames_before(struct binary *binary, uint64_t address, GArray *frames)
{
    debug_info_frames_at(binary->parts.debug_info, address - 1, frames);
    const char *symbol = symbol_table_find(binary->parts.symbols, address - 1);
    if (symbol)
        g_array_index(frames, struct source_frame, frames->len - 1).function = symbol;
}

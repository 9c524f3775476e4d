#include "tool/cli/recording/program.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/cpu.h"
#include "tool/cli/recording/linux/supervision.h"

#define JEMALLOC "libjemalloc.so.2"

static bool is_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return is_runnable(name) ? g_strdup(name) : NULL;
    const char *search_path = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "/bin:/usr/bin", ":", -1);
    int cause = ENOENT;
    for (char **folder = folders; *folder && name[0]; folder++) {
        g_autofree char *path = g_build_filename(**folder ? *folder : ".", name, NULL);
        if (is_runnable(path))
            return g_steal_pointer(&path);
        if (errno == EACCES && access(path, F_OK) == 0)
            cause = EACCES;
    }
    errno = cause;
    return NULL;
}

static enum obstacle elf_obstacle(Elf *elf)
{
    GElf_Ehdr header;
    size_t count = 0;
    if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count) != 0)
        return OBSTACLE_NONE;
    if (header.e_machine != CPU_ELF_MACHINE || gelf_getclass(elf) != ELFCLASS64)
        return OBSTACLE_OTHER_CPU;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP)
            return OBSTACLE_NONE;
    }
    return OBSTACLE_STATIC;
}

enum obstacle program_obstacle(const char *path)
{
    if (os_gains_privileges(path))
        return OBSTACLE_PRIVILEGED;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return OBSTACLE_NONE;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    enum obstacle obstacle = elf_obstacle(elf);
    elf_end(elf);
    close(fd);
    return obstacle;
}

char *program_find_library(struct error *error)
{
    /* In the build tree the library is beside the command. Once installed, it is at a fixed relative path. */
    static const char *const places[] = {".", LIBRARY_FROM_COMMAND};
    g_autofree char *command = os_command_path();
    g_autofree char *folder = g_path_get_dirname(command ? command : ".");
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *place = g_canonicalize_filename(places[i], folder);
        g_autofree char *path = g_build_filename(place, LIBRARY_SONAME, NULL);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&path);
    }
    error_set(error, "cannot find " LIBRARY_SONAME " beside this command, or in " LIBRARY_FROM_COMMAND);
    return NULL;
}

static void prepend_to_variable(const char *name, const char *value)
{
    const char *existing = g_getenv(name);
    g_autofree char *joined = existing && existing[0] ? g_strconcat(value, ":", existing, NULL) : g_strdup(value);
    g_setenv(name, joined, TRUE);
}

bool program_set_preloads(const char *allocator, struct error *error)
{
    if (allocator && g_ascii_strcasecmp(allocator, "jemalloc") != 0)
        return error_set(error, "bad --allocator '%.80s': the only choice is jemalloc", allocator);
    if (allocator && !os_can_preload(JEMALLOC))
        return error_set(error, "cannot find " JEMALLOC "; on Debian and Ubuntu it is in the package libjemalloc2");
    g_autofree char *library = program_find_library(error);
    if (!library)
        return false;
    if (strchr(library, ':'))
        return error_set(error, "cannot preload %.500s: LD_PRELOAD cannot hold a path that contains a colon", library);
    if (allocator)
        prepend_to_variable("LD_PRELOAD", JEMALLOC);
    /* The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH, so a folder with a space goes in the latter. */
    if (strchr(library, ' ')) {
        g_autofree char *folder = g_path_get_dirname(library);
        prepend_to_variable("LD_LIBRARY_PATH", folder);
    }
    prepend_to_variable("LD_PRELOAD", strchr(library, ' ') ? LIBRARY_SONAME : library);
    return true;
}

#include "tool/symbols/pe/windows_modules.h"

#include <string.h>

#include "tool/symbols/pe/windows_path.h"

/* Whether it is a DLL whose name is one of the stems and then a version, as in msvcp140_1.dll or libgomp-1.dll.
 * Microsoft's debug builds end in d. */
static bool is_one_of(const char *path, const char *const *stems)
{
    size_t length = strlen(path);
    if (length < strlen(".dll") || g_ascii_strcasecmp(path + length - strlen(".dll"), ".dll") != 0)
        return false;
    g_autofree char *name = g_ascii_strdown(windows_path_name(path), -1);
    for (; *stems; stems++) {
        if (!g_str_has_prefix(name, *stems))
            continue;
        const char *rest = name + strlen(*stems);
        rest += strspn(rest, rest[0] == '-' ? "-0123456789abcdef" : "0123456789_d");
        if (strcmp(rest, ".dll") == 0)
            return true;
    }
    return false;
}

bool windows_module_is_c_library(const char *path)
{
    static const char *const stems[] = {"msvcrt", "msvcr", "ucrtbase", NULL};
    return is_one_of(path, stems);
}

bool windows_module_is_kernel(const char *path)
{
    static const char *const stems[] = {"ntdll", "kernel32", "kernelbase", NULL};
    return is_one_of(path, stems);
}

bool windows_module_is_runtime(const char *path)
{
    static const char *const stems[] = {
        "vcruntime", "msvcp",    "vcomp",       "concrt",      "libstdc++", "libgcc_s_seh", "libwinpthread",
        "libc++",    "libssp",   "libunwind",   "libatomic",   "libgomp",   "libomp",       "libmcfgthread",
        "libgnat",   "libgnarl", "libgfortran", "libquadmath", NULL};
    return windows_module_is_c_library(path) || windows_module_is_kernel(path) || is_one_of(path, stems) ||
           (is_one_of(path, (const char *[]){"std", NULL}) && strchr(windows_path_name(path), '-'));
}

bool windows_module_is_system(const char *path)
{
    return windows_module_is_runtime(path) ||
           (windows_path_has_drive(path) && g_ascii_strncasecmp(path + 2, "/windows/", strlen("/windows/")) == 0);
}

bool windows_module_is_profiler(const char *path)
{
    static const char *const stems[] = {"libspall-alloc", "spall-alloc", NULL};
    return is_one_of(path, stems);
}

bool windows_source_is_runtime(const char *path)
{
    static const char *const folders[] = {"/mingw-w64-crt/", "/mingw-w64-libraries/", "/winpthreads/src/",
                                          "/libgcc/",        "/src/vctools/crt/",     NULL};
    for (const char *const *folder = folders; *folder; folder++)
        if (strstr(path, *folder))
            return true;
    return false;
}

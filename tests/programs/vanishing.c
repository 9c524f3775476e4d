/* Loads ./loaded.so in a way that leaves no path to it. With -DPLUGIN, this is that library. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "scenario.h"

#ifdef PLUGIN

CALLED static void PLUGIN(void)
{
    MARK(5001);
}

void plugin_work(void)
{
    PLUGIN();
    KEEP(0);
}

#else

static bool is(const char *scenario)
{
    return strcmp(arguments[1], scenario) == 0;
}

int main(int count, char **given)
{
    CHECK(count > 1);
    arguments = given;
    char path[4096];
    CHECK(realpath("loaded.so", path));
    if (is("descriptor") || is("memfd")) {
        int file = open(path, O_RDONLY), fd = is("memfd") ? memfd_create("plugin", 0) : file;
        CHECK(fd == file || sendfile(fd, file, NULL, 1 << 30) > 0);
        sprintf(path, "/proc/self/fd/%d", fd);
    }
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    if (is("memfd"))
        close((int)strtol(strrchr(path, '/') + 1, NULL, 10));
    if (is("unlinked") || is("memfd"))
        CHECK(unlink("loaded.so") == 0);
    if (is("replaced"))
        CHECK(rename("other.so", "loaded.so") == 0);
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    /* The loader reads the plugin's first page again here. */
    CHECK(dlsym(plugin, "plugin_work"));
    if (is("before_exit") || is("before_dlclose"))
        CHECK(unlink("loaded.so") == 0);
    if (is("before_dlclose"))
        CHECK(dlclose(plugin) == 0);
    if (is("killed"))
        raise(SIGKILL);
    return 0;
}

#endif

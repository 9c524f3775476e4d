/* libdebuginfod is opened on demand, as libdw does: it is optional, and loads libcurl and some thirty other libraries.
 */
#include "tool/symbols/debuginfod.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

#define LIBRARY_NAME "libdebuginfod.so.1"

/* A size of 0 says that the build id is in hex. Returns a descriptor, or a negative error. */
typedef int find_function(void *client, const char *build_id, int size, char **path);

static void *library, *client;

static bool has_servers(void)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    return urls && urls[0];
}

static bool start_client(void)
{
    static bool was_tried;
    if (!was_tried && (library = dlopen(LIBRARY_NAME, RTLD_LAZY))) {
        void *(*begin)(void) = (void *(*)(void))dlsym(library, "debuginfod_begin");
        client = begin ? begin() : NULL;
    }
    was_tried = true;
    return client;
}

char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id)
{
    if (!build_id[0] || !has_servers() || !start_client())
        return NULL;
    find_function *find = (find_function *)dlsym(library, kind == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable"
                                                                                        : "debuginfod_find_debuginfo");
    char *path = NULL;
    int fd = find ? find(client, build_id, 0, &path) : -1;
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

const char *debuginfod_error(void)
{
    return has_servers() && !start_client() ? "DEBUGINFOD_URLS is set, but " LIBRARY_NAME " is not installed" : NULL;
}

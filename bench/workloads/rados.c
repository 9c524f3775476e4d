/* Makes a librados context and nothing else: a short run whose backtraces lie in 147 MiB of DWARF, if Debian's
 * librados2-dbg is installed. It connects to nothing. Link with -l:librados.so.2. */
#include <stdio.h>

int rados_create(void **cluster, const char *user);
void rados_shutdown(void *cluster);

int main(void)
{
    void *cluster;
    if (rados_create(&cluster, NULL) != 0)
        return 1;
    rados_shutdown(cluster);
    puts("done");
    return 0;
}

/* jemalloc holds the lock of mallctl while it starts a thread, for which the loader calls calloc. */
#include "scenario.h"

#include <jemalloc/jemalloc.h>

int main(void)
{
    bool is_on = true;
    MARK(100);
    usleep(300000); /* so that a reading of the gauges is due */
    CHECK(mallctl("background_thread", NULL, NULL, &is_on, sizeof is_on) == 0);
    puts("done");
    return 0;
}

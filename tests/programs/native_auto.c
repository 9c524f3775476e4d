/* Written as a user of spall's own auto-tracing header would. */
#include "spall_native_auto.h"

#include "scenario.h"

#include <pthread.h>

CALLED static void traced(void)
{
    MARK(51);
}

CALLED static void hidden(void)
{
    MARK(52);
}

CALLED static void begin_zone(void)
{
    CHECK(spall_auto_buffer_begin("zone", 4, "", 0));
}

CALLED static void end_zone(void)
{
    CHECK(spall_auto_buffer_end());
}

CALLED static void *worker(void *id)
{
    CHECK(!spall_auto_thread_init(1, 100));
    CHECK(spall_auto_thread_init((uint32_t)(uintptr_t)id, SPALL_DEFAULT_BUFFER_SIZE));
    CHECK(!spall_auto_thread_init(1, SPALL_DEFAULT_BUFFER_SIZE));
    traced();
    spall_auto_set_thread_instrumenting(false);
    CHECK(spall_auto_buffer_begin("manual span", 6, "level=3", 7));
    hidden();
    CHECK(spall_auto_buffer_end());
    spall_auto_set_thread_instrumenting(true);
    begin_zone();
    MARK(53);
    end_zone();
    MARK(54);
    CHECK(spall_auto_buffer_flush());
    spall_auto_thread_quit();
    hidden();
    return NULL;
}

int main(int count, char **paths)
{
    CHECK(!spall_auto_init(NULL));
    for (int i = 1; i < count; i++) {
        if (!spall_auto_init(paths[i]))
            return 3;
        spall_auto_thread_init(0, SPALL_DEFAULT_BUFFER_SIZE);
        pthread_t thread;
        pthread_create(&thread, NULL, worker, (void *)(uintptr_t)(4000 + i));
        pthread_join(thread, NULL);
        traced();
        spall_auto_thread_quit();
        spall_auto_quit();
        printf("%d\n", SPALL_MIN(access(paths[i], R_OK), 0));
    }
    return 0;
}

#define SPALL_AUTO_IMPLEMENTATION
#include "spall_native_auto.h"

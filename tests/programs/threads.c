#include "scenario.h"

#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <pwd.h>
#include <sys/resource.h>
#include <time.h>

static pthread_barrier_t barrier;

CALLED static void *brief(void *unused)
{
    MARK(7001);
    return unused;
}

CALLED static void many_short(void)
{
    for (int i = 0; i < 20000; i += 4) {
        pthread_t threads[4];
        for (int j = 0; j < 4; j++)
            CHECK(pthread_create(&threads[j], NULL, brief, NULL) == 0);
        for (int j = 0; j < 4; j++)
            pthread_join(threads[j], NULL);
    }
    char status[4096] = "";
    FILE *in = fopen("/proc/self/status", "r");
    FILE *out = fopen("peak_kib.txt", "w");
    CHECK(fread(status, 1, sizeof status - 1, in) > 0);
    fprintf(out, "%ld\n", strtol(strstr(status, "VmHWM:") + 6, NULL, 10));
    fclose(in);
    fclose(out);
}

CALLED static void *meet(void *unused)
{
    pthread_barrier_wait(&barrier);
    return brief(unused);
}

CALLED static void many_at_once(void)
{
    enum { COUNT = 1100 };
    static pthread_t threads[COUNT];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_barrier_init(&barrier, NULL, COUNT);
    for (int i = 0; i < COUNT; i++)
        CHECK(pthread_create(&threads[i], &small, meet, NULL) == 0);
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
}

CALLED static void *use_most_of_stack(void *unused)
{
    char frame[4096];
    memset(frame, 1, sizeof frame);
    KEEP(frame);
    pthread_setname_np(pthread_self(), "tiny");
    busy_work();
    return brief(unused);
}

CALLED static void smallest_stack(void)
{
    pthread_t thread;
    pthread_attr_t smallest;
    MARK(1);
    pthread_attr_init(&smallest);
    pthread_attr_setstacksize(&smallest, (size_t)PTHREAD_STACK_MIN);
    CHECK(pthread_create(&thread, &smallest, use_most_of_stack, NULL) == 0);
    pthread_join(thread, NULL);
}

CALLED static void nothing(void)
{
}

CALLED static void *use_libc_locks(void *unused)
{
    pthread_attr_t attributes;
    struct passwd entry, *found;
    struct tm parts;
    char text[1024];
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_destroy(&attributes);
    localtime_r(&(time_t){0}, &parts);
    getpwuid_r(0, &entry, text, sizeof text, &found);
    freelocale(newlocale(LC_ALL_MASK, "C.UTF-8", NULL));
    for (int i = 0; i < 100; i++) {
        atexit(nothing);
        pthread_atfork(NULL, NULL, nothing);
    }
    fclose(fopen("/dev/null", "r"));
    return brief(unused);
}

CALLED static void libc_locks(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, use_libc_locks, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static pthread_key_t key;

CALLED static void key_destructor(void *round)
{
    MARK(7002);
    pthread_setspecific(key, (char *)round + 1);
}

CALLED static void leave_from_depth(void)
{
    pthread_exit(NULL);
}

CALLED static void *leave_early(void *unused)
{
    pthread_setspecific(key, &key);
    leave_from_depth();
    return unused;
}

CALLED static void key_destructors(void)
{
    pthread_t thread;
    pthread_key_create(&key, key_destructor);
    pthread_create(&thread, NULL, leave_early, NULL);
    pthread_join(thread, NULL);
}

CALLED static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    busy_work();
    MARK(7003);
    puts("outlived");
    return NULL;
}

CALLED static void main_exits_first(void)
{
    static pthread_t main_thread, thread;
    main_thread = pthread_self();
    pthread_create(&thread, NULL, outlive_main, &main_thread);
    leave_from_depth();
}

CALLED static void *spin_for_ever(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        nothing();
    return unused;
}

CALLED static void cancel_at_any_moment(void)
{
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, spin_for_ever, NULL);
        usleep(200);
        pthread_cancel(thread);
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(many_short)
    SCENARIO(many_at_once)
    SCENARIO(smallest_stack)
    SCENARIO(libc_locks)
    SCENARIO(cancel_at_any_moment)
    SCENARIO(key_destructors)
    SCENARIO(main_exits_first)
    MARK(1234);
    puts("done");
    return 0;
}

// C++ for a C program to load.
#include "scenario.h"

#include <new>
#include <pthread.h>
#include <stdexcept>

namespace
{
struct guard {
    const char *what;
    ~guard()
    {
        printf("unwound %s\n", what);
    }
};

CALLED void *leave(void *)
{
    guard on_exit{"exit"};
    MARK(3201);
    pthread_exit(nullptr);
}

CALLED void *block(void *)
{
    guard on_cancel{"cancel"};
    MARK(3202);
    for (;;)
        pause();
}
} // namespace

extern "C" void plugin_run(size_t size)
{
    try {
        guard on_throw{"throw"};
        throw std::runtime_error("thrown");
    } catch (const std::exception &error) {
        puts(error.what());
    }
    try {
        void *impossible = operator new(size << 48);
        KEEP(impossible);
        operator delete(impossible);
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, leave, nullptr);
    pthread_join(thread, nullptr);
    pthread_create(&thread, nullptr, block, nullptr);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    char *array = new char[size];
    KEEP(array);
    delete[] array;
}

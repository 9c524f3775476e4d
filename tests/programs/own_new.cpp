// Replaces operator new in the way that the macro SOURCE names.
#include <cstdlib>
#include <new>

#ifndef SOURCE
#define SOURCE std::malloc
#endif

extern "C" void *helper_allocate(size_t), *je_malloc(size_t);

__attribute__((noinline)) static void *checked(size_t size)
{
    if (void *block = malloc(size))
        return block;
    throw std::bad_alloc();
}

__attribute__((noinline)) static void *unseen(size_t size)
{
    alignas(16) static char arena[1 << 16];
    if (size <= sizeof arena)
        return arena;
    throw std::bad_alloc();
}

static void *small_unseen(size_t size)
{
    return size < 8000 ? unseen(size) : malloc(size);
}

static void *with_handler(size_t size)
{
    static volatile size_t total;
    total = total + size;
    for (;;) {
        if (void *block = malloc(size ? size : 1))
            return block;
        if (!std::get_new_handler())
            throw std::bad_alloc();
        std::get_new_handler()();
    }
}

static void *through_pointer(size_t size)
{
    void *(*volatile allocate)(size_t) = checked;
    void *volatile block = allocate(size);
    return block;
}

__attribute__((noinline)) void *operator new(size_t size)
{
    return SOURCE(size);
}

void operator delete(void *) noexcept
{
}

int main()
{
    char *volatile block = new char[5001];
    return block == nullptr;
}

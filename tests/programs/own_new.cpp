// Replaces operator new in the way that the macro SOURCE names.
#include <cstdlib>
#include <new>

extern "C" void *helper_allocate(size_t), *je_malloc(size_t), *__libc_malloc(size_t);

__attribute__((noinline)) static void *checked(size_t size)
{
    if (void *block = malloc(size))
        return block;
    throw std::bad_alloc();
}

__attribute__((noinline)) static void *unseen(size_t size)
{
    if (void *block = __libc_malloc(size))
        return block;
    throw std::bad_alloc();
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

/* Calls glibc's allocator by its own names, or through a handle. */
#include <dlfcn.h>
#include <stdlib.h>

void *libc_malloc(size_t) __asm__("__libc_malloc");
void libc_free(void *) __asm__("__libc_free");

int main(void)
{
#ifdef BY_HANDLE
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(libc, "malloc");
    void (*release)(void *) = (void (*)(void *))dlsym(libc, "free");
#else
    void *(*allocate)(size_t) = libc_malloc;
    void (*volatile release)(void *) = libc_free;
#endif
    void *volatile kept = allocate(5001);
    release(malloc(5002));
    free(allocate(5003));
    return kept == NULL;
}

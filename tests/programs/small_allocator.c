/* An allocator whose functions all go straight to glibc's, so that none passes through another. */
#include <stdlib.h>
#include <string.h>

void *libc_malloc(size_t) __asm__("__libc_malloc");
void *libc_realloc(void *, size_t) __asm__("__libc_realloc");
void libc_free(void *) __asm__("__libc_free");

#ifndef PREFIXED_ONLY
void *malloc(size_t size)
{
    return libc_malloc(size);
}

void free(void *block)
{
    libc_free(block);
}

void free_sized(void *block, size_t size)
{
    (void)size;
    libc_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment, (void)size;
    libc_free(block);
}

char *strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(libc_malloc(size), text, size);
}

/* This one is built on the exported malloc, and must still count once. */
char *strndup(const char *text, size_t length)
{
    char *copy = memcpy(malloc(length + 1), text, length);
    copy[length] = '\0';
    return copy;
}

void *reallocf(void *old, size_t size)
{
    void *block = libc_realloc(old, size);
    if (!block)
        libc_free(old);
    return block;
}
#endif

void *je_malloc(size_t size)
{
    return libc_malloc(size);
}

void je_free(void *block)
{
    libc_free(block);
}

void *helper_allocate(size_t size)
{
    return malloc(size);
}

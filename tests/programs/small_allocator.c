/* An allocator whose functions all go straight to glibc's, so that none passes through another. */
#include <stdlib.h>
#include <string.h>

void *__libc_malloc(size_t);
void *__libc_realloc(void *, size_t);
void __libc_free(void *);

#ifndef PREFIXED_ONLY
void *malloc(size_t size)
{
    return __libc_malloc(size);
}

void free(void *block)
{
    __libc_free(block);
}

void free_sized(void *block, size_t size)
{
    __libc_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    __libc_free(block);
}

char *strdup(const char *text)
{
    return strcpy(__libc_malloc(strlen(text) + 1), text);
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
    void *block = __libc_realloc(old, size);
    if (!block)
        __libc_free(old);
    return block;
}
#endif

void *je_malloc(size_t size)
{
    return __libc_malloc(size);
}

void je_free(void *block)
{
    __libc_free(block);
}

void *helper_allocate(size_t size)
{
    return malloc(size);
}

/* A library that brings jemalloc into a program whose malloc stays glibc's. */
#include <jemalloc/jemalloc.h>
#include <stdio.h>

__attribute__((constructor)) static void at_load(void)
{
    void *block = mallocx(100, 0);
    printf("%zu\n", sallocx(block, 0));
    dallocx(block, 0);
}

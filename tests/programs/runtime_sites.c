/* Allocates through libc, from a callback of libc's, and in several kinds of memory. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void *volatile kept;
static int numbers[1000];

static int compare(const void *first, const void *second)
{
    if (!kept)
        kept = malloc(7001);
    return *(const int *)first - *(const int *)second;
}

__attribute__((noinline)) void use_libc(void)
{
    char *text = NULL;
    size_t size = 0;
    qsort(numbers, 1000, sizeof *numbers, compare);
    if (getline(&text, &size, fopen("/dev/null", "r")) < 0 && asprintf(&text, "%5000d", 1) > 0)
        kept = realpath(".", NULL);
}

__attribute__((noinline)) static void hidden(void)
{
    kept = malloc(7002);
    kept = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline)) void other_caller(void)
{
    hidden();
    kept = NULL;
}

int main(void)
{
    use_libc();
    hidden();
    other_caller();
    return 0;
}

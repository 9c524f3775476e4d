/* Replaces, with traced code, libc functions that the library uses too. Its clock stands still. */
#include "scenario.h"

#include <time.h>

size_t strlen(const char *text)
{
    const volatile char *end = text;
    while (*end)
        end++;
    return (size_t)(end - text);
}

void *memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    *time = (struct timespec){.tv_sec = clock};
    return 0;
}

int main(void)
{
    busy_work();
    usleep(50000);
    return 0;
}

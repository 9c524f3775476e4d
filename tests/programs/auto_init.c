/* Records to the name that it is given. With none, it waits for a line and then forks. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spall_native_auto.h"

int main(int count, char **arguments)
{
    if (count > 1)
        return !spall_auto_init(arguments[1]);
    puts("ready");
    fflush(stdout);
    getchar();
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    return 7;
}

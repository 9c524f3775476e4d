/* Follows commands from standard input, and waits between them with no event that the library could see. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 64 << 20 };

static char *volatile block;

int main(void)
{
    char line[32] = "";
    while (write(STDOUT_FILENO, "ok\n", 3) == 3 && read(STDIN_FILENO, line, sizeof line - 1) > 0) {
        switch (line[0]) {
        case 'a':
            block = malloc(SIZE);
            break;
        case 'm':
            block = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            break;
        case 't':
            memset(block, 1, SIZE);
            break;
        case 'f':
            free(block);
            break;
        case 'r':
            block = realloc(block, 100);
            break;
        case 'u':
            munmap(block, SIZE);
            break;
        default:
            return 99;
        }
    }
    return 0;
}

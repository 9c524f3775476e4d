/* linked BLOCK_SIZE: builds a list of 1 GiB, loses one block in 500, and waits for the end of its input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node {
    struct node *next;
    char text[];
};

struct node *list, *volatile newest;

int main(int count, char **arguments)
{
    size_t size = count > 1 ? strtoul(arguments[1], NULL, 10) : 64;
    for (size_t i = 0; i < (1 << 30) / size; i++) {
        struct node *node = newest = malloc(size);
        node->next = list;
        memset(node->text, 'a', size - sizeof *node);
        if (i % 500)
            list = node;
    }
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
}

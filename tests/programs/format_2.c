/* The program of fixtures/version-2.capture: run --rate 1 --leaks --trace 'nap,fill' -- ./sample */
#include <stdlib.h>
#include <unistd.h>

struct node {
    struct node *next;
    long value;
};

struct node *volatile kept, *volatile dropped;

__attribute__((noinline)) static void fill(struct node *volatile *list, int count)
{
    for (int i = 0; i < count; i++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){*list, i};
        *list = node;
        char *volatile scratch = malloc(100 + (size_t)i % 3);
        free(scratch);
    }
}

__attribute__((noinline)) static int nap(void)
{
    return usleep(20000) != 0;
}

int main(void)
{
    fill(&kept, 700);
    fill(&dropped, 50);
    dropped = NULL;
    return nap();
}

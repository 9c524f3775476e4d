/* Profiles a section of code from inside the program. It writes no file and needs no environment variable. */
#include <spall_alloc.h>

#include <stdio.h>

typedef struct Node {
    struct Node *next;
    long values[5];
} Node;

static Node *build_list(int length)
{
    Node *head = NULL;
    for (Node *node; length-- > 0 && (node = SPALL_NEW(Node)); head = node)
        node->next = head;
    return head;
}

int main(void)
{
    spall_start_alloc_profile(0.01);
    Node *list = build_list(100000);
    spall_stop_alloc_profile();

    spall_alloc_results_t results = spall_fetch_alloc_profile();
    double bytes = 0;
    for (size_t i = 0; i < results.num_allocs; i++)
        bytes += results.allocs[i].weight * (double)results.allocs[i].size;
    printf("%zu samples, for about %.0f bytes\n", results.num_allocs, bytes);

    spall_frame_t frames[2];
    size_t count = results.num_allocs ? spall_resolve_backtrace(&results.allocs[0], frames, 2) : 0;
    for (size_t i = 0; i < count && i < 2; i++)
        printf("  %s %s (%s:%u)\n", i ? "from" : results.allocs[0].type, frames[i].function, frames[i].file,
               frames[i].line);
    spall_free_alloc_profile();

    for (Node *next; list; list = next) {
        next = list->next;
        free(list);
    }
    return 0;
}

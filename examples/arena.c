/* An arena that reports its blocks to spall-alloc. `spall-alloc report` then shows the words and their texts under the
 * pool's name, separately from the pages that the arena got from malloc. usage: arena [REQUESTS] */
#include <spall_alloc.h>

#include <stdalign.h>
#include <stdio.h>

enum { PAGE_SIZE = 64 << 10, WORDS_PER_REQUEST = 100 };

typedef struct Page {
    struct Page *previous;
    size_t used;
    alignas(max_align_t) char bytes[PAGE_SIZE];
} Page;

typedef struct Arena {
    Page *page;
    spall_pool_t pool;
} Arena;

typedef struct Word {
    struct Word *next;
    char *text;
} Word;

/* `size` is at most PAGE_SIZE. */
static void *arena_alloc(Arena *arena, size_t size, const char *type)
{
    size_t step = (size + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    if (!arena->page || arena->page->used + step > PAGE_SIZE) {
        Page *page = SPALL_NEW(Page);
        if (!page)
            abort();
        page->previous = arena->page;
        page->used = 0;
        arena->page = page;
    }
    void *block = arena->page->bytes + arena->page->used;
    arena->page->used += step;
    spall_pool_alloc(&arena->pool, block, size, type);
    return block;
}

static void arena_reset(Arena *arena)
{
    spall_pool_release(&arena->pool);
    for (Page *previous; arena->page; arena->page = previous) {
        previous = arena->page->previous;
        free(arena->page);
    }
}

static size_t serve(Arena *arena, int request)
{
    const size_t text_size = 24;
    Word *words = NULL;
    size_t letters = 0;
    for (int i = 0; i < WORDS_PER_REQUEST; i++) {
        Word *word = arena_alloc(arena, sizeof *word, "Word");
        *word = (Word){words, arena_alloc(arena, text_size, "char[]")};
        letters += (size_t)snprintf(word->text, text_size, "%d.%d", request, i);
        words = word;
    }
    return letters;
}

int main(int count, char **arguments)
{
    long requests = count > 1 ? strtol(arguments[1], NULL, 10) : 20;
    Arena arena = {NULL, SPALL_POOL("request")};
    size_t letters = 0;
    for (int request = 0; request < requests; request++) {
        letters += serve(&arena, request);
        arena_reset(&arena);
    }
    printf("%ld requests, %zu letters\n", requests, letters);
    return 0;
}

#include "runtime/trace/fibers.h"

#include "os/assert.h"
#include "os/lock.h"
#include "os/memory.h"

/* A fiber that is destroyed while suspended never takes its spans back, so there has to be a limit. */
enum { BUCKET_BITS = 14, MAX_NODES = 1 << 21 };

/* The first node of a stack's list is also its entry in a bucket. */
struct node {
    struct open_span span;
    struct node *inner;
    struct node *next_stack;
    uintptr_t stack_id;
};

_Atomic bool fibers_are_in_use;

static struct os_lock lock;
static void *_Atomic buckets; /* mapped when the first fiber is parked */
static struct node *spare;
static struct os_arena arena;
static size_t node_count;

static struct node **find_link(uintptr_t stack_id)
{
    static struct node *none;
    if (!buckets)
        return &none;
    struct node **link = &((struct node **)buckets)[stack_id * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    while (*link && (*link)->stack_id != stack_id)
        link = &(*link)->next_stack;
    return link;
}

static size_t take_locked(uintptr_t stack_id, struct open_span *spans, size_t capacity)
{
    struct node **link = find_link(stack_id);
    struct node *node = *link;
    size_t count = 0;
    if (node)
        *link = node->next_stack;
    while (node) {
        if (count < capacity)
            spans[count++] = node->span;
        struct node *inner = node->inner;
        node->inner = spare;
        spare = node;
        node = inner;
    }
    return count;
}

static struct node *new_node(void)
{
    struct node *node = spare;
    if (node)
        spare = node->inner;
    else if (node_count < MAX_NODES && (node = os_arena_take(&arena, sizeof *node)))
        node_count++;
    return node;
}

void fibers_park(uintptr_t stack_id, const struct open_span *spans, size_t count)
{
    OS_ASSERT(thread_holds_guard(current_thread));
    if (!os_map_once(&buckets, sizeof(struct node *) << BUCKET_BITS)) {
        image_count_loss(LOSS_FIBER_FRAMES);
        return;
    }
    os_lock(&lock, LOCK_FIBERS);
    take_locked(stack_id, NULL, 0);
    struct node *outermost = NULL;
    struct node **tail = &outermost;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].kind == OPEN_MANUAL)
            continue;
        struct node *node = new_node();
        if (!node) {
            image_count_loss(LOSS_FIBER_FRAMES);
            break;
        }
        *node = (struct node){.span = spans[i], .stack_id = stack_id};
        *tail = node;
        tail = &node->inner;
    }
    *find_link(stack_id) = outermost;
    os_unlock(&lock);
}

size_t fibers_parked_count(uintptr_t stack_id)
{
    size_t count = 0;
    os_lock(&lock, LOCK_FIBERS);
    for (const struct node *node = *find_link(stack_id); node; node = node->inner)
        count++;
    os_unlock(&lock);
    return count;
}

size_t fibers_take(uintptr_t stack_id, struct open_span *spans, size_t capacity)
{
    os_lock(&lock, LOCK_FIBERS);
    size_t count = take_locked(stack_id, spans, capacity);
    os_unlock(&lock);
    return count;
}

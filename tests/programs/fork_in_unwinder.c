/* Calls _Fork, which runs no fork handlers, while another thread is inside the unwinder, or just after it has left.
 * That thread is stopped there by a page fault: it makes the program's unwind tables unreadable, and then allocates at
 * a new call site. usage: fork_in_unwinder inside|after */
#include "scenario.h"

#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>

static void *table_page;
static size_t page_size;
static sem_t may_start, has_stopped, may_continue;
static volatile sig_atomic_t has_faulted;

/* The first object is the program. */
static int find_table_page(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            table_page = (void *)((object->dlpi_addr + object->dlpi_phdr[i].p_vaddr) & ~(page_size - 1));
    return 1;
}

static void stop_at_fault(int number)
{
    signal(number, SIG_DFL);
    mprotect(table_page, page_size, PROT_READ);
    has_faulted = 1;
    sem_post(&has_stopped);
    sem_wait(&may_continue);
}

CALLED static void *allocate_without_tables(void *unused)
{
    sem_wait(&may_start);
    mprotect(table_page, page_size, PROT_NONE);
    MARK(2003);
    /* Had there been no fault, the main thread would wait for ever. */
    mprotect(table_page, page_size, PROT_READ);
    sem_post(&has_stopped);
    return unused;
}

CALLED static void in_child(void)
{
    MARK(2001);
}

CALLED static void fork_without_handlers(void)
{
    pid_t child = _Fork();
    if (child == 0) {
        in_child();
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
}

int main(int count, char **words)
{
    CHECK(count == 2);
    arguments = words;
    int forks_inside = strcmp(arguments[1], "inside") == 0;
    page_size = (size_t)getpagesize();
    dl_iterate_phdr(find_table_page, NULL);
    CHECK(table_page);
    signal(SIGSEGV, stop_at_fault);
    CHECK(sem_init(&may_start, 0, 0) == 0 && sem_init(&has_stopped, 0, 0) == 0 && sem_init(&may_continue, 0, 0) == 0);

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, allocate_without_tables, NULL) == 0);
    sem_post(&may_start);
    sem_wait(&has_stopped);
    CHECK(has_faulted);
    if (forks_inside)
        fork_without_handlers();
    sem_post(&may_continue);
    pthread_join(thread, NULL);
    if (!forks_inside)
        fork_without_handlers();
    puts("done");
    return 0;
}

#include "libunwind_backtrace.h"
#include "scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

/* Allocates, and prints libunwind's own count of the frames from here outwards. */
CALLED static void report_frames(size_t size)
{
    void *frames[64];
    int count = unw_backtrace(frames, 64);
    MARK(size);
    printf("%zu %d\n", size, count);
}

CALLED static void on_signal(int number)
{
    report_frames(4000 + (size_t)number);
}

CALLED static void with_odd_frame(size_t size)
{
    _Alignas(256) char aligned[256];
    char variable[size];
    KEEP(aligned);
    KEEP(variable);
    report_frames(size);
}

CALLED static int compare(const void *a, const void *b)
{
    report_frames(4002);
    return *(const int *)a - *(const int *)b;
}

CALLED static void own_libunwind(void)
{
    int numbers[] = {2, 1};
    with_odd_frame(4001);
    qsort(numbers, 2, sizeof *numbers, compare);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    printf("descriptor %d\n", open("/dev/null", O_RDONLY));
}

CALLED static void called_back(void)
{
    MARK(4003);
}

/* Both call their argument. The generated code has no table. The other's says that the frame pointer leads to the
 * caller, and the frame pointer is wild. */
#if defined(__x86_64__)
/* push %rbp; mov $1, %ebp; call *%rdi; pop %rbp; ret */
static const uint8_t code[] = {0x55, 0xbd, 1, 0, 0, 0, 0xff, 0xd7, 0x5d, 0xc3};
#define WRONG_TABLE_BODY "push %rbp\n.cfi_def_cfa %rbp, 16\nmovabs $0x7ffffffff000, %rbp\ncall *%rdi\npop %rbp\nret\n"
#else
/* stp x29, x30, [sp, #-16]!; mov x29, #1; blr x0; ldp x29, x30, [sp], #16; ret */
static const uint32_t code[] = {0xa9bf7bfd, 0xd280003d, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#define WRONG_TABLE_BODY                                                                                               \
    "stp x29, x30, [sp, #-16]!\n.cfi_def_cfa x29, 16\n.cfi_offset x30, -8\nmov x29, #0xfffffffff000\nblr x0\n"         \
    "ldp x29, x30, [sp], #16\nret\n"
#endif

CALLED static void generated_code(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    ((void (*)(void (*)(void)))page)(called_back);
}

void with_wrong_table(void (*function)(void));
__asm__(".text\n.globl with_wrong_table\n.type with_wrong_table, "
        "@function\nwith_wrong_table:\n.cfi_startproc\n" WRONG_TABLE_BODY
        ".cfi_endproc\n.size with_wrong_table, . - with_wrong_table\n");

CALLED static void wrong_table(void)
{
    with_wrong_table(called_back);
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(own_libunwind)
    SCENARIO(generated_code)
    SCENARIO(wrong_table)
    SCENARIO(called_back)
    MARK(1234);
    puts("done");
    return 0;
}

/* The library's reader of unwind tables, against libdw's, on the libraries that this test has loaded. */
#include "tests/unit/unit.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "backtrace/rule_lookup.h"

struct tally {
    unsigned plain, uncovered, outermost, signal;
};

/* Where libdw says that a register was saved, from the CFA; or 0. */
static int64_t saved_at(Dwarf_Frame *frame, int number)
{
    Dwarf_Op storage[3], *ops = NULL;
    size_t count = 0;
    assert_int_equal(dwarf_frame_register(frame, number, storage, &ops, &count), 0);
    return count == 2 && ops[0].atom == DW_OP_call_frame_cfa ? (int64_t)ops[1].number : 0;
}

static bool is_in_another_register(Dwarf_Frame *frame, int number)
{
    Dwarf_Op storage[3], *ops = NULL;
    size_t count = 0;
    return dwarf_frame_register(frame, number, storage, &ops, &count) == 0 && count == 1 && ops[0].atom == DW_OP_regx;
}

static void compare(Dwarf_Frame *frame, union rule rule, struct tally *tally)
{
    Dwarf_Op *cfa = NULL;
    size_t count = 0;
    bool is_signal = false;
    int64_t pc = saved_at(frame, dwarf_frame_info(frame, NULL, NULL, &is_signal));
    assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
    bool is_plain = count == 1 && cfa->atom == DW_OP_bregx && pc && !is_in_another_register(frame, CPU_DWARF_FP) &&
                    (cfa->number == CPU_DWARF_SP || cfa->number == CPU_DWARF_FP);
    if (is_plain) {
        struct cpu_frame_shape shape = {(int64_t)cfa->number2, pc, saved_at(frame, CPU_DWARF_FP)};
        assert_int_equal(rule.bits, rule_make(cfa->number == CPU_DWARF_SP ? RULE_FROM_SP : RULE_FROM_FP, shape).bits);
    } else if (count == 1) {
        assert_true(rule.kind == RULE_NO_TABLES || rule.kind == RULE_OUTERMOST || rule.kind == RULE_IN_LINK);
    }
    assert_int_equal(rule.kind == RULE_SIGNAL, is_signal && !CPU_HAS_LINK_REGISTER);
    tally->plain += is_plain;
    tally->outermost += rule.kind == RULE_OUTERMOST;
    tally->signal += rule.kind == RULE_SIGNAL;
}

static struct tally compare_library_of(const void *address)
{
    const uintptr_t stride = 5;
    struct os_object object;
    char path[PATH_MAX];
    assert_true(os_find_object((uintptr_t)address, &object));
    os_object_path(&object, false, path, sizeof path);
    elf_version(EV_CURRENT);
    int fd = open(path, O_RDONLY);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
    assert_non_null(tables);
    struct tally tally = {0};
    for (uintptr_t at = object.start; at < object.end; at += stride) {
        Dwarf_Frame *frame = NULL;
        union rule rule = rule_lookup(&object, at);
        if (dwarf_cfi_addrframe(tables, at - object.bias, &frame) == 0)
            compare(frame, rule, &tally);
        else if (dwarf_errno() && rule.kind == RULE_NO_TABLES)
            tally.uncovered++;
        else /* libdw does not know every instruction of aarch64's */
            assert_true(CPU_HAS_LINK_REGISTER);
        free(frame);
    }
    dwarf_cfi_end(tables);
    elf_end(elf);
    close(fd);
    return tally;
}

TEST(rules_in_libc_are_libdws)
{
    struct tally tally = compare_library_of(stdout);
    assert_true(tally.plain > 100000 && tally.uncovered > 1000 && tally.outermost > 0);
    assert_true(tally.signal > 0 || CPU_HAS_LINK_REGISTER);
}

TEST(rules_in_glib_are_libdws)
{
    assert_true(compare_library_of(g_get_tmp_dir).plain > 50000);
}

/* Under ASan, any read outside the copy fails the test. */
TEST(damaged_tables_are_never_read_past_their_object)
{
    struct os_object real;
    assert_true(os_find_object((uintptr_t)elf_version, &real));
    size_t size = 2 * (size_t)CPU_PAGE_SIZE;
    g_autofree uint8_t *copy = g_malloc(size);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct os_object object = {(uintptr_t)copy, (uintptr_t)copy + size, 0, copy, NULL};
    /* The index, and the start of .eh_frame after it, are still right relative to each other. */
    uintptr_t shift = (uintptr_t)copy - (uintptr_t)real.unwind_index;
    unsigned found = 0, refused = 0;
    for (int round = 0; round < 300; round++) {
        memcpy(copy, real.unwind_index, size);
        for (int damage = 0; damage < round; damage++)
            copy[random_below(random, (uint32_t)size)] = (uint8_t)g_rand_int(random);
        for (uintptr_t at = real.start; at < (uintptr_t)real.unwind_index; at += 61)
            ++*(rule_lookup(&object, at + shift).kind == RULE_NO_TABLES ? &refused : &found);
    }
    assert_true(found > 1000 && refused > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_in_libc_are_libdws),
        cmocka_unit_test(rules_in_glib_are_libdws),
        cmocka_unit_test(damaged_tables_are_never_read_past_their_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

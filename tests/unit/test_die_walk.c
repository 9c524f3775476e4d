/* The walk over a DWARF unit, against libdw's own, on this test's executable or on the file that it is given. */
#include "tests/unit/unit.h"

#include <string.h>

#include "tool/symbols/die.h"
#include "tool/symbols/die_walk.h"
#include "tool/symbols/elf_file.h"

static const char *path = "/proc/self/exe";

struct file {
    char *bytes;
    Elf *elf;
};

static struct file read_file(void)
{
    struct file file;
    size_t size;
    assert_true(g_file_get_contents(path, &file.bytes, &size, NULL));
    elf_version(EV_CURRENT);
    assert_non_null(file.elf = elf_memory(file.bytes, size));
    return file;
}

static void close_file(struct file file, Dwarf *dwarf)
{
    dwarf_end(dwarf);
    elf_end(file.elf);
    g_free(file.bytes);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static size_t compare_children(struct die_walk *walk, Dwarf_Die *parent, int depth, int skipped_tag)
{
    static const unsigned attributes[] = {DW_AT_name, DW_AT_ranges, DW_AT_linkage_name, DW_AT_export_symbols};
    size_t count = 0;
    Dwarf_Die die;
    DIE_EACH_CHILD (die, parent) {
        assert_true(die_walk_next(walk));
        assert_ptr_equal(walk->die.addr, die.addr);
        assert_int_equal(walk->tag, dwarf_tag(&die));
        assert_int_equal(walk->depth, depth);
        for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++)
            assert_int_equal(die_walk_has(walk, attributes[i]), dwarf_hasattr(&die, attributes[i]));
        if (walk->tag == skipped_tag)
            die_walk_skip_children(walk);
        else
            count += compare_children(walk, &die, depth + 1, skipped_tag);
        count++;
    }
    return count;
}

static size_t compare_units(int skipped_tag)
{
    struct file file = read_file();
    Dwarf *dwarf = dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
    size_t count = 0;
    Dwarf_Die top;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;) {
        struct die_walk walk;
        die_walk_begin(&walk, &top);
        count += compare_children(&walk, &top, 0, skipped_tag);
        assert_false(die_walk_next(&walk));
    }
    close_file(file, dwarf);
    return count;
}

TEST(visits_what_libdw_visits)
{
    size_t outside_functions = compare_units(DW_TAG_subprogram);
    assert_in_range(outside_functions, 1, compare_units(DW_TAG_invalid) - 1);
}

/* The section is moved to a block of its own, so that ASan sees any read past it. */
TEST(stays_inside_a_damaged_section)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t count = 0;
    for (int round = 0; round < 200; round++) {
        struct file file = read_file();
        Elf_Scn *section = elf_find_section(file.elf, ".debug_info");
        Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
        size_t size = 64 + random_below(random, (uint32_t)MIN(data->d_size - 64, 20000));
        g_autofree uint8_t *bytes = g_memdup2(data->d_buf, size);
        for (int i = 0; i < round % 8; i++)
            bytes[random_below(random, (uint32_t)size)] = (uint8_t)g_rand_int(random);
        data->d_buf = raw->d_buf = bytes;
        data->d_size = raw->d_size = size;
        Dwarf *dwarf = dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
        Dwarf_Die top;
        for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0 && top.addr;) {
            struct die_walk walk;
            for (die_walk_begin(&walk, &top); die_walk_next(&walk); count++)
                assert_in_range((uintptr_t)walk.die.addr, (uintptr_t)bytes, (uintptr_t)bytes + size - 1);
        }
        close_file(file, dwarf);
    }
    assert_true(count > 1000);
}

int main(int count, char **arguments)
{
    path = count > 1 ? arguments[1] : path;
    if (count > 1)
        cmocka_set_test_filter("visits_what_libdw_visits");
    const struct CMUnitTest tests[] = {cmocka_unit_test(visits_what_libdw_visits),
                                       cmocka_unit_test(stays_inside_a_damaged_section)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

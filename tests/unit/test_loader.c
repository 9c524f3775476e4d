#include "tests/unit/unit.h"

#include <dlfcn.h>

#include "os/loader.h"

#ifdef __x86_64__
#define OLD_QUICK_EXIT "GLIBC_2.10"
#else
#define OLD_QUICK_EXIT "GLIBC_2.17"
#endif

/* The oldest version is what dlsym gives before glibc 2.36. */
TEST(the_oldest_version_leads_to_the_default_one)
{
    void *oldest = dlvsym(RTLD_NEXT, "quick_exit", OLD_QUICK_EXIT);
    void *newest = dlvsym(RTLD_NEXT, "quick_exit", "GLIBC_2.24");
    assert_non_null(oldest);
    assert_ptr_not_equal(oldest, newest);
    assert_ptr_equal(os_default_version("quick_exit", oldest), newest);
    assert_ptr_equal(os_next_symbol("quick_exit"), newest);
    assert_ptr_equal(os_next_symbol_version("quick_exit", OLD_QUICK_EXIT), oldest);
}

TEST(a_function_that_is_chosen_for_the_processor_stays_as_chosen)
{
    assert_ptr_equal(os_next_symbol("strlen"), dlsym(RTLD_NEXT, "strlen"));
}

TEST(a_missing_symbol_leaves_no_message)
{
    assert_null(os_next_symbol("no_such_function"));
    assert_null(os_next_symbol_version("quick_exit", "NO_SUCH_VERSION"));
    assert_null(dlerror());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_version_leads_to_the_default_one),
        cmocka_unit_test(a_function_that_is_chosen_for_the_processor_stays_as_chosen),
        cmocka_unit_test(a_missing_symbol_leaves_no_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPALL_ASSERT_NO_ALLOC in C++, inside a macro's argument as in a death test. */
#include <spall_alloc.h>

#define RUN(statement) FORWARD(statement)
#define FORWARD(statement) statement

static char *volatile sink;

static __attribute__((noinline)) void violate()
{
    RUN({
        SPALL_ASSERT_NO_ALLOC();
        sink = new char[24];
    })
}

int main()
{
    {
        SPALL_ASSERT_NO_ALLOC();
    }
    delete[](sink = new char[1]);
    violate();
    return sink != nullptr;
}

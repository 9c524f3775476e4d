// The hazards that need C++.
#include "scenario.h"

#include <new>
#include <thread>

CALLED static void throw_from(int depth)
{
    if (depth == 0)
        throw depth;
    throw_from(depth - 1);
    KEEP(arguments);
}

CALLED static void after_catch()
{
    MARK(6001);
}

CALLED static void exceptions()
{
    for (int i = 0; i < 200; i++) {
        try {
            throw_from(3);
        } catch (int) {
            if (i % 2)
                MARK(6002);
        }
        after_catch();
    }
}

#define INLINED static inline __attribute__((always_inline))

struct cleans_up {
    CALLED ~cleans_up()
    {
        MARK(6008);
    }
};

INLINED void inlined_thrower(int turn)
{
    cleans_up guard;
    if (turn % 2)
        throw turn;
    throw_from(0);
}

INLINED void inlined_catcher(int turn)
{
    try {
        inlined_thrower(turn);
    } catch (int) {
        MARK(6009);
    }
    after_catch();
}

CALLED static void inlined_exceptions()
{
    for (volatile int i = 0; i < 200; i++)
        inlined_catcher(i);
}

static int handler_calls;

CALLED static void give_up_at_last()
{
    MARK(6003);
    if (++handler_calls % 3 == 0)
        std::set_new_handler(nullptr);
}

CALLED static void out_of_memory()
{
    volatile size_t impossible = size_t{1} << 60;
    for (int form = 0; form < 3; form++) {
        std::set_new_handler(give_up_at_last);
        try {
            void *block = form == 0   ? operator new(impossible)
                          : form == 1 ? operator new[](impossible, std::nothrow)
                                      :
                                      operator new (impossible, std::align_val_t{64});
            KEEP(block);
            printf("%d after %d\n", block != nullptr, handler_calls);
        } catch (const std::bad_alloc &) {
            printf("bad_alloc after %d\n", handler_calls);
        }
    }
}

struct allocates_at_end {
    size_t size;
    ~allocates_at_end()
    {
        MARK(size);
    }
};

CALLED static void destructors()
{
    static allocates_at_end at_exit{6004};
    thread_local allocates_at_end in_main{6005};
    std::thread([] {
        thread_local allocates_at_end in_thread{6006};
        KEEP(&in_thread);
    }).join();
}

#ifdef REPLACES_NEW
static int own_news, own_deletes;

void *operator new(size_t size)
{
    own_news++;
    return static_cast<char *>(malloc(size + 16)) + 16;
}

void operator delete(void *block) noexcept
{
    own_deletes++;
    free(static_cast<char *>(block) - 16);
}

CALLED static void replaced_new()
{
    char *array = new char[6007];
    KEEP(array);
    delete[] array;
    long *one = new (std::nothrow) long;
    KEEP(one);
    delete one;
    printf("%d %d\n", own_news, own_deletes);
}
#endif

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(exceptions)
    SCENARIO(inlined_exceptions)
    SCENARIO(out_of_memory)
    SCENARIO(destructors)
#ifdef REPLACES_NEW
    SCENARIO(replaced_new)
#endif
    MARK(1234);
    puts("done");
}

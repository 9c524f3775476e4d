// Functions to which gcc gives no linkage name. Each allocates a size of its own.
#include <stdlib.h>

#ifndef INLINING
#define INLINING __attribute__((always_inline))
#endif

void *volatile kept;
typedef struct {
    int x;
} Point;

namespace app
{
namespace
{
struct Cache {
    INLINING void grow(long size)
    {
        kept = malloc(size);
    }
    INLINING void grow(const char *, unsigned long size) const
    {
        kept = malloc(size);
    }
    INLINING bool operator<(const Cache &) const
    {
        return (kept = malloc(7003));
    }
    INLINING void operator()(const Point *, void (*)(int))
    {
        kept = malloc(7004);
    }
};
struct Queue {
    INLINING void grow(long size)
    {
        kept = malloc(size);
    }
};
template <class T> struct Box {
    template <class U> INLINING void put(T, U size)
    {
        kept = malloc(size);
    }
};
INLINING inline void *xmalloc(size_t size)
{
    return kept = malloc(size);
}
} // namespace

struct __attribute__((abi_tag("v2"))) Text {
};
__attribute__((noinline)) Text label(int size)
{
    struct Local {
        INLINING void grow(long bytes)
        {
            kept = malloc(bytes);
        }
    };
    Local().grow(7006);
    [](int bytes) INLINING { kept = malloc(bytes); }(7007);
    [](int bytes) INLINING { kept = malloc(bytes + 1); }(7007);
    xmalloc(size);
    return {};
}
} // namespace app

int main(int count, char **)
{
    app::Cache cache;
    cache.grow(count == 1 ? 7000 : 7001);
    app::Queue().grow(count == 1 ? 7001 : 7000);
    cache.grow("", 7002);
    kept = cache < cache ? kept : nullptr; // NOLINT(misc-redundant-expression): only the call matters
    cache(nullptr, nullptr);
    app::Box<const char *>().put("", 7005L);
    app::label(7009);
}

// The user's code inside the standard library's, and in a namespace that Rust reserves.
#include <functional>
#include <stdlib.h>

void *volatile kept;
struct Key {
};

template <> struct std::hash<Key> {
    __attribute__((noinline)) size_t operator()(Key) const
    {
        return (kept = malloc(7001)) != nullptr;
    }
};

namespace core
{
__attribute__((noinline)) void load()
{
    kept = malloc(7002);
}
} // namespace core

__attribute__((noinline)) void call(const std::function<void()> &function)
{
    function();
    kept = nullptr;
}

int main()
{
    char large[7004] = {};
    std::hash<Key>()(Key());
    core::load();
    call([large] { kept = malloc(7003 + large[0]); });
}

/* The scenarios of leaks.c that need C++. */
#include <cstring>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

namespace shop
{
std::map<int, std::string> *catalogue;
}

namespace
{

struct Peer {
    std::shared_ptr<Peer> other;
    char padding[100];
};

struct First {
    virtual ~First() = default;
    long first;
};

struct Second {
    virtual ~Second() = default;
    long second;
};

struct Both : First, Second {
};

void *volatile kept[2];

void hello()
{
    std::cout << "hello" << std::endl;
}

void containers()
{
    shop::catalogue = new std::map<int, std::string>{{1, std::string(100, 'a')}, {2, std::string(101, 'b')}};
    USE(new std::vector<std::string>(3, std::string(102, 'c')));
    USE((new std::unordered_map<int, int>{{1, 2}, {3, 4}}));
    USE(new std::list<int>(2));
}

void shared_ring()
{
    auto first = std::make_shared<Peer>(), second = std::make_shared<Peer>();
    first->other = second;
    second->other = first;
}

void base_and_array()
{
    kept[0] = static_cast<Second *>(new Both);
    kept[1] = new std::string[0];
    USE(new std::string[3]);
}

void exception()
{
    std::thread([] {
        try {
            char *skipped = new char[101];
            USE(skipped);
            throw std::runtime_error("thrown");
        } catch (const std::exception &) {
        }
    }).join();
}

__attribute__((noinline)) void wipe_stack()
{
    char frames[16 << 10];
    explicit_bzero(frames, sizeof frames);
}

} // namespace

int main(int, char **arguments)
{
    static const std::pair<const char *, void (*)()> scenarios[] = {{"hello", hello},
                                                                    {"containers", containers},
                                                                    {"shared_ring", shared_ring},
                                                                    {"base_and_array", base_and_array},
                                                                    {"exception", exception}};
    for (auto [name, run] : scenarios) {
        USE(&run);
        if (strcmp(name, arguments[1]) == 0)
            run();
    }
#ifdef FOR_WITNESS
    wipe_stack();
#endif
}

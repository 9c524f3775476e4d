// Threads that build containers, hand blocks to each other and throw, with known totals.
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "../scenario.h"

struct Message {
    char text[701];
};

static std::mutex lock;
static std::vector<std::unique_ptr<Message>> inbox;

CALLED static void post()
{
    auto message = std::make_unique<Message>();
    std::lock_guard<std::mutex> hold(lock);
    if (inbox.size() == 64)
        inbox.clear();
    inbox.push_back(std::move(message));
}

CALLED static void fail(int turn)
{
    std::vector<char> scratch(3003);
    KEEP(scratch.data());
    if (turn % 10 == 0)
        throw std::runtime_error("failed");
}

CALLED static void work()
{
    for (int turn = 0; turn < 5000; turn++) {
        post();
        try {
            fail(turn);
        } catch (const std::exception &) {
            MARK(55);
        }
    }
}

int main()
{
    inbox.reserve(64);
    std::thread threads[4];
    for (std::thread &thread : threads)
        thread = std::thread(work);
    for (std::thread &thread : threads)
        thread.join();
    puts("done");
}

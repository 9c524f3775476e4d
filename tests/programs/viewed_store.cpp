// For the viewer: long C++ names that differ only deep inside, a site with several callers, one slow frame among
// quick ones, and blocks that are lost or held.
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <vector>

#define CALLED __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

namespace warehouse::inventory
{

template <typename Value> class Store
{
  public:
    using Table = std::map<std::string, std::vector<Value>>;

    CALLED void remember_measurement(const std::string &key, const Table &defaults, Value value)
    {
        table[key].push_back(defaults.empty() ? value : Value());
    }

  private:
    Table table;
};

} // namespace warehouse::inventory

struct Entry {
    Entry *next;
    char text[56];
};

Entry *cache;

CALLED static void make_buffers(int count)
{
    for (int i = 0; i < count; i++) {
        char *buffer = new char[1000];
        KEEP(buffer);
        delete[] buffer;
    }
}

CALLED static void stall()
{
    const size_t size = 2 << 20;
    void *fresh = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh, size, MADV_NOHUGEPAGE);
    memset(fresh, 1, size);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

CALLED static void frame(int number)
{
    make_buffers(number == 10 ? 200 : 1);
    if (number == 10) {
        std::thread([] { make_buffers(600); }).join();
        stall();
    }
}

CALLED static Entry *make_list(int length)
{
    Entry *list = nullptr;
    for (int i = 0; i < length; i++)
        list = new Entry{list, ""};
    return list;
}

CALLED static void lose_a_list()
{
    KEEP(make_list(30));
}

int main()
{
    lose_a_list();
    cache = make_list(50);
    warehouse::inventory::Store<int> counts;
    warehouse::inventory::Store<double> weights;
    for (int i = 0; i < 100; i++) {
        counts.remember_measurement(std::to_string(i), {}, i);
        weights.remember_measurement(std::to_string(i), {}, i);
    }
    for (int number = 0; number < 21; number++)
        frame(number);
    std::function<void(int)> later = [](int count) { make_buffers(count); };
    KEEP(&later);
    later(180);
}

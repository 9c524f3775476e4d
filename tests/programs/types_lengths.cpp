// One site whose arrays have two lengths, and operators whose names have angle brackets.
#include <cstdlib>

struct Key {
    long value;
};
struct Page {
    long used, size;
};

static void *volatile kept;

static void *allocate(size_t size)
{
    return malloc(size);
}

static void operator<(Key, Key)
{
    int *numbers = static_cast<int *>(malloc(sizeof(int)));
    kept = numbers;
}

template <typename T> static void operator<<(Key, T)
{
    T *copy = static_cast<T *>(malloc(sizeof(T)));
    kept = copy;
}

// Only the source shows that these are not arrays.
static void not_arrays(size_t count)
{
    Page *page = static_cast<Page *>(malloc(512));
    kept = page;
    float *columns = static_cast<float *>(malloc(count * (sizeof(float) + sizeof(int))));
    kept = columns;
}

int main(int count, char **)
{
    int *fixed = static_cast<int *>(allocate(8 * sizeof(int)));
    kept = fixed;
    int *varying = static_cast<int *>(allocate(count * sizeof(int)));
    kept = varying;
    operator<(Key(), Key());
    Key() << 1.0;
    not_arrays(count);
    return 0;
}

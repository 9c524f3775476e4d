/* Allocations in C++ whose types are known. */
/* NOLINTBEGIN(performance-inefficient-vector-operation, clang-analyzer-*) */
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "types.h"

struct Point {
    double x, y;
};
struct Widget {
    NOINLINE explicit Widget(int number) : id(number)
    {
    }
    int id;
    char label[20];
};
struct Guard {
    ~Guard()
    {
        keep(this);
    }
    long owner = 1, depth = 2, count = 3;
};
struct Shape {
    virtual ~Shape() = default;
    virtual int sides() const = 0;
    int colour = 0;
};
struct Square : Shape {
    int sides() const override
    {
        return 4;
    }
};
struct Triangle : Shape {
    int sides() const override
    {
        return 3;
    }
};
namespace game
{
struct Player {
    long score = 0;
    Point position{};
};
template <typename T> struct Box {
    T content;
    int count;
};
} // namespace game
struct alignas(64) Line {
    char bytes[64];
};
struct Owner {
    Point *point;
    Widget *widget;
};
struct Plain {
    long a, b, c, d;
};
struct Renamed : Plain {
};
static Owner the_owner;
static Owner *volatile owner = &the_owner;

SITE(plain, "Point")
{
    auto *point = new Point;
    point->x = three;
    keep(point);
}

SITE(constructed, "Widget")
{
    keep(new Widget(three));
}

SITE(initialised, "game::Player")
{
    auto *player = new game::Player();
    keep(player);
}

SITE(of_template, "game::Box<double>")
{
    auto *box = new game::Box<double>{1, three};
    keep(box);
}

SITE(of_scalar, "unsigned long")
{
    auto *number = new unsigned long(three);
    keep(number);
}

SITE(as_base, "Square")
{
    Shape *shape = new Square;
    keep(shape);
}

SITE(as_other_base, "Triangle")
{
    Shape *shape = new Triangle;
    shape->colour = three;
    keep(shape);
}

SITE(without_throwing, "Point")
{
    auto *point = new (std::nothrow) Point{1, 2};
    keep(point);
}

SITE(over_aligned, "Line")
{
    auto *line = new Line;
    keep(line);
}

SITE(into_member, "Point")
{
    owner->point = new Point{3, 4};
}

SITE(array, "Point[12]")
{
    auto *points = new Point[twelve];
    keep(points);
}

SITE(fixed_array, "int[12]")
{
    int *numbers = new int[12];
    keep(numbers);
}

SITE(array_with_count, "Guard[3]")
{
    auto *guards = new Guard[three];
    keep(guards);
}

SITE(characters, "char[]")
{
    char *text = new char[twelve];
    keep(text);
}

SITE(unique, "Widget")
{
    auto widget = std::make_unique<Widget>(three);
    keep(widget.get());
}

SITE(unique_array, "float[12]")
{
    auto reals = std::make_unique<float[]>(twelve);
    keep(reals.get());
}

SITE(shared, "game::Player")
{
    auto player = std::make_shared<game::Player>();
    keep(player.get());
}

SITE(shared_apart, "Widget | std::shared_ptr control block")
{
    std::shared_ptr<Widget> widget(new Widget(twelve));
    keep(widget.get());
}

SITE(vector, "Point[12]")
{
    std::vector<Point> points(twelve);
    keep(points.data());
}

SITE(growing_vector, "int[1] | int[2] | int[4]")
{
    std::vector<int> numbers;
    for (int i = 0; i < three; i++)
        numbers.push_back(i);
    keep(numbers.data());
}

SITE(vector_of_pointers, "Widget*[3]")
{
    std::vector<Widget *> widgets;
    widgets.reserve(three);
    keep(widgets.data());
}

SITE(list, "std::list<Point> node")
{
    std::list<Point> points;
    points.push_back({1, 2});
    keep(&points);
}

SITE(forward_list, "std::forward_list<long> node")
{
    std::forward_list<long> numbers;
    numbers.push_front(three);
    keep(&numbers);
}

SITE(set, "std::set<unsigned short> node")
{
    std::set<unsigned short> numbers;
    numbers.insert(three);
    keep(&numbers);
}

SITE(map, "std::map<std::string, Point> node")
{
    std::map<std::string, Point> places;
    places["home"].x = 1;
    keep(&places);
}

SITE(hash_map, "std::unordered_map<int, double> node | hash bucket[13]")
{
    std::unordered_map<int, double> weights;
    weights[int(three)] = 1;
    keep(&weights);
}

SITE(deque, "long*[8] | long[64]")
{
    std::deque<long> numbers;
    numbers.push_back(three);
    keep(&numbers);
}

SITE(string, "char[]")
{
    std::string text(twelve * three, 'x');
    text += text;
    keep(text.data());
}

static NOINLINE void fill(Point *&slot)
{
    slot = static_cast<Point *>(malloc(sizeof *slot));
}

SITE(through_reference, "Point")
{
    fill(owner->point);
}

static NOINLINE void fill_many(Point *&slot, int count)
{
    slot = static_cast<Point *>(calloc(count, sizeof(Point)));
}

SITE(array_through_reference, "Point[12]")
{
    fill_many(owner->point, twelve);
}

struct Slots {
    Widget **&widgets;
};

NOINLINE void fill_member(Slots &slots)
{
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers is the case under test
    slots.widgets = static_cast<Widget **>(malloc(three * sizeof slots.widgets[0]));
}

SITE(through_reference_member, "Widget*[3]")
{
    Widget **widgets = nullptr;
    Slots slots{widgets};
    fill_member(slots);
    keep(widgets);
}

static NOINLINE long &first_member()
{
    return static_cast<Plain *>(calloc(1, sizeof(Plain)))->a;
}

TRAP(reference_to_first_member, "Plain")
{
    long &first = first_member();
    first = three;
    keep(&first);
}

TRAP(reference_into_array, "Plain[3]")
{
    long &first = static_cast<Plain *>(calloc(three, sizeof(Plain)))->a;
    first = three;
    keep(&first);
}

/* Nothing in the binary tells this from a Plain. */
TRAP(derived_of_equal_size, "Renamed")
{
    Plain *plain = new Renamed;
    plain->a = 1;
    keep(plain);
}

static NOINLINE Shape *make_shape(int is_square)
{
    if (is_square)
        return new Square;
    return new Triangle;
}

TRAP(merged_first, "Square")
{
    keep(make_shape(three));
}

TRAP(merged_second, "Triangle")
{
    keep(make_shape(zero));
}

SITE(by_name_alone, "Renamed")
{
    keep(new Renamed);
    keep(nullptr);
}

TRAP(placed_in_bytes, "char[24]")
{
    char *bytes = new char[sizeof(Widget)];
    keep(new (bytes) Widget(three));
}
/* NOLINTEND(performance-inefficient-vector-operation, clang-analyzer-*) */

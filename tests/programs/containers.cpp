#include "scenario.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

CALLED void fill_containers()
{
    std::vector<long> numbers;
    std::map<int, std::string> names;
    for (int i = 0; i < 100; i++) {
        numbers.push_back(i);
        names[i] = std::string(50, 'x');
        KEEP(std::make_shared<long>(i).get());
    }
}

int main()
{
    fill_containers();
}

// Builds, prints, parses and copies a document with nlohmann-json (Debian's nlohmann-json3-dev).
#include <cstdio>
#include <nlohmann/json.hpp>

int main()
{
    nlohmann::json people = nlohmann::json::array();
    for (int i = 0; i < 2000; i++)
        people.push_back({{"id", i},
                          {"name", "a person with the number " + std::to_string(i)},
                          {"scores", {i * 0.5, i * 1.5, i * 2.5}},
                          {"address", {{"street", "Long Street"}, {"floor", i % 7}}}});
    nlohmann::json parsed = nlohmann::json::parse(people.dump());
    nlohmann::json copy = parsed;
    std::printf("%zu %d\n", copy.flatten().size(), copy == people);
}

// Builds, writes and parses documents with nlohmann::json, some of them malformed. Needs Debian's nlohmann-json3-dev.
#include <nlohmann/json.hpp>

#include <cstdio>

int main()
{
    nlohmann::json list;
    size_t total = 0;
    for (int i = 0; i < 20; i++) {
        list.push_back({{"id", i}, {"name", std::string(i * 3, 'x')}, {"tags", {1, 2.5, "three"}}});
        std::string text = list.dump();
        try {
            total += nlohmann::json::parse(i % 4 ? text : text.substr(0, text.size() / 2)).size();
        } catch (const nlohmann::json::parse_error &error) {
            total += std::string(error.what()).size();
        }
    }
    std::printf("%zu\n", total);
}

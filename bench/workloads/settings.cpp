// Parses a file of settings with toml11, and asks for one that is missing. Needs Debian's libtoml11-dev.
#include <toml.hpp>

#include <cstdio>
#include <sstream>

int main()
{
    std::stringstream text;
    for (int i = 0; i < 3; i++)
        text << "[server" << i << "]\nname = \"host number " << i << "\"\nports = [80, 443]\nload = 0.5\n";
    auto settings = toml::parse(text, "settings.toml");
    size_t total = toml::find<std::vector<int>>(settings, "server1", "ports").size();
    try {
        toml::find<int>(settings, "server2", "missing");
    } catch (const std::out_of_range &error) {
        total += std::string(error.what()).size();
    }
    std::printf("%zu\n", total);
}

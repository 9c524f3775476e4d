// Builds, writes and parses a document with RapidJSON. Needs Debian's rapidjson-dev.
#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdio>
#include <vector>

using Document = rapidjson::GenericDocument<rapidjson::UTF8<>, rapidjson::CrtAllocator>;

int main()
{
    rapidjson::StringBuffer text;
    rapidjson::Writer<rapidjson::StringBuffer> writer(text);
    writer.StartArray();
    for (int i = 0; i < 300; i++) {
        writer.StartObject();
        writer.Key("a name that is too long to be stored in place");
        writer.StartArray();
        for (int j = 0; j < i % 20; j++)
            writer.Int(j);
        writer.EndArray();
        writer.EndObject();
    }
    writer.EndArray();

    Document document;
    document.Parse(text.GetString());
    std::vector<long> numbers;
    for (const auto &item : document.GetArray())
        for (const auto &number : item.MemberBegin()->value.GetArray())
            numbers.push_back(number.GetInt());
    std::printf("%zu\n", numbers.size());
}

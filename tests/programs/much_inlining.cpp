// Templates and lambdas that the optimizer inlines many levels deep. Only its debug data is read.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

int main(int argc, char **argv) {
    std::vector<std::string> words(argv, argv + argc);
    std::stable_sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() < b.size(); });
    std::map<std::string, int> counts;
    for (const auto &word : words) counts[std::regex_replace(word, std::regex("[0-9]+"), "N")]++;
    return static_cast<int>(counts.size());
}

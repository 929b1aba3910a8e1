#include <iostream>
#include <map>
#include <regex>
int main() {
    std::regex r("a+b");
    std::map<std::string, int> m;
    std::cout << std::regex_match("aab", r) << m.size();
}

// Blocks that one function makes are kept by a global that it never mentions.
// env: MEMTRACK_RETAINERS=1
// list: top_sites
// view: --metric leaked
// kept-by: audit_trail
#include <cstdlib>
#include <list>

auto *audit_trail = new std::list<void *>;   // NOLINT(cert-err58-cpp)
auto *free_slots = new std::list<int>(100);  // NOLINT(cert-err58-cpp)

__attribute__((noinline)) static void *encode() {
    return calloc(1, 5000);  // ANSWER
}

int main() {
    for (int i = 0; i < 10000; i++) audit_trail->push_back(encode());
}

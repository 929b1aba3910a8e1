// Calls every standard way to allocate. `kept` leaks 1,111 bytes, and the rest is freed.
#include <malloc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <string>

// clang before 19 declares these only with -fsized-deallocation.
// NOLINTBEGIN(misc-new-delete-overloads,cert-dcl54-cpp)
void operator delete(void *, size_t) noexcept;
void operator delete(void *, size_t, std::align_val_t) noexcept;
void operator delete[](void *, size_t) noexcept;
void operator delete[](void *, size_t, std::align_val_t) noexcept;
// NOLINTEND(misc-new-delete-overloads,cert-dcl54-cpp)

namespace {

void *volatile sink;
volatile size_t too_much = SIZE_MAX / 2;
char *reserve;

void c_functions() {
    void *block = realloc(realloc(malloc(100), 100000), 50);
    sink = realloc(reallocarray(block, 10, 30), 0);  // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    free(sink);
    free(calloc(7, 11));
    free(aligned_alloc(256, 512));
    free(memalign(4096, 33));
    free(valloc(5000));
    free(strdup("twelve chars"));
    if (!posix_memalign(&block, 64, 70)) free(block);
    free(malloc(8 << 20));
}

void operators() {
    const std::align_val_t wide{256};
    operator delete(operator new(0));
    operator delete(operator new(10), 10);
    operator delete(operator new(20, std::nothrow), std::nothrow);
    operator delete(operator new(30, wide), wide);
    operator delete(operator new(40, wide), 40, wide);
    operator delete(operator new(50, wide, std::nothrow), wide, std::nothrow);
    operator delete[](operator new[](60));
    operator delete[](operator new[](70), 70);
    operator delete[](operator new[](80, std::nothrow), std::nothrow);
    operator delete[](operator new[](90, wide), wide);
    operator delete[](operator new[](100, wide), 100, wide);
    operator delete[](operator new[](110, wide, std::nothrow), wide, std::nothrow);
}

void containers() {
    std::map<int, std::string> names;
    for (int i = 0; i < 5000; i++) names[i % 700] += "a few more words";
}

void give_up_reserve() {
    delete[] reserve;
    std::set_new_handler(nullptr);
}

// The handler runs, and then the exception passes through the hook.
void out_of_memory() {
    reserve = new char[3000];
    std::set_new_handler(give_up_reserve);
    try {
        sink = operator new(too_much);
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
}

void kept() { sink = new char[1111]; }

}  // namespace

int main(int argc, char **) {
    c_functions();
    operators();
    containers();
    if (argc > 1) out_of_memory();
    kept();
}

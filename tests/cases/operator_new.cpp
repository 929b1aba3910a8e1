// Uses the plain, array, nothrow and aligned forms of operator new. Two of every
// three blocks go back, one through a sized operator delete where there is one.
// build: -std=c++17 -fsized-deallocation
// exit: 0
// expect: allocations main;plain_new = 3
// expect: leaked main;plain_new = 463
// expect: allocations main;array_new = 3
// expect: leaked main;array_new = 467
// expect: allocations main;nothrow_new = 3
// expect: leaked main;nothrow_new = 479
// expect: allocations main;aligned_new = 3
// expect: leaked main;aligned_new = 768
// expect: allocations main;aligned_nothrow_array_new = 3
// expect: leaked main;aligned_nothrow_array_new = 1280

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <new>

#include "case.h"

// Older versions of clang declare these only with a flag.
#ifndef __cpp_sized_deallocation
void operator delete(void *, std::size_t) noexcept;
void operator delete[](void *, std::size_t) noexcept;
void operator delete(void *, std::size_t, std::align_val_t) noexcept;
#endif

constexpr std::align_val_t wide{256};

static void *check_wide(void *block) {
    CHECK(block && reinterpret_cast<uintptr_t>(block) % 256 == 0);
    return block;
}

extern "C" {
FRAME void *plain_new() { return operator new(463); }
FRAME void *array_new() { return operator new[](467); }
FRAME void *nothrow_new() { return need(operator new(479, std::nothrow)); }
FRAME void *aligned_new() { return check_wide(operator new(768, wide)); }
FRAME void *aligned_nothrow_array_new() { return check_wide(operator new[](1280, wide, std::nothrow)); }
}

int main() {
    plain_new();
    operator delete(plain_new());
    operator delete(plain_new(), 463);
    array_new();
    operator delete[](array_new());
    operator delete[](array_new(), 467);
    nothrow_new();
    operator delete(nothrow_new());
    operator delete(nothrow_new(), std::nothrow);
    aligned_new();
    operator delete(aligned_new(), wide);
    operator delete(aligned_new(), 768, wide);
    aligned_nothrow_array_new();
    operator delete[](aligned_nothrow_array_new(), wide);
    operator delete[](aligned_nothrow_array_new(), wide, std::nothrow);
    say_ok();
}

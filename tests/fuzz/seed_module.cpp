// The seeds' ELF file: a template, inlined calls, and a frame whose CFI needs an expression.
extern "C" void take(void *block);

namespace shop {
template <typename T>
struct Cart {
    __attribute__((always_inline)) void add(T item) { take(&item); }
};

void fill(int count) {
    for (int i = 0; i < count; i++) Cart<long>().add(i);
}

void realign(int size) {
    alignas(64) char fixed[64];
    take(fixed);
    take(__builtin_alloca(size));
}
}  // namespace shop

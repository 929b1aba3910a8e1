// Four threads each render 250 tiles of 4,096 bytes. The main thread frees them all.
#include <array>
#include <cstdio>
#include <memory>
#include <thread>

namespace render {

struct Tile {
    std::array<char, 4096> pixels;
};
using Strip = std::array<std::unique_ptr<Tile>, 250>;

std::unique_ptr<Tile> make_tile() { return std::make_unique<Tile>(); }

void fill_strip(Strip *strip) {
    for (auto &tile : *strip) tile = make_tile();
}

}  // namespace render

int main() {
    std::array<render::Strip, 4> strips;
    std::array<std::thread, 4> workers;
    for (size_t i = 0; i < workers.size(); i++) workers[i] = std::thread(render::fill_strip, &strips[i]);
    for (auto &worker : workers) worker.join();
    std::printf("rendered %zu tiles\n", strips.size() * strips[0].size());
}

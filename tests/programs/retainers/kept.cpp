// Each `make_` function's blocks are kept in another way.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

#define MAKER extern "C" __attribute__((noinline))

MAKER void *make_payload() { return calloc(1, 1000000); }
MAKER void *make_last() { return calloc(1, 900000); }
MAKER void *make_local() { return calloc(1, 800000); }
MAKER void *make_of_thread() { return calloc(1, 700000); }
MAKER void *make_shared() { return calloc(1, 10000); }

struct Node {
    Node *next;
    void *payload;
};

MAKER Node *make_node(Node *next) { return new Node{next, nullptr}; }

namespace store {
struct Table {
    virtual ~Table() = default;
};

struct Cache : Table {
    void *payload = make_payload();
};

Table *tables;
}  // namespace store

Node *chain;
void *most[45], *some[15];
thread_local void *scratch;
static pthread_barrier_t ready;

MAKER void work() {
    pthread_setname_np(pthread_self(), "worker");
    void *local = make_local();
    pthread_barrier_wait(&ready);
    while (pause()) {
    }
    free(local);
}

int main() {
    store::tables = new store::Cache;
    chain = make_node(nullptr);
    chain->payload = make_last();
    for (int i = 0; i < 1000; i++) chain = make_node(chain);
    for (void *&each : most) each = make_shared();
    for (void *&each : some) each = make_shared();
    scratch = make_of_thread();
    pthread_barrier_init(&ready, nullptr, 2);
    std::thread(work).detach();
    pthread_barrier_wait(&ready);
}

// What a compiled kernel and the scheduler know of each other. No includes: kernels have none.
#pragma once

namespace standin {
struct Index {
    unsigned x, y, z;
};

struct Thread {
    Index thread, block, block_size, grid_size;
    int lane;
    char* dynamic_shared;
};

struct alignas(16) Slot {
    char bytes[32];
};

struct Wave {
    Slot slots[64];
    unsigned long long present;  // the lanes that took part
};

struct Services {
    const Thread* (*self)();
    void (*barrier)();
    // Every lane hands in a value and gets all of them.
    const Wave* (*exchange)(const void* value, int size);
    void (*sleep)();
    unsigned long long (*clock)();
};

struct Kernel {
    void (*run)(void** arguments);
    int max_threads, argument_count;
    const int* argument_sizes;
};
}  // namespace standin

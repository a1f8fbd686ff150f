// The cards that the CPU poses as, and their memory.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "queue.h"

namespace {
constexpr size_t ALIGNMENT = 256, POISONED_BYTES = 1 << 20;
const size_t page = sysconf(_SC_PAGESIZE);
std::atomic<size_t> used_bytes{0};

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
}  // namespace

namespace engine {
int card_count() { return setting("STANDIN_CARDS", 1); }

Card describe(int) {
    const char *chosen = std::getenv("STANDIN_ARCHITECTURE"), *name = std::getenv("STANDIN_NAME");
    std::string architecture = chosen ? chosen : "gfx942";
    bool cdna = architecture.rfind("gfx9", 0) == 0;
    return {
        name ? name : "Stand-in " + architecture,
        cdna ? architecture + ":sramecc+:xnack-" : architecture,
        setting("STANDIN_COMPUTE_UNITS", 4),
        cdna ? 64 : 32,
        256 << 10,
        size_t(architecture == "gfx950" ? 160 : 64) << 10,
        size_t(setting("STANDIN_MEMORY_MIB", 4096)) << 20,
    };
}

Error select(int) { return Success; }
Error enable_peer(int) { return Success; }

// An unmapped page follows, so a kernel that overruns kills the process, as it does under ROCm.
Error allocate(void** address, size_t size, Memory kind) {
    bool on_card = kind != Memory::Pinned;
    REQUIRE(!on_card || size <= current_card().memory_bytes - used_bytes, OutOfMemory);
    size_t mapped = round_up(size, page);
    void* start = mmap(nullptr, mapped + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED, OutOfMemory);
    char* end = static_cast<char*>(start) + mapped;
    mprotect(end, page, PROT_NONE);
    *address = end - round_up(size, ALIGNMENT);
    std::memset(*address, 0xff, std::min(size, POISONED_BYTES));  // new memory is not zero
    if (on_card) used_bytes += size;
    return Success;
}

Error release(void* address, size_t size, Memory kind) {
    Error status = wait_all();
    munmap(static_cast<char*>(address) - uintptr_t(address) % page, round_up(size, page) + page);
    if (kind != Memory::Pinned) used_bytes -= size;
    return status;
}

Error free_bytes(size_t* free) { return *free = current_card().memory_bytes - used_bytes, Success; }

Error copy(const Copy& copy, Handle stream) {
    Error status = enqueue(stream, [copy] {
        for (size_t row = 0; row < copy.rows; ++row)
            std::memmove(static_cast<char*>(copy.to) + row * copy.to_pitch,
                         static_cast<const char*>(copy.from) + row * copy.from_pitch, copy.width);
    });
    return copy.host_waits ? wait(stream) : status;
}

Error fill(void* to, uint32_t value, int element_bytes, size_t count, bool, Handle stream) {
    return enqueue(stream, [=] {
        if (element_bytes == 1) std::memset(to, value, count);
        if (element_bytes == 2) std::fill_n(static_cast<uint16_t*>(to), count, value);
        if (element_bytes == 4) std::fill_n(static_cast<uint32_t*>(to), count, value);
    });
}
}  // namespace engine

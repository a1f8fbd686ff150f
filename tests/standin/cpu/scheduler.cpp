// Runs a grid. Each GPU thread is a fibre, and a block has one host thread. A wave runs until it is
// stuck before the next one starts, so a missing __syncthreads gives a wrong result. Blocks run one at a
// time, until one sleeps: then another starts beside it, as far as the card has room.
#include "scheduler.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "queue.h"

namespace {
using standin::Kernel;
using standin::Wave;
constexpr size_t STACK_BYTES = 256 << 10;

struct Grid {
    const Kernel* kernel;
    Shape size, block_size;
    size_t shared_bytes, room;  // for resident blocks
    void** arguments;
    bool reversed = setting("STANDIN_REVERSE_BLOCKS", 0);
    std::mutex lock;
    size_t started = 0;
    std::deque<std::thread> helpers;
};

enum State { Ready, Sleeping, AtExchange, AtBarrier, Done };

struct Fibre {
    void* resume[5];
    standin::Thread thread;
    State state;
    char* stack;
};

// The builtins save no signal mask, which makes them a hundred times faster than swapcontext.
[[gnu::noinline]] void jump(void** to) { __builtin_longjmp(to, 1); }

[[gnu::noinline]] void transfer(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

standin::Index index_in(Shape shape, size_t place) {
    return {unsigned(place % shape.x), unsigned(place / shape.x % shape.y), unsigned(place / shape.x / shape.y)};
}

class Runner {
public:
    Fibre* running;
    Wave* filling;

    ~Runner() {
        for (size_t i = 0; i < made; ++i) munmap(fibres[i].stack, STACK_BYTES);
    }

    void run(Grid& given);

    void pause(State state) {
        running->state = state;
        transfer(running->resume, scheduler);
    }

private:
    Grid* grid;
    void* scheduler[5];
    Fibre fibres[1024];
    size_t made = 0;
    // A wave reads one exchange while its first lanes already fill the next.
    Wave exchanges[32][2];
    int turns[32] = {};
    alignas(1024) char shared[160 << 10];

    static void fibre_main();
    void make_fibre();
    void run_block(size_t place);
    void run_wave(int wave, Fibre* first, Fibre* last);
    void start_helper();
};

thread_local Runner* runner;

void run_blocks(Grid* grid) {
    thread_local std::unique_ptr<Runner> owned(runner = new Runner);
    owned->run(*grid);
}

void Runner::fibre_main() {
    for (;;) {
        runner->pause(Done);
        runner->grid->kernel->run(runner->grid->arguments);
    }
}

[[gnu::noinline]] void Runner::make_fibre() {
    running = &fibres[made++];
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
    running->stack = static_cast<char*>(mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0));
    ucontext_t context;
    getcontext(&context);
    // Stacks that end at the same page offset would fight for the same cache sets.
    context.uc_stack = {running->stack, 0, STACK_BYTES - made % 61 * 320};
    makecontext(&context, fibre_main, 0);
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

void Runner::run(Grid& given) {
    grid = &given;
    while (made < grid->block_size.count()) make_fibre();
    for (;;) {
        std::unique_lock guard(grid->lock);
        size_t place = grid->started, count = grid->size.count();
        if (place == count) return;
        ++grid->started;
        guard.unlock();
        run_block(grid->reversed ? count - 1 - place : place);
    }
}

size_t count_in(Fibre* first, Fibre* last, State state) {
    return std::count_if(first, last, [&](Fibre& fibre) { return fibre.state == state; });
}

void wake(Fibre* first, Fibre* last, State state) {
    for (; first != last; ++first)
        if (first->state == state) first->state = Ready;
}

void Runner::run_block(size_t place) {
    Shape size = grid->size, block = grid->block_size;
    size_t threads = block.count(), wave_size = current_card().wave_size;
    std::memset(shared, 0xff, grid->shared_bytes);
    standin::Index index = index_in(size, place);
    for (size_t i = 0; i < threads; ++i) {
        standin::Index thread = threads == block.x ? standin::Index{unsigned(i), 0, 0} : index_in(block, i);
        fibres[i].thread = {thread, index, {block.x, block.y, block.z}, {size.x, size.y, size.z},
                            int(i & (wave_size - 1)), shared};
        fibres[i].state = Ready;
    }
    Fibre* end = fibres + threads;
    for (bool slept = false; count_in(fibres, end, Done) < threads;) {
        for (size_t first = 0; first < threads; first += wave_size)
            run_wave(first / wave_size, fibres + first, fibres + std::min(first + wave_size, threads));
        if (!count_in(fibres, end, Sleeping)) {
            wake(fibres, end, AtBarrier);
            continue;
        }
        if (!std::exchange(slept, true)) start_helper();
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        wake(fibres, end, Sleeping);
    }
}

void Runner::run_wave(int wave, Fibre* first, Fibre* last) {
    for (;;) {
        filling = &exchanges[wave][turns[wave]];
        for (running = first; running != last; ++running)
            if (running->state == Ready) transfer(scheduler, running->resume);
        if (count_in(first, last, Sleeping) || !count_in(first, last, AtExchange)) return;
        filling->present = 0;
        for (Fibre* fibre = first; fibre != last; ++fibre)
            filling->present |= uint64_t{fibre->state == AtExchange} << (fibre - first);
        wake(first, last, AtExchange);
        turns[wave] ^= 1;
    }
}

void Runner::start_helper() {
    std::lock_guard guard(grid->lock);
    if (grid->started < grid->size.count() && grid->helpers.size() + 1 < grid->room)
        grid->helpers.emplace_back(run_blocks, grid);
}

const Wave* exchange(const void* value, int size) {
    Wave* wave = runner->filling;
    std::memcpy(&wave->slots[runner->running->thread.lane], value, size);
    runner->pause(AtExchange);
    return wave;
}

// 100 MHz, as on gfx942. Whoever reads it is probably spinning, and the host needs the core.
unsigned long long wall_clock() {
    std::this_thread::sleep_for(std::chrono::microseconds(1));
    return std::chrono::steady_clock::now().time_since_epoch().count() / 10;
}
}  // namespace

standin::Services services() {
    return {
        []() -> const standin::Thread* { return &runner->running->thread; },
        [] { runner->pause(AtBarrier); },
        exchange,
        [] { runner->pause(Sleeping); },
        wall_clock,
    };
}

namespace engine {
Error resident_blocks(int* blocks, const Function& function, int threads, size_t shared_bytes) {
    size_t by_shared = current_card().shared_bytes / std::max<size_t>(shared_bytes + function.shared_bytes, 1);
    *blocks = std::min<size_t>({by_shared, size_t(2048 / threads), 4});
    return Success;
}

Error launch(const Function& function, Shape size, Shape block, size_t shared_bytes, void** arguments,
             Handle stream) {
    auto kernel = static_cast<const Kernel*>(function.handle);
    std::vector<std::vector<standin::Slot>> values;  // copied now, as the real call does
    for (int i = 0; i < kernel->argument_count; ++i) {
        REQUIRE(arguments && arguments[i], InvalidValue);
        size_t bytes = kernel->argument_sizes[i];
        std::memcpy(values.emplace_back(bytes / sizeof(standin::Slot) + 1).data(), arguments[i], bytes);
    }
    int resident;
    resident_blocks(&resident, function, block.count(), shared_bytes);
    return enqueue(stream, [=]() mutable {
        std::vector<void*> addresses;
        for (auto& value : values) addresses.push_back(value.data());
        Grid grid{kernel, size, block, shared_bytes, size_t(resident) * current_card().compute_units, addresses.data()};
        run_blocks(&grid);
        // Every block has started by now, so no more helpers can appear.
        for (std::thread& helper : grid.helpers) helper.join();
    });
}
}  // namespace engine

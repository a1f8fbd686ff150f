// Each stream is a thread with a queue, so work that nobody waited for is really not done yet.
#include "queue.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <set>
#include <thread>

namespace {
using Work = std::function<void()>;
using Graph = std::shared_ptr<std::vector<Work>>;
using Clock = std::chrono::steady_clock;

struct Stream {
    std::deque<Work> queue;  // the front one is running
    std::condition_variable has_work;
    std::thread thread;  // started by the first work
    Graph capture;
    bool closing = false;
};

struct Stamp {
    std::atomic<bool> done{false};
    Clock::time_point time;
};
using Event = std::shared_ptr<Stamp>;  // of the latest record

// Never destroyed: a stream's thread may outlive main.
auto& lock = *new std::mutex;
auto& drained = *new std::condition_variable;
auto& default_stream = *new Stream;
auto& streams = *new std::set<Stream*>{&default_stream};

Stream& stream_of(engine::Handle handle) { return handle ? *static_cast<Stream*>(handle) : default_stream; }

void serve(Stream* stream) {
    std::unique_lock guard(lock);
    for (;;) {
        stream->has_work.wait(guard, [&] { return stream->closing || !stream->queue.empty(); });
        if (stream->queue.empty()) return;
        Work work = std::move(stream->queue.front());
        guard.unlock();
        work();
        guard.lock();
        stream->queue.pop_front();
        if (stream->queue.empty()) drained.notify_all();
    }
}
}  // namespace

Error enqueue(engine::Handle handle, Work work) {
    Stream& stream = stream_of(handle);
    std::lock_guard guard(lock);
    if (stream.capture) {
        stream.capture->push_back(std::move(work));
        return Success;
    }
    if (!stream.thread.joinable()) stream.thread = std::thread(serve, &stream);
    stream.queue.push_back(std::move(work));
    stream.has_work.notify_one();
    return Success;
}

namespace engine {
Error create_stream(Handle* stream, bool non_blocking) {
    REQUIRE(non_blocking, InvalidValue);  // ordering against the default stream is not emulated
    std::lock_guard guard(lock);
    *stream = *streams.insert(new Stream).first;
    return Success;
}

Error destroy_stream(Handle handle) {
    Stream* stream = &stream_of(handle);
    {
        std::lock_guard guard(lock);
        stream->closing = true;
        stream->has_work.notify_one();
    }
    if (stream->thread.joinable()) stream->thread.join();
    std::lock_guard guard(lock);
    streams.erase(stream);
    delete stream;
    return Success;
}

Error wait(Handle handle) {
    std::unique_lock guard(lock);
    drained.wait(guard, [&] { return stream_of(handle).queue.empty(); });
    return Success;
}

Error wait_all() {
    std::unique_lock guard(lock);
    drained.wait(guard, [] {
        for (Stream* stream : streams)
            if (!stream->queue.empty()) return false;
        return true;
    });
    return Success;
}

Error create_event(Handle* event) { return *event = new Event, Success; }
Error destroy_event(Handle event) { return delete static_cast<Event*>(event), Success; }

Error record(Handle event, Handle stream) {
    Event stamp = *static_cast<Event*>(event) = std::make_shared<Stamp>();
    return enqueue(stream, [stamp] { stamp->time = Clock::now(), stamp->done = true; });
}

Error elapsed_ms(float* ms, Handle start, Handle stop) {
    Event first = *static_cast<Event*>(start), last = *static_cast<Event*>(stop);
    REQUIRE(first && last, InvalidHandle);
    REQUIRE(first->done && last->done, NotReady);
    *ms = std::chrono::duration<float, std::milli>(last->time - first->time).count();
    return Success;
}

Error begin_capture(Handle stream) {
    stream_of(stream).capture = std::make_shared<std::vector<Work>>();
    return Success;
}

Error end_capture(Handle stream, Handle* graph) {
    *graph = new Graph(std::move(stream_of(stream).capture));
    return Success;
}

Error instantiate(Handle* executable, Handle graph) {
    *executable = new Graph(*static_cast<Graph*>(graph));
    return Success;
}

Error destroy_graph(Handle graph) { return delete static_cast<Graph*>(graph), Success; }
Error destroy_executable(Handle executable) { return destroy_graph(executable); }

Error replay(Handle executable, Handle stream) {
    return enqueue(stream, [graph = *static_cast<Graph*>(executable)] {
        for (Work& work : *graph) work();
    });
}
}  // namespace engine

// Cards, memory, streams, events and graphs.
#include <cstdio>

#include "cuda_engine.h"

namespace {
CUdeviceptr on_card(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

template <class T>
T* out(engine::Handle* handle) { return reinterpret_cast<T*>(handle); }

CUcontext context_of(int card) {
    CUcontext context = nullptr;
    cuDevicePrimaryCtxRetain(&context, card);
    return context;
}
}  // namespace

Error translate(CUresult result) {
    for (int same : {0, 1, 2, 3, 100, 101, 200, 201, 209, 400, 401, 500, 600, 700, 701, 704, 719, 801, 900, 901})
        if (result == same) return Error(same);
    std::fprintf(stderr, "stand-in: CUDA error %d\n", result);
    return Unknown;
}

namespace engine {
int card_count() {
    int count = 0;
    return cuInit(0) || cuDeviceGetCount(&count) ? 0 : count;
}

Card describe(int card) {
    auto attribute = [&](CUdevice_attribute key) {
        int value = 0;
        cuDeviceGetAttribute(&value, key, card);
        return value;
    };
    char name[256] = {};
    size_t memory_bytes = 0;
    cuDeviceGetName(name, sizeof name, card);
    cuDeviceTotalMem(&memory_bytes, card);
    return {
        name,
        "sm_" + std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
            std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
        attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        size_t(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
        memory_bytes,
    };
}

Error select(int card) { return translate(cuCtxSetCurrent(context_of(card))); }
Error enable_peer(int card) { return translate(cuCtxEnablePeerAccess(context_of(card), 0)); }

Error allocate(void** address, size_t size, Memory kind) {
    if (kind == Memory::Pinned) return translate(cuMemHostAlloc(address, size, CU_MEMHOSTALLOC_DEVICEMAP));
    CUdeviceptr* pointer = out<CUdeviceptr>(address);
    if (kind == Memory::Managed) return translate(cuMemAllocManaged(pointer, size, CU_MEM_ATTACH_GLOBAL));
    return translate(cuMemAlloc(pointer, size));
}

Error release(void* address, size_t, Memory kind) {
    return translate(kind == Memory::Pinned ? cuMemFreeHost(address) : cuMemFree(on_card(address)));
}

Error free_bytes(size_t* free) {
    size_t total;
    return translate(cuMemGetInfo(free, &total));
}

Error copy(const Copy& copy, Handle stream) {
    CUdeviceptr to = on_card(copy.to), from = on_card(copy.from);
    if (copy.rows == 1)
        return translate(copy.blocking ? cuMemcpy(to, from, copy.width)
                                       : cuMemcpyAsync(to, from, copy.width, as_stream(stream)));
    CUDA_MEMCPY2D pitched = {};
    pitched.srcMemoryType = pitched.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    pitched.srcDevice = from, pitched.srcPitch = copy.from_pitch;
    pitched.dstDevice = to, pitched.dstPitch = copy.to_pitch;
    pitched.WidthInBytes = copy.width, pitched.Height = copy.rows;
    return translate(copy.blocking ? cuMemcpy2DUnaligned(&pitched) : cuMemcpy2DAsync(&pitched, as_stream(stream)));
}

Error fill(void* address, uint32_t value, int element_bytes, size_t count, bool blocking, Handle handle) {
    CUdeviceptr to = on_card(address);
    CUstream stream = as_stream(handle);
    if (element_bytes == 1)
        return translate(blocking ? cuMemsetD8(to, value, count) : cuMemsetD8Async(to, value, count, stream));
    if (element_bytes == 2)
        return translate(blocking ? cuMemsetD16(to, value, count) : cuMemsetD16Async(to, value, count, stream));
    return translate(blocking ? cuMemsetD32(to, value, count) : cuMemsetD32Async(to, value, count, stream));
}

Error create_stream(Handle* stream, bool non_blocking) {
    return translate(cuStreamCreate(out<CUstream>(stream), non_blocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT));
}
Error destroy_stream(Handle stream) { return translate(cuStreamDestroy(as_stream(stream))); }
Error wait(Handle stream) { return translate(cuStreamSynchronize(as_stream(stream))); }
Error wait_all() { return translate(cuCtxSynchronize()); }

Error create_event(Handle* event) { return translate(cuEventCreate(out<CUevent>(event), 0)); }
Error destroy_event(Handle event) { return translate(cuEventDestroy(CUevent(event))); }
Error record(Handle event, Handle stream) { return translate(cuEventRecord(CUevent(event), as_stream(stream))); }
Error elapsed_ms(float* ms, Handle start, Handle stop) {
    return translate(cuEventElapsedTime(ms, CUevent(start), CUevent(stop)));
}

// The front enforces the stricter modes.
Error begin_capture(Handle stream) {
    return translate(cuStreamBeginCapture(as_stream(stream), CU_STREAM_CAPTURE_MODE_RELAXED));
}
Error end_capture(Handle stream, Handle* graph) {
    return translate(cuStreamEndCapture(as_stream(stream), out<CUgraph>(graph)));
}
Error instantiate(Handle* executable, Handle graph) {
    return translate(cuGraphInstantiateWithFlags(out<CUgraphExec>(executable), CUgraph(graph), 0));
}
Error destroy_graph(Handle graph) { return translate(cuGraphDestroy(CUgraph(graph))); }
Error replay(Handle executable, Handle stream) {
    return translate(cuGraphLaunch(CUgraphExec(executable), as_stream(stream)));
}
Error destroy_executable(Handle executable) { return translate(cuGraphExecDestroy(CUgraphExec(executable))); }
}  // namespace engine

#pragma once
#include <functional>

#include "../front.h"

// Runs `work` later, on the stream's thread, or adds it to the graph being captured.
Error enqueue(engine::Handle stream, std::function<void()> work);

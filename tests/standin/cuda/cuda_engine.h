// The engine that hands HIP's work to an NVIDIA card, through the calls that the CUDA back end makes.
#pragma once
#include <cuda.h>

#include "../front.h"

// Most of HIP's error numbers are CUDA's.
Error translate(CUresult result);

inline CUstream as_stream(engine::Handle stream) { return static_cast<CUstream>(stream); }

// hiprtc has __half built in.
#ifdef GPUBENCH_CUDA
#include <cuda_fp16.h>
#endif

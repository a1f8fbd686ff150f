cmake_minimum_required(VERSION 3.24)
project(triad LANGUAGES CXX)

# One source for either vendor: whichever compiler is installed.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES native)
  set(GPU_LANGUAGE CUDA)
else()
  set(GPU_LANGUAGE HIP)
endif()
enable_language(${GPU_LANGUAGE})

add_library(triad SHARED triad.cu)
set_source_files_properties(triad.cu PROPERTIES LANGUAGE ${GPU_LANGUAGE})

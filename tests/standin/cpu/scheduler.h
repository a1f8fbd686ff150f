#pragma once
#include "kernel_abi.h"

standin::Services services();

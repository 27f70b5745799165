#pragma once

// Loops are inlined into functions that are built once for each instruction set.
#define INLINE __attribute__((always_inline))
#define CLONED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]

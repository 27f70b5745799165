// NVIDIA's instructions for tensor cores, from compute capability 8.0 on. A warp multiplies 16 rows
// by 8 columns. Each row and column has 64 bytes in four quarters, and one instruction takes two
// of them. Lane l gets the sums of the rows l / 4 and l / 4 + 8 in the columns l % 4 * 2 and the
// next.

#define EMULATED 0

typedef uint4 Left;
typedef uint2 Right;
typedef uint RightAddress;

Left fetch_left(global const uint4* own) {
  Left a;
  asm volatile("ld.global.nc.v4.u32 {%0,%1,%2,%3}, [%4];"
               : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w)
               : "l"(own));
  return a;
}

// In plain C, widening the 16 bits would wait for them at once.
#define FETCH(bits)                                                          \
  uint fetch_##bits(global const void* p) {                                  \
    uint word;                                                               \
    asm volatile("ld.global.nc.u" #bits " %0, [%1];" : "=r"(word) : "l"(p)); \
    return word;                                                             \
  }

FETCH(16)
FETCH(32)

// `slot_of` is a macro that tells where each of the 8 columns lies.
#define RIGHT_ADDRESS(quarters, lane, slot_of) \
  (uint)(size_t)((quarters) + (lane) / 8 * SLOTS + slot_of((lane) % 8))

#define FETCH_MATRICES(form, address)                                                  \
  uint4 b;                                                                             \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(b.x), "=r"(b.y), "=r"(b.z), "=r"(b.w)                            \
               : "r"(address)                                                          \
               : "memory");                                                            \
  halves[0] = b.xy;                                                                    \
  halves[1] = b.zw;

void fetch_right(Right* halves, RightAddress address, int shift) {
  FETCH_MATRICES("", address + 16 * shift)
}

// Lane l tells where the l-th terms of the 8 columns lie.
void fetch_transposed(Right* halves,
                      local const void* row){FETCH_MATRICES(".trans", (uint)(size_t)row)}
// Starts a copy, or unless it is `wanted` fills with zeros.
#define COPY(bytes, caches)                                                        \
  void copy_##bytes(local void* target, global const void* source, bool wanted) {  \
    asm volatile("cp.async." caches ".shared.global [%0], [%1], " #bytes ", %2;"   \
                 :                                                                 \
                 : "r"((uint)(size_t)target), "l"(source), "r"(wanted ? bytes : 0) \
                 : "memory");                                                      \
  }

COPY(4, "ca") COPY(8, "ca") COPY(16, "cg")

    void commit_copies(void) {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

void await_all_copies(void) { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Waits for the work-item's own copies, but for the last few commits.
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

#define MULTIPLY(name, shape, type)                                                       \
  float4 name(Left a, Right b, float4 c) {                                                \
    float4 d;                                                                             \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type                           \
        ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%11,%12,%13};"                  \
        : "=f"(d.x), "=f"(d.y), "=f"(d.z), "=f"(d.w)                                      \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "f"(c.x), "f"(c.y), \
          "f"(c.z), "f"(c.w));                                                            \
    return d;                                                                             \
  }

MULTIPLY(tf32_multiply, "m16n8k8", "tf32")
MULTIPLY(f16_multiply, "m16n8k16", "f16")
MULTIPLY(bf16_multiply, "m16n8k16", "bf16")

#define PAIR(type)                                                                \
  uint type##_pair(float low, float high) {                                       \
    uint pair;                                                                    \
    asm("cvt.rn." #type "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low)); \
    return pair;                                                                  \
  }

PAIR(f16)
PAIR(bf16)

// By a copy that nothing waits for, since the prefetch instruction stops short of this cache.
#define prefetch_to_l1(p, sink) copy_4(sink, p, true)

void prefetch_to_l2(global const void* p) { asm volatile("prefetch.global.L2 [%0];" ::"l"(p)); }

void warp_barrier(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// Counts, and orders memory between work-groups, which atomic_inc does not promise.
int arrive(global int* counter) {
  int before;
  asm volatile("atom.acq_rel.gpu.global.add.s32 %0, [%1], 1;"
               : "=r"(before)
               : "l"(counter)
               : "memory");
  return before;
}

// The same number, which the assembler then keeps in a register and does not read anew each time.
int kept(int x) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(x));
  return x;
}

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

void fetch_right(Right* halves, RightAddress address, int shift) {
  uint4 b;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(b.x), "=r"(b.y), "=r"(b.z), "=r"(b.w)
               : "r"(address + 16 * shift)
               : "memory");
  halves[0] = b.xy;
  halves[1] = b.zw;
}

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

void prefetch_to_l1(global const void* p) { asm volatile("prefetch.global.L1 [%0];" ::"l"(p)); }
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

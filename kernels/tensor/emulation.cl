// tensor/instructions.cl in plain OpenCL C, so that the kernels' indexing can be tested on any
// device. A fragment is its address, and each lane reads what the other lanes would hold.

// PoCL takes minutes to build unrolled code, or several copies of a loop with a barrier in it.
#define EMULATED 1
#undef EACH
#define EACH ROLLED

typedef global const uint4* Left;
typedef struct {
  local const uint4* columns[2];
} Right;
typedef Right RightAddress;

Left fetch_left(global const uint4* own) { return own - get_local_id(0) % 4; }

uint fetch_16(global const void* p) { return *(global const ushort*)p; }
uint fetch_32(global const void* p) { return *(global const uint*)p; }

#define RIGHT_ADDRESS(quarters, lane, slot_of)                                       \
  (Right) {                                                                          \
    {                                                                                \
      (quarters) + slot_of((lane) % 4 * 2), (quarters) + slot_of((lane) % 4 * 2 + 1) \
    }                                                                                \
  }

void fetch_right(Right* halves, RightAddress address, int shift) {
  for (int i = 0; i < 4; ++i) {
    halves[i / 2].columns[i % 2] = address.columns[i % 2] + shift + i / 2 * 2 * SLOTS;
  }
}

float2 tf32_numbers(uint word) { return (float2)(as_float(word & 0xffffe000), 0); }
float2 f16_numbers(uint word) { return vload_half2(0, (const half*)&word); }
float2 bf16_numbers(uint word) { return as_float2((uint2)(word << 16, word & 0xffff0000)); }

#define MULTIPLY(type)                                                                     \
  __attribute__((noinline)) float4 type##_multiply(Left a, Right b, float4 c) {            \
    for (int k = 0; k < 8; ++k) {                                                          \
      const uint2 rows = k < 4 ? a[k].xy : a[k - 4].zw;                                    \
      const int word = k / 4 * 4 * SLOTS + k % 4;                                          \
      const float2 upper = type##_numbers(rows.x);                                         \
      const float2 lower = type##_numbers(rows.y);                                         \
      const float2 even = type##_numbers(((local const uint*)b.columns[0])[word]);         \
      const float2 odd = type##_numbers(((local const uint*)b.columns[1])[word]);          \
      c += (float4)(dot(upper, even), dot(upper, odd), dot(lower, even), dot(lower, odd)); \
    }                                                                                      \
    return c;                                                                              \
  }

MULTIPLY(tf32)
MULTIPLY(f16)
MULTIPLY(bf16)

uint f16_pair(float low, float high) {
  uint pair;
  vstore_half2_rte((float2)(low, high), 0, (half*)&pair);
  return pair;
}

uint bf16_pair(float low, float high) { return upsample(bf16_bits(high), bf16_bits(low)); }

void prefetch_to_l1(global const void* p) {}
void prefetch_to_l2(global const void* p) {}

void warp_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }

int arrive(global int* counter) { return atomic_inc(counter); }

int kept(int x) { return x; }

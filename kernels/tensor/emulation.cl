// tensor/instructions.cl in plain OpenCL C, so that the kernels' indexing can be tested on any
// device. Each lane reads for itself what the other lanes would hold.

// PoCL takes minutes to build unrolled code, or several copies of a loop with a barrier in it.
#define EMULATED 1
#undef EACH
#define EACH ROLLED

typedef global const uint4* Left;
typedef struct {
  uint words[16];  // Of the lane's two columns, in turn.
} Right;
typedef struct {
  local const uint4* columns[2];
} RightAddress;

Left fetch_left(global const uint4* own) { return own - get_local_id(0) % 4; }

uint fetch_16(global const void* p) { return *(global const ushort*)p; }
uint fetch_32(global const void* p) { return *(global const uint*)p; }

#define RIGHT_ADDRESS(quarters, lane, slot_of)                                       \
  (RightAddress) {                                                                   \
    {                                                                                \
      (quarters) + slot_of((lane) % 4 * 2), (quarters) + slot_of((lane) % 4 * 2 + 1) \
    }                                                                                \
  }

void fetch_right(Right* halves, RightAddress address, int shift) {
  for (int i = 0; i < 32; ++i) {
    local const uint4* quarter = address.columns[i % 2] + shift + i / 8 * SLOTS;
    halves[i / 16].words[i % 16] = ((local const uint*)quarter)[i / 2 % 4];
  }
}

#define COPY(bytes, type)                                                         \
  void copy_##bytes(local void* target, global const void* source, bool wanted) { \
    *(local type*)target = wanted ? *(global const type*)source : 0;              \
  }

COPY(8, uint2)
COPY(16, uint4)

void commit_copies(void) {}
void await_all_copies(void) {}
#define AWAIT_COPIES(pending)

float2 tf32_numbers(uint word) { return (float2)(as_float(word & 0xffffe000), 0); }
float2 f16_numbers(uint word) { return vload_half2(0, (const half*)&word); }
float2 bf16_numbers(uint word) { return as_float2((uint2)(word << 16, word & 0xffff0000)); }

#define MULTIPLY(type)                                                                     \
  __attribute__((noinline)) float4 type##_multiply(Left a, Right b, float4 c) {            \
    for (int k = 0; k < 8; ++k) {                                                          \
      const uint2 rows = k < 4 ? a[k].xy : a[k - 4].zw;                                    \
      const float2 upper = type##_numbers(rows.x);                                         \
      const float2 lower = type##_numbers(rows.y);                                         \
      const float2 even = type##_numbers(b.words[2 * k]);                                  \
      const float2 odd = type##_numbers(b.words[2 * k + 1]);                               \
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

void prefetch_to_l1(global const void* p, local void* sink) {}
void prefetch_to_l2(global const void* p) {}

void warp_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }

int arrive(global int* counter) { return atomic_inc(counter); }

int kept(int x) { return x; }

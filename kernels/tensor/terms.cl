// What the 64 bytes of a row or column hold in one step of a product on tensor cores, and how two
// of them are multiplied. Tensor cores truncate as they add, so a long sum of like signs drifts:
// sums are carried outside them, unless they are short and in 16 bits.

#define f32_bytes 4
#define f16_bytes 2
#define bf16_bytes 2
#define ELEMENT_BYTES PASTE(T, _bytes)

#if ELEMENT_BYTES == 4

// Eight numbers: their nearest TF32, and then a word each for what that leaves. With `careful` the
// word is the remainder in TF32, and three products are good to 10 roundoffs of f32. Without, it
// holds the number and its remainder in bf16, and two products are good to 96.
#define RUNS 1
typedef uint Bits;
#define copy_four copy_16

// Keeps the remainder of the smallest normal number from underflowing. What overflows instead
// leaves a sum that is not finite, as an infinity or a NaN does, and such a sum is done again.
#define FACTOR_SCALE 0x1p16f
#define SUM_SCALE 0x1p-32f

uint2 split(float x, bool careful, bool left) {
  x *= FACTOR_SCALE;
  const float high = as_float((as_uint(x) + 0x1000) & 0xffffe000);
  const float low = x - high;
  return (uint2)(as_uint(high), careful ? as_uint(low)
                                : left  ? bf16_pair(low, x)
                                        : bf16_pair(high, low));
}

float4 multiply_add(const Left* a, const Right* b, float4 sum, bool careful) {
  const float4 small = careful ? tf32_multiply(a[0], b[1], tf32_multiply(a[1], b[0], 0))
                               : bf16_multiply(a[1], b[1], 0);
  return sum + tf32_multiply(a[0], b[0], small);
}

bool is_trusted(float sum) { return isfinite(sum); }

void store_four(global Stored* p, float4 y) { *(global float4*)p = y; }

#else

// 32 numbers as they are.
#define RUNS 4
typedef ushort Bits;
#define copy_four copy_8
#define SUM_SCALE 1.0f

#define multiply PASTE(T, _multiply)
#define pair_of PASTE(T, _pair)

float4 multiply_add(const Left* a, const Right* b, float4 sum, bool careful) {
  return careful ? sum + multiply(a[1], b[1], multiply(a[0], b[0], 0))
                 : multiply(a[1], b[1], multiply(a[0], b[0], sum));
}

bool is_trusted(float sum) { return true; }

void store_four(global Stored* p, float4 y) {
  *(global uint2*)p = (uint2)(pair_of(y.x, y.y), pair_of(y.z, y.w));
}

#endif

// Comes before every program. The host defines GROUP_SIZE, and T as the element type.

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

// Every kernel has one fixed group size, so a driver compiles it only once.
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void

#define INLINE static inline __attribute__((always_inline))

// An array stays in registers only if its loops are unrolled. Any other loop builds faster rolled.
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define ROLLED(i, count) _Pragma("unroll 1") for (int i = 0; i < (count); ++i)

// Each element type has a type in memory, a type for arithmetic, and conversions between them.
#define PLAIN_TYPE(name, type)                                   \
  typedef type name##_stored;                                    \
  typedef type name##_number;                                    \
  type name##_load(global const type* p, int i) { return p[i]; } \
  void name##_store(global type* p, int i, type x) { p[i] = x; }

PLAIN_TYPE(f32, float)
PLAIN_TYPE(i8, char)
PLAIN_TYPE(i16, short)
PLAIN_TYPE(i32, int)
PLAIN_TYPE(i64, long)
PLAIN_TYPE(u8, uchar)
PLAIN_TYPE(u16, ushort)
PLAIN_TYPE(u32, uint)
PLAIN_TYPE(u64, ulong)

#ifdef DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
PLAIN_TYPE(f64, double)
#endif

// Only pointers to half are used, which needs no cl_khr_fp16.
typedef half f16_stored;
typedef float f16_number;
float f16_load(global const half* p, int i) { return vload_half(i, p); }
void f16_store(global half* p, int i, float x) { vstore_half_rte(x, i, p); }

typedef ushort bf16_stored;
typedef float bf16_number;
float bf16_load(global const ushort* p, int i) { return as_float((uint)p[i] << 16); }
ushort bf16_bits(float x) {
  const uint bits = as_uint(x);
  // To nearest even. The carry could turn a NaN into something else.
  return isnan(x) ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}
void bf16_store(global ushort* p, int i, float x) { p[i] = bf16_bits(x); }

#ifdef T
typedef PASTE(T, _stored) Stored;
typedef PASTE(T, _number) Number;
#define load PASTE(T, _load)
#define store PASTE(T, _store)
#endif

int quotient(int n, Divisor d) { return (mul_hi((uint)n, d.multiplier) + n) >> d.shift; }

// Divides *n, and returns the remainder.
int split_off(int* n, Divisor d) {
  const int whole = *n;
  *n = quotient(whole, d);
  return whole - *n * d.value;
}

bool within(int i, int length) { return (uint)i < (uint)length; }

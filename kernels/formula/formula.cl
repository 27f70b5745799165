// One instruction of a pointwise formula, for one element. A register holds the bits of an f32, an
// f64 or an integer.

#pragma OPENCL FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"
#define U(x) (ulong)(x)

#define REAL_CASE(name, real, integer) \
  case op_##name: return real;
#define INTEGER_CASE(name, real, integer) \
  case op_##name: return integer;
#define CASE(name, integer) \
  case op_##name: return integer;
#define UNARY_CASE(name) \
  case op_##name: return name(a);
#define BINARY_CASE(name) \
  case op_##name: return name(a, b);

#ifdef LIBRARY
#define LIBRARY_CASES LIBRARY_FUNCTIONS(UNARY_CASE) LIBRARY_BINARY_FUNCTIONS(BINARY_CASE)
#else
#define LIBRARY_CASES
#endif

// clang-format off
#define DEFINE_REAL(Real)                                           \
  INLINE Real apply_##Real(int operation, Real a, Real b, Real c) { \
    switch (operation) {                                            \
      GENERAL_OPERATIONS(REAL_CASE)                                 \
      SIMPLE_FUNCTIONS(UNARY_CASE)                                  \
      SIMPLE_BINARY_FUNCTIONS(BINARY_CASE)                          \
      LIBRARY_CASES                                                 \
      default: return 0;                                            \
    }                                                               \
  }

#define DEFINE_INTEGER(Integer)                                                  \
  INLINE ulong apply_##Integer(int operation, Integer a, Integer b, Integer c) { \
    /* Spelled out, it becomes an instruction that Oclgrind lacks. */ \
    if (operation == op_magnitude) return abs(a); \
    typedef Integer T;                                                           \
    switch (operation) {                                                         \
      GENERAL_OPERATIONS(INTEGER_CASE)                                           \
      INTEGER_OPERATIONS(CASE)                                                   \
      default: return whole_power(a, b);                                         \
    }                                                                            \
  }
// clang-format on

ulong whole_power(ulong base, ulong exponent) {
  ulong result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) result *= exponent & 1 ? base : 1;
  return result;
}

DEFINE_REAL(float)
DEFINE_INTEGER(long)
DEFINE_INTEGER(ulong)
#ifdef DOUBLES
DEFINE_REAL(double)
#endif

#define FLOAT(bits) as_float((uint)(bits))

INLINE ulong converted(int from, int to, ulong x) {
#ifdef DOUBLES
  if (to == F64)
    return as_ulong(from == F32 ? (double)FLOAT(x) : from == I64 ? (double)(long)x : (double)x);
  if (from == F64) {
    const double real = as_double(x);
    return to == F32 ? as_uint((float)real) : to == I64 ? U((long)real) : U(real);
  }
#endif
  if (to == F32) return as_uint(from == I64 ? (float)(long)x : (float)x);
  return from != F32 ? x : to == I64 ? U((long)FLOAT(x)) : U(FLOAT(x));
}

INLINE ulong load_bits(int type, global const void* p, int i) {
  if (type == BOOL) return as_uint(u8_load(p, i) ? 1.0f : 0.0f);
  return is_real(type) ? U(as_uint(load_real(type, p, i))) : U(load_integer(type, p, i));
}

INLINE void store_bits(int type, global void* p, int i, ulong bits) {
  if (is_real(type)) {
    store_real(type, p, i, FLOAT(bits));
  } else {
    store_integer(type, p, i, type == BOOL ? FLOAT(bits) != 0 : bits);
  }
}

INLINE int walk(global const FormulaAxis* axes, int count, FormulaStep step, int element) {
  int offset = step.low;
  for (int axis = step.first_axis; axis < step.first_axis + count - 1; ++axis) {
    offset += split_off(&element, axes[axis].extent) * axes[axis].stride;
  }
  return offset + element * step.outer_stride;
}

// Takes from `step` only what differs between the uses of one compiled formula.
INLINE ulong execute(int operation, int domain, int type, global void* p, ulong a, ulong b, ulong c,
                     int axis_count, FormulaStep step, global const FormulaAxis* axes,
                     int element) {
  if (operation == op_constant) return upsample(step.high, step.low);
  if (operation == op_convert) return converted(type, domain, a);
  if (operation < op_convert) {
    ulong at = operation == op_fetch ? a : b;
    if (axis_count > 0) {
      at = (long)walk(axes, axis_count, step, element);
    } else if (at >= step.low) {
      return 0;
    }
    if (operation == op_position) return at;
    if (operation == op_load || operation == op_fetch) return load_bits(type, p, at);
    store_bits(type, p, at, a);
    return 0;
  }
  if (domain == F32) return as_uint(apply_float(operation, FLOAT(a), FLOAT(b), FLOAT(c)));
#ifdef DOUBLES
  if (domain == F64)
    return as_ulong(apply_double(operation, as_double(a), as_double(b), as_double(c)));
#endif
  return domain == I64 ? apply_long(operation, a, b, c) : apply_ulong(operation, a, b, c);
}

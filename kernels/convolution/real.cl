// The arithmetic of a convolution on f32, f16 or bf16.

#define SUM float
typedef SUM Sum;

typedef struct {
  ConvolutionParameters p;
  int group;
  global const Stored* x;
  global const Stored* w;
  global const Stored* bias;
  global const Stored* offset;
  global const Stored* mask;
  global Stored* y;
  Epilogue epilogue;
} Operands;

#define OPERAND_PARAMETERS                                                               \
  ConvolutionParameters p, global const Stored *x, global const Stored *w,               \
      global const Stored *bias, global const Stored *offset, global const Stored *mask, \
      global Stored *y, EPILOGUE_PARAMETERS
#define OPERANDS(group)                                                           \
  {                                                                               \
    p, group, x, w, bias, offset, mask, y, { activation, scale, shift, residual } \
  }

// The bits are widened whether they were loaded or not, which lets many loads be under way at once.
float f32_load_if(bool wanted, global const float* p, int i) { return wanted ? p[i] : 0; }
float f16_load_if(bool wanted, global const half* p, int i) {
  const ushort bits = wanted ? ((global const ushort*)p)[i] : 0;
  return vload_half(0, (const half*)&bits);
}
float bf16_load_if(bool wanted, global const ushort* p, int i) {
  return as_float((uint)(wanted ? p[i] : 0) << 16);
}

// Zero unless it is inside.
Sum load_input(const Operands* o, int i, bool inside) {
  return PASTE(T, _load_if)(inside, o->x, i);
}

Sum load_weight(const Operands* o, int channel, int i) { return load(o->w, i); }

Sum output_value(const Operands* o, int channel, int i, Sum sum) {
  return finished(&o->epilogue, channel, i, o->bias ? sum + load(o->bias, channel) : sum);
}

void store_output(const Operands* o, int channel, int i, Sum sum) {
  store(o->y, i, output_value(o, channel, i, sum));
}

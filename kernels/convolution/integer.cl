// The arithmetic of ConvInteger, and of QLinearConv, which is the one with a w_scale.

#define SUM int
typedef SUM Sum;

typedef struct {
  ConvolutionParameters p;
  int group;
  global const uchar* x;
  global const uchar* w;
  global const int* bias;
  global const uchar* w_zero_point;
  global const float* w_scale;
  global void* y;
} Operands;

#define OPERAND_PARAMETERS                                                                       \
  ConvolutionParameters p, global const uchar *x, global const uchar *w, global const int *bias, \
      global const uchar *w_zero_point, global const float *w_scale, global void *y
#define OPERANDS(group) {p, group, x, w, bias, w_zero_point, w_scale, y}

Sum load_input(const Operands* o, int i, bool inside) {
  return inside ? (o->x[i] ^ o->p.x_flip) - o->p.x_zero_point : 0;
}

Sum load_weight(const Operands* o, int channel, int i) {
  const int zero_point = o->w_zero_point ? o->w_zero_point[channel * o->p.w_zero_point_step] : 0;
  return (o->w[i] ^ o->p.w_flip) - (zero_point ^ o->p.w_flip);
}

void store_output(const Operands* o, int channel, int i, Sum sum) {
  if (!o->w_scale) {
    i32_store(o->y, i, sum);
    return;
  }
  const float scale = o->p.scale_ratio * o->w_scale[channel * o->p.w_scale_step];
  const float level = rint((o->bias ? sum + o->bias[channel] : sum) * scale) + o->p.y_zero_point;
  u8_store(o->y, i, (int)clamp(level, (float)o->p.y_lowest, o->p.y_lowest + 255.0f));
}

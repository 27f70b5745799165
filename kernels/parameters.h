// What the host passes to kernels by value. Both C++ and OpenCL C compile this file, so it holds
// only 32-bit members, and has no include guard. Shapes travel here, which lets one build of a
// kernel serve them all.

// NOLINTBEGIN(modernize-*, performance-enum-size)

// Divides by multiplying: n / value == (mul_hi(n, multiplier) + n) >> shift for n below 2^31.
typedef struct {
  int value;
  unsigned int multiplier;
  int shift;
} Divisor;

typedef struct {
  int input;
  Divisor output;
  Divisor taps;
  Divisor stride;
  int dilation;
  int pad_begin;
  int pad_end;
} WindowAxis;

typedef struct {
  WindowAxis z;
  WindowAxis y;
  WindowAxis x;
  int input_plane;
  int output_plane;
  int taps;
  int rank;
} Window;

// The sizes of a batch of matrix products.
typedef struct {
  int rows;
  int inner;
  int columns;
} ProductSize;

// How a product runs on tensor cores. See tensor/gather.cl for slots and runs.
typedef struct {
  ProductSize size;
  Divisor row_tiles;
  Divisor column_tiles;
  Divisor row_blocks;  // Of 16 rows, in whole tiles.
  Divisor parts;       // How many work-groups share the terms of a tile.
  int stages;          // Each fills one buffer.
  int part_stages;

  Window window;  // Its outputs are the slots, and its taps the runs of one block of channels.
  int channels;
  int height;     // Of the product's own window.
  int downwards;  // Whether a run is of rows.
  int run_step;   // These three are in elements.
  int channel_step;
  int item_step;
  int product_step;  // Of a right operand in blocks, whose steps are all in uint4s.
  int block_shift;   // Two to this many runs of neighbouring channels share a tap.
  int lookahead;     // In channels: what is asked of memory ahead of its stage.

  Divisor line;  // The columns that one line of slots serves.
  int column_slots;
  int shared_taps;
  int depth;        // Of runs of f32 in a stage, each with its share of the slots.
  int stage_steps;  // The product of those two.
  int tap_slots;

  int careful;   // See tensor/terms.cl.
  int paired;    // Whether two slots' 16-bit elements make an aligned word.
  int row_step;  // Between the outputs of a column.
} TensorPlan;

typedef struct {
  Window window;
  int groups;
  int group_inputs;
  int group_outputs;
  Divisor kernel_size;

  int offset_groups;
  Divisor offset_group_inputs;

  // Signed bytes are read as unsigned with the top bit flipped, which adds 128 to each.
  int x_flip;
  int w_flip;
  int x_zero_point;
  int y_zero_point;
  int y_lowest;
  int w_zero_point_step;  // 0 where one number serves every channel.
  int w_scale_step;
  float scale_ratio;
} ConvolutionParameters;

#define MAX_BROADCAST_AXES 8

typedef struct {
  int axes;  // Innermost first.
  Divisor extents[MAX_BROADCAST_AXES];
  int a_strides[MAX_BROADCAST_AXES];
  int b_strides[MAX_BROADCAST_AXES];
} Broadcast;

typedef struct {
  Broadcast batch;
  int a_row, a_column;
  int b_row, b_column;
  int c_row, c_column;
  float alpha, beta;
} MatrixParameters;

typedef struct {
  int curve;
  float slope;
  float lowest;
  float highest;
} Activation;

// An instruction of a formula, and an axis of its walk.
typedef struct {
  int operation;
  int domain;
  int type;
  int operand;
  int a, b, c;
  int first_axis;  // Of those that lie inside the outermost.
  int axis_count;
  int outer_stride;
  unsigned int low, high;  // A constant, a walk's offset, or the size of the operand.
} FormulaStep;

typedef struct {
  Divisor extent;
  int stride;
} FormulaAxis;

// A formula, or if it has no steps an accumulation. See formula/accumulate.cl.
typedef struct {
  int count;  // Of elements or chunks.
  int first_step;
  int step_count;

  int operation;
  int domain;
  int running;
  int length;
  int chunk;
  Divisor chunks;
  Divisor inner;
  int x, y;
  int totals;  // -1 where there are none.
} Task;

// Of one launch.
#define MAX_TASKS 32
#define MAX_TASK_STEPS 192
#define MAX_TASK_OPERANDS 32

// One direction of an RNN, a GRU or an LSTM, which have 1, 3 and 4 gates.
typedef struct {
  int gates;
  int steps;
  int batch;
  int size;
  int backwards;
  int resets_late;
  int couples_gates;
  int functions[3];
  float clip;
} RecurrentLayer;

enum { SIGMOID_GATE, TANH_GATE, RELU_GATE };

#define MAX_RECURRENT_SIZE 512

// NOLINTEND(modernize-*, performance-enum-size)

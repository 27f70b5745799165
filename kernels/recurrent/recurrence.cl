// All the steps of one direction of an RNN, a GRU or an LSTM. The items of a batch never meet, so
// a work-group takes one, and keeps its state in local memory.

// What one step of one item reads. The gates lie side by side, in ONNX's order.
typedef struct {
  RecurrentLayer layer;
  global const float* inputs;
  global const float* biases;
  global const float* peepholes;
  local const float* products;  // Of the hidden state and the weights.
} Step;

float applied(int function, float x) {
  if (function == TANH_GATE) return tanh(x);
  if (function == RELU_GATE) return x < 0 ? 0 : x;
  const float small = exp(-fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

// Unlike clamp(), this keeps a NaN.
float clipped(float x, float limit) { return x < -limit ? -limit : x > limit ? limit : x; }

#define ACTIVATED(s, which, x) applied((s)->layer.functions[which], clipped(x, (s)->layer.clip))

float input_part(const Step* s, int gate, int unit) {
  const int i = gate * s->layer.size + unit;
  return s->biases ? s->inputs[i] + s->biases[i] : s->inputs[i];
}

float state_part(const Step* s, int gate, int unit) {
  const int i = gate * s->layer.size + unit;
  return s->biases ? s->products[i] + s->biases[s->layer.gates * s->layer.size + i]
                   : s->products[i];
}

float gate_sum(const Step* s, int gate, int unit) {
  return input_part(s, gate, unit) + state_part(s, gate, unit);
}

float gate_value(const Step* s, int gate, int unit, float cell) {
  const float sum = gate_sum(s, gate, unit);
  return ACTIVATED(s, 0,
                   s->peepholes ? sum + s->peepholes[gate * s->layer.size + unit] * cell : sum);
}

// The hidden state and the cell of one unit.
float2 next_state(const Step* s, int unit, float hidden, float cell) {
  const float first = gate_value(s, 0, unit, cell);
  if (s->layer.gates == 1) return (float2)(first, 0);
  if (s->layer.gates == 3) {
    const float reset = s->layer.resets_late ? gate_value(s, 1, unit, 0) : 1;
    const float candidate =
        ACTIVATED(s, 1, input_part(s, 2, unit) + reset * state_part(s, 2, unit));
    return (float2)((1 - first) * candidate + first * hidden, 0);
  }
  const float forget = s->layer.couples_gates ? 1 - first : gate_value(s, 2, unit, cell);
  cell = forget * cell + first * ACTIVATED(s, 1, gate_sum(s, 3, unit));
  return (float2)(gate_value(s, 1, unit, cell) * applied(s->layer.functions[2], cell), cell);
}

// The state times the columns of the weights from `first` up to `end`.
void multiply(local float* products, local const float* state, global const float* weights,
              int size, int columns, int first, int end) {
  for (int column = first; column < end; column += GROUP_SIZE) {
    float sum = 0;
#pragma unroll 32
    for (int k = 0; k < size; ++k) sum += state[k] * weights[k * columns + column];
    products[column] = sum;
  }
}

KERNEL recurrence(RecurrentLayer layer, global const float* inputs,
                  global const float* restrict weights, global const float* biases,
                  global const int* lengths, global const float* peepholes,
                  global const float* first_hidden, global const float* first_cell,
                  global float* last_hidden, global float* last_cell, global float* y) {
  local float hidden[MAX_RECURRENT_SIZE];
  local float cell[MAX_RECURRENT_SIZE];  // For a GRU, the hidden state after its reset.
  local float products[4 * MAX_RECURRENT_SIZE];

  const int id = get_local_id(0);
  const int item = get_group_id(0);
  const int size = layer.size;
  const int columns = layer.gates * size;
  const int length = lengths ? lengths[item] : layer.steps;
  // Unless it resets late, a GRU's last gate must wait for its second.
  const int early = layer.gates == 3 && !layer.resets_late ? 2 * size : columns;
#define EACH_UNIT for (int unit = id; unit < size; unit += GROUP_SIZE)
  EACH_UNIT {
    hidden[unit] = first_hidden[item * size + unit];
    cell[unit] = first_cell[item * size + unit];
  }
  ROLLED(i, layer.steps) {
    const int t = layer.backwards ? layer.steps - 1 - i : i;
    const int row = t * layer.batch + item;
    const Step step = {layer, inputs + row * columns, biases, peepholes, products};
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply(products, hidden, weights, size, columns, id, early);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (early < columns) EACH_UNIT cell[unit] = gate_value(&step, 1, unit, 0) * hidden[unit];
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply(products, cell, weights, size, columns, early + id, columns);
    barrier(CLK_LOCAL_MEM_FENCE);
    // Past the end of its sequence an item keeps its state, and its output is 0.
    EACH_UNIT {
      if (t < length) {
        const float2 next = next_state(&step, unit, hidden[unit], cell[unit]);
        hidden[unit] = next.x;
        cell[unit] = next.y;
      }
      if (y) y[row * size + unit] = t < length ? hidden[unit] : 0;
    }
  }
  EACH_UNIT {
    last_hidden[item * size + unit] = hidden[unit];
    last_cell[item * size + unit] = cell[unit];
  }
}

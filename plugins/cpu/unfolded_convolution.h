#pragma once

#include "plugins/cpu/memory.h"
#include "plugins/sdk/convolution.h"

namespace plumb::cpu {

// A convolution without its operands, for a kernel to keep.
struct Geometry {
  explicit Geometry(const sdk::Convolution& conv)
      : window(conv.window),
        batch(conv.batch),
        groups(conv.groups),
        group_inputs(conv.group_inputs),
        group_outputs(conv.group_outputs),
        offset_groups(conv.offset_groups) {}

  [[nodiscard]] std::int64_t taps() const { return window.product(&sdk::WindowAxis::kernel); }

  sdk::Window window;
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t group_inputs;
  std::int64_t group_outputs;
  std::int64_t offset_groups;
};

// How many of the items to unfold at a time, if each takes so many bytes.
inline std::int64_t items_in_cache(std::int64_t items, std::int64_t bytes) {
  return std::min(items, 65536 / (bytes + 1) + 1);
}

// Any convolution of reals, as matrix products on unfolded windows.
void unfolded_convolution(const sdk::Convolution& conv, const Value& y);

// ConvInteger and QLinearConv, likewise.
void integer_convolution(Call& call, const sdk::Convolution& conv);

}  // namespace plumb::cpu

#pragma once

// An epilogue as oneDNN's post-ops.

#include "plugins/cpu/primitive.h"
#include "plugins/sdk/epilogue.h"

namespace plumb::cpu {

// All that a primitive's descriptor depends on.
struct PostOps {
  enum class Residual : std::uint8_t { none, operand, in_place };

  PostOps() = default;
  explicit PostOps(const sdk::Epilogue& epilogue);

  bool operator==(const PostOps&) const = default;

  // oneDNN's Gelu of infinity is NaN.
  [[nodiscard]] bool is_possible() const { return curve != sdk::Epilogue::Curve::gelu; }

  [[nodiscard]] dnnl::primitive_attr attributes(const Layout& result,
                                                std::size_t channel_axis) const;

  // The residual has the result's layout.
  void add_operands(const sdk::Epilogue& epilogue, const std::optional<Address>& residual_data,
                    Arguments& arguments) const;

  bool scales = false;
  bool shifts = false;
  Residual residual = Residual::none;  // In place, it is what the result's memory holds.
  sdk::Epilogue::Curve curve = sdk::Epilogue::Curve::none;
  float slope = 1;
  std::optional<std::pair<float, float>> limits;
};

// list * scale + shift, for f32 lists of one length. Any but one may lack a buffer; the list is
// then 0.
Value scaled_and_shifted(const Value& list, const Value& scale, const Value& shift);

}  // namespace plumb::cpu

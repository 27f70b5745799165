// GatherElements along the last axis. It is bound by memory, and a formula's passes over its
// positions do not overlap with the waiting.

#include <algorithm>

#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/narrow_types.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using std::int64_t;

// An index that is out of range reads 0.
template <class T>
void gather_rows(const Value& x, const Value& indices, const Value& y) {
  const auto length = static_cast<std::uint64_t>(x.shape.back());
  const int64_t count = y.shape.back();
  const T* in = data<T>(x);
  const auto* listed = data<std::uint64_t>(indices);
  T* out = data<T>(y);
  share_out(y.size() / count, 2 * y.size(), [=](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      const T* line = in + row * length;
#pragma GCC unroll 4
      for (int64_t i = row * count; i < (row + 1) * count; ++i) {
        const std::uint64_t at = std::min(listed[i], listed[i] + length);
        out[i] = at < length ? line[at] : 0;
      }
    }
  });
}

}  // namespace

void gather_elements(Call& call) {
  const Value& x = call.input(0);
  const Value& indices = call.input(1);
  if (sdk::axis_in(x.rank(), call.node.integer("axis")) + 1 != x.rank() ||
      indices.rank() != x.rank() || indices.size() == 0 || sdk::is_packed(x.type) ||
      !std::equal(x.shape.begin(), x.shape.end() - 1, indices.shape.begin()))
    return sdk::run_shared(call);
  const int bits = info(x.type).bits;
  call.name_kernel("row_gather");
  launch(bits == 8    ? gather_rows<std::uint8_t>
         : bits == 16 ? gather_rows<std::uint16_t>
         : bits == 32 ? gather_rows<std::uint32_t>
                      : gather_rows<std::uint64_t>,
         x, as_type(indices, ElementType::i64), call.output(0, x.type, indices.shape));
}

}  // namespace plumb::cpu

#include <array>

#include "reference/exponentials.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

// Before version 13, the axis and all those after it form one row.
Rows rows_of(const Call& call) {
  const Value& x = call.streamed(0);
  const std::size_t axis = normalize_axis(call.node.integer("axis"), x.shape.size());
  return {x, axis, call.node.version() < 13 ? x.shape.size() : axis + 1};
}

template <Value (*normalize)(const Call&, const Value&, const Rows&)>
Outputs by_rows(const Call& call) {
  return only(normalize(call, call.streamed(0), rows_of(call)));
}

// Exact: 1 at the first maximum.
Outputs hardmax(const Call& call) {
  const Value& x = call.streamed(0);
  const Rows rows = rows_of(call);
  Value y = Value::zeros(x.type, x.shape);
  for (std::int64_t r = 0; r < rows.count() && rows.length() > 0; ++r) {
    const auto winner = Winner::of(rows[r], x.type, true);
    y.reals[r * rows.length() + winner.index] = 1;
    for (std::int64_t i = 0; !winner.certain && i < rows.length(); ++i) {
      y.leave_undefined(r * rows.length() + i);
    }
  }
  return only(rows.restored(std::move(y)));
}

}  // namespace

std::span<const Operator> softmax_operators() {
  static constexpr std::array table{
      Operator{"Softmax", 1, by_rows<softmax>},
      Operator{"LogSoftmax", 1, by_rows<log_softmax>},
      Operator{"Hardmax", 1, hardmax},
  };
  return table;
}

}  // namespace plumb::reference

#pragma once

#include <memory>
#include <optional>

#include "models/tensor.h"

namespace plumb::sdk {

struct View;

// Memory where the backend computes.
class Buffer {
 public:
  virtual ~Buffer() = default;

  // The other memory that this stands for, if any. See layouts.h.
  [[nodiscard]] virtual const View* view() const { return nullptr; }

  bool reused = false;                      // Later runs will read the same data.
  std::optional<std::size_t> graph_output;  // The output of the graph whose memory this is.
};

struct Value {
  ElementType type = ElementType::undefined;
  Shape shape;
  std::shared_ptr<Buffer> buffer;
  bool constant = false;  // The same in every run.

  [[nodiscard]] std::int64_t size() const { return element_count(shape); }
  [[nodiscard]] std::size_t rank() const { return shape.size(); }

  // The same elements in another shape. One extent may be -1.
  [[nodiscard]] Value reshaped(Shape extents) const;

  // With axes of length 1 appended, so that its first axis broadcasts along `axis` of that rank.
  [[nodiscard]] Value along(std::size_t axis, std::size_t target_rank) const;
};

// Some of a value's elements, in any order that strides can express.
struct View {
  // NOLINTNEXTLINE(google-explicit-constructor): a value is the view of all its elements.
  View(const Value& whole);

  [[nodiscard]] View transposed(const std::vector<std::int64_t>& order) const;
  [[nodiscard]] View sliced(std::size_t axis, std::int64_t first, std::int64_t count,
                            std::int64_t step = 1) const;

  // One slice, without the axis.
  [[nodiscard]] View at(std::size_t axis, std::int64_t index) const;

  // With a new axis, along which the elements repeat.
  [[nodiscard]] View repeated(std::size_t axis, std::int64_t count = 1) const;

  Value value;
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;
};

Shape row_major_strides(const Shape& shape);

// Throws unless the two broadcast.
Shape broadcast(const Shape& a, const Shape& b);

}  // namespace plumb::sdk

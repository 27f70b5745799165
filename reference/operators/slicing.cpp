// Operators that join, cut and pad. They copy, so all are exact.

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "reference/copying.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

Outputs concat(const Call& call) {
  if (std::ranges::contains(call.inputs, nullptr)) fail("an input is omitted");
  const Shape& shape = call.unwidened(0).shape;
  const std::size_t axis = normalize_axis(call.node.integer("axis"), shape.size());
  // Short runs are quicker to widen all at once.
  if (count_between(shape, axis, shape.size()) < 32) return only(joined(call.all_inputs(), axis));
  for (std::size_t i = 0; i < call.inputs.size(); ++i) std::ignore = call.streamed(i);
  return only(joined(call.inputs, axis));
}

Integers split_lengths(const Call& call, std::int64_t extent) {
  const std::int64_t count = std::ssize(call.node.outputs);
  if (const Integers* given = given_list(call, "split", 1); given != nullptr && !given->empty()) {
    return *given;
  }
  if (call.node.integer_or("num_outputs", count) != count || count == 0) {
    fail("num_outputs differs from the node's {} outputs", count);
  }
  if (call.node.version() < 18 && extent % count != 0) {
    fail("{} does not split into {} equal parts", extent, count);
  }
  const std::int64_t chunk = (extent + count - 1) / count;
  if (extent > 0 && chunk * (count - 1) >= extent) {
    call.undecidable("equal parts leave nothing for the last output");
  }
  Integers lengths(count);
  for (std::int64_t& length : lengths) {
    length = std::min(chunk, extent);
    extent -= length;
  }
  return lengths;
}

Outputs split_up(const Call& call) {
  // A walk reads f32 as it is stored, but would widen all of another type for each output.
  const Value& x = floats_of(call.unwidened(0)) != nullptr ? call.streamed(0) : call.input(0);
  const std::size_t axis = normalize_axis(call.node.integer("axis"), x.shape.size());
  const Integers lengths = split_lengths(call, x.shape[axis]);
  Outputs outputs;
  std::int64_t start = 0;
  for (const std::int64_t length : lengths) {
    if (length < 0 || length > x.shape[axis] - start) break;
    outputs.push_back(sliced(x, axis, {start, length}));
    start += length;
  }
  if (start != x.shape[axis] || outputs.size() != lengths.size() ||
      outputs.size() != call.node.outputs.size()) {
    fail("the lengths {} do not split {} among {} outputs", to_string(lengths), x.shape[axis],
         call.node.outputs.size());
  }
  return outputs;
}

constexpr Reading largest_end_is_open{
    "with a negative step, the largest integer as an end is read as 'to the start'", false};

Run slice_run(const Call& call, std::int64_t extent, std::int64_t start, std::int64_t end,
              std::int64_t step) {
  if (step == 0) fail("a step is 0");
  if (extent == 0) return {0, 0};
  const bool largest = end == std::numeric_limits<std::int32_t>::max() ||
                       end == std::numeric_limits<std::int64_t>::max();
  if (step < 0 && largest && call.follows(largest_end_is_open)) end = -extent - 1;
  const std::int64_t last = step > 0 ? extent : extent - 1;
  start = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, last);
  end = std::clamp<std::int64_t>(end < 0 ? end + extent : end, step > 0 ? 0 : -1, last);
  // A longer step takes the same one element, and could overflow.
  step = std::clamp(step, -extent, extent);
  return {start, std::max<std::int64_t>((end - start + step + (step > 0 ? -1 : 1)) / step, 0),
          step};
}

Outputs slice(const Call& call) {
  const Value& x = call.streamed(0);
  const Integers* starts = given_list(call, "starts", 1);
  const Integers* ends = given_list(call, "ends", 2);
  const Integers* steps = given_list(call, "steps", 4);
  if (starts == nullptr || ends == nullptr || ends->size() != starts->size() ||
      (steps != nullptr && steps->size() != starts->size())) {
    fail("starts, ends and steps must have one length");
  }
  const auto axes = distinct_axes(given_list(call, "axes", 3), starts->size(), x.shape.size());
  std::vector<Walk> walks = whole_walks(x.shape);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    walks[axes[i]].runs = {slice_run(call, x.shape[axes[i]], (*starts)[i], (*ends)[i],
                                     steps == nullptr ? 1 : (*steps)[i])};
  }
  return only(walked(x, std::move(walks)));
}

// The longest run of at most `limit` places from a coordinate of the axis padded without end.
Run padded_run(std::string_view mode, std::int64_t extent, std::int64_t at, std::int64_t limit) {
  const auto at_most = [&](std::int64_t count) { return std::min(count, limit); };
  if (at >= 0 && at < extent) return {at, at_most(extent - at)};
  const std::int64_t beside = at < 0 ? at_most(-at) : limit;
  if (mode == "constant") return {Run::outside, beside};
  if (extent == 0) fail("an empty axis has nothing to pad with");
  if (mode == "edge" || extent == 1) return {at < 0 ? 0 : extent - 1, beside, 0};
  const std::int64_t period = mode == "wrap" ? extent : 2 * extent - 2;
  const std::int64_t phase = (at % period + period) % period;
  if (phase < extent) return {phase, at_most(extent - phase)};
  return {period - phase, at_most(period - phase), -1};
}

std::vector<Run> padded_runs(std::string_view mode, std::int64_t extent, std::int64_t begin,
                             std::int64_t end) {
  constexpr std::int64_t far = std::int64_t{1} << 32;
  if (std::min(begin, end) < -far || std::max(begin, end) > far || extent + begin + end < 0) {
    fail("an extent of {} cannot be padded by {} and {}", extent, begin, end);
  }
  std::vector<Run> runs;
  for (std::int64_t at = -begin; at < extent + end; at += runs.back().count) {
    if (runs.size() > 1 << 24) fail("pads of {} and {} are too large", begin, end);
    runs.push_back(padded_run(mode, extent, at, extent + end - at));
  }
  return runs;
}

// The standard says neither whether cropping comes first, nor how to reflect past the far end.
bool padding_is_open(std::string_view mode, std::int64_t extent, std::int64_t begin,
                     std::int64_t end) {
  const std::int64_t added = std::max(begin, end);
  if (mode == "constant" || added <= 0) return false;
  const std::int64_t kept = extent + std::min<std::int64_t>({begin, end, 0});
  return mode == "reflect" ? added >= kept : mode == "wrap" ? kept < extent : kept < 1;
}

Outputs pad(const Call& call) {
  const Value& x = call.streamed(0);
  const std::string& mode = call.node.word("mode");
  if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap") {
    fail("there is no mode '{}'", mode);
  }
  const Integers* pads = given_list(call, "pads", 1);
  const Integers* listed = given_list(call, "axes", 3);
  const std::size_t count = listed == nullptr ? x.shape.size() : listed->size();
  if (pads == nullptr || pads->size() != 2 * count) fail("there must be {} pads", 2 * count);

  Value filler = blank(x.type, {});
  if (const Value* given = call.optional_input(2); given != nullptr && given->size() > 0) {
    if (given->size() != 1) fail("the constant value must be one element");
    filler = *given;
  } else if (call.node.has("value") && is_real(x.type)) {
    filler.reals = {info(x.type).format.round(call.node.real("value"))};
  } else if (x.type == ElementType::f8e8m0 && mode == "constant") {
    filler.leave_undefined(0);  // The type has no zero.
  }

  const auto axes = distinct_axes(listed, count, x.shape.size());
  std::vector<Walk> walks = whole_walks(x.shape);
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t extent = x.shape[axes[i]];
    walks[axes[i]].runs = padded_runs(mode, extent, (*pads)[i], (*pads)[count + i]);
    if (padding_is_open(mode, extent, (*pads)[i], (*pads)[count + i])) {
      call.undecidable("the padding reaches past the data that is kept");
    }
  }
  return only(walked(x, std::move(walks), &filler));
}

Outputs center_crop_pad(const Call& call) {
  const Value& x = call.streamed(0);
  const Integers& wanted = exact_integers(call, 1);
  const Integers* listed = call.node.has("axes") ? &call.node.integers("axes") : nullptr;
  if (listed == nullptr && wanted.size() != x.shape.size()) fail("each axis needs an extent");
  const auto axes = distinct_axes(listed, wanted.size(), x.shape.size());
  std::vector<Walk> walks = whole_walks(x.shape);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (wanted[i] < 0) fail("the extent {} is negative", wanted[i]);
    // The odd unit is added to the end, or taken from it.
    const std::int64_t growth = wanted[i] - x.shape[axes[i]];
    walks[axes[i]].runs =
        padded_runs("constant", x.shape[axes[i]], growth / 2, growth - growth / 2);
  }
  return only(walked(x, std::move(walks)));
}

Outputs reverse_sequence(const Call& call) {
  const Value& x = call.input(0);
  const std::int64_t batch_axis = call.node.integer("batch_axis");
  const std::int64_t time_axis = call.node.integer("time_axis");
  if (x.shape.size() < 2 || std::min(batch_axis, time_axis) != 0 ||
      std::max(batch_axis, time_axis) != 1) {
    fail("batch and time must be the axes 0 and 1 of the input");
  }
  const Integers& lengths = exact_integers(call, 1);
  if (std::ssize(lengths) != x.shape[batch_axis]) fail("each sequence needs a length");
  const Integers strides = strides_of(x.shape);
  Value y = x;
  for (std::int64_t item = 0; item < std::ssize(lengths); ++item) {
    const std::int64_t length = lengths[item];
    if (length < 0 || length > x.shape[time_axis]) fail("the length {} is out of range", length);
    const auto at = [&](std::int64_t t) {
      return item * strides[batch_axis] + t * strides[time_axis];
    };
    for (std::int64_t t = 0; t < length; ++t) copy_run(y, at(t), x, at(length - 1 - t), strides[1]);
  }
  return only(std::move(y));
}

Outputs trilu(const Call& call) {
  const Value& x = call.streamed(0);
  if (x.shape.size() < 2) fail("the shape {} holds no matrices", to_string(x.shape));
  const std::int64_t rows = x.shape[x.shape.size() - 2];
  const std::int64_t columns = x.shape.back();
  const std::int64_t k =
      call.optional_input(1) == nullptr ? 0 : std::clamp(exact_integer(call, 1), -rows, columns);
  const bool upper = call.node.integer("upper") != 0;
  Value y = blank(x.type, x.shape);
  for (std::int64_t start = 0; std::cmp_less(start, y.size());) {
    for (std::int64_t row = 0; row < rows; ++row, start += columns) {
      const std::int64_t edge = std::clamp<std::int64_t>(row + k + (upper ? 0 : 1), 0, columns);
      const std::int64_t first = start + (upper ? edge : 0);
      copy_run(y, first, x, first, upper ? columns - edge : edge);
    }
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> slicing_operators() {
  static constexpr std::array table{
      Operator{"Concat", 4, concat},
      Operator{"Split", 2, split_up},
      Operator{"Slice", 1, slice},
      Operator{"Pad", 2, pad},
      Operator{"CenterCropPad", 18, center_crop_pad},
      Operator{"ReverseSequence", 10, reverse_sequence},
      Operator{"Trilu", 14, trilu},
  };
  return table;
}

}  // namespace plumb::reference

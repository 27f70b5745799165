#include "conformance/runner/staging.h"

#include <algorithm>
#include <cstring>

#include "models/error.h"

namespace plumb {
namespace {

constexpr std::size_t alignment = 64;

// Runs alternate between two patterns, since any one may happen to be the right answer. As reals
// they are NaN or huge, so a stray read spoils the result. An output's guard differs from an
// input's, or a copy that overruns both would not show.
constexpr std::array poisons{std::byte{0xff}, std::byte{0x7b}};
constexpr std::array input_guards{std::byte{0x7f}, std::byte{0xff}};
constexpr std::array output_guards{std::byte{0xa5}, std::byte{0x5a}};

bool is_filled(std::span<const std::byte> zone, std::byte value) {
  return zone.front() == value && std::memcmp(zone.data(), zone.data() + 1, zone.size() - 1) == 0;
}

std::string broken_guard(const std::byte* data, std::size_t size, std::byte guard,
                         const std::string& name) {
  const auto changed = [&](std::byte byte) { return byte != guard; };
  if (const std::span after(data + size, guard_bytes); !is_filled(after, guard)) {
    const auto reach = std::ranges::find_last_if(after, changed).begin() - after.begin() + 1;
    return text("wrote up to {} bytes past the end of {}", reach, name);
  }
  if (const std::span before(data - guard_bytes, guard_bytes); !is_filled(before, guard)) {
    return text("wrote up to {} bytes before the start of {}",
                before.end() - std::ranges::find_if(before, changed), name);
  }
  return {};
}

Tensor copy_output(const Produced& produced, const Placed& place, const std::byte* memory) {
  if (produced.type == ElementType::undefined) return {};
  const std::size_t size = byte_size(produced.type, produced.shape);
  const bool in_place = size == byte_size(place.type, place.shape);
  if (!in_place && produced.bytes.size() != size) fail("an output's data is missing");
  Tensor output(produced.type, produced.shape);
  std::copy_n(
      in_place ? memory + place.offset : reinterpret_cast<const std::byte*>(produced.bytes.data()),
      size, output.data());
  return from_message(output);
}

}  // namespace

Staging::Staging(const Case& test, std::span<const reference::Evaluation> truth,
                 double timed_seconds) {
  const Graph& graph = test.model.graph;
  EncodedModel model = encode_model(test.model);
  job_.model = std::move(model.bytes);
  job_.memory_size = alignment;  // Past the Progress.
  // Two at least, for the two poisons.
  job_.runs.resize(std::max<std::size_t>(truth.size(), 2) + (timed_seconds > 0 ? 1 : 0));
  job_.timed_seconds = timed_seconds;
  for (const Tensor& weights : model.weights) {
    job_.weights.push_back(fence("a constant", weights.type(), weights.shape(), 0, weights));
  }
  for (std::size_t run = 0; run < job_.runs.size(); ++run) {
    const std::size_t set = run % truth.size();
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      const Tensor input = to_message(test.data_sets[set].inputs[i]);
      job_.runs[run].inputs.push_back(
          fence("input " + graph.inputs[i].name, input.type(), input.shape(), run, input));
    }
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      const reference::Value& value = truth[set].outputs[i];
      const Tensor output = is_numeric(value.type) ? Tensor::view(value.type, value.shape, nullptr)
                                                   : to_message(value.rounded());
      job_.runs[run].outputs.push_back(
          fence("output " + std::to_string(i), output.type(), output.shape(), run, {}));
    }
  }
}

Placed Staging::fence(std::string name, ElementType type, const Shape& shape, std::size_t run,
                      Tensor contents) {
  Placed place{type, shape, job_.memory_size + guard_bytes};
  const std::size_t end = place.offset + byte_size(type, shape) + guard_bytes;
  job_.memory_size = (end + alignment - 1) / alignment * alignment;
  const auto& guards = contents.type() == ElementType::undefined ? output_guards : input_guards;
  fences_.emplace_back(std::move(name), place, run, guards[run % 2], std::move(contents));
  return place;
}

void Staging::fill(std::byte* memory) const {
  for (const Fence& fence : fences_) {
    std::byte* data = memory + fence.place.offset;
    const std::size_t size = byte_size(fence.place.type, fence.place.shape);
    std::fill_n(data - guard_bytes, guard_bytes, fence.guard);
    std::fill_n(data + size, guard_bytes, fence.guard);
    if (fence.contents.type() == ElementType::undefined) {
      std::fill_n(data, size, poisons[fence.run % 2]);
    } else {
      std::copy_n(fence.contents.data(), size, data);
    }
  }
}

std::vector<Observation> Staging::inspect(std::byte* memory, const JobReply& reply) const {
  if (reply.runs.size() != job_.runs.size()) fail("a run is missing");
  std::vector<Observation> runs(job_.runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::vector<Placed>& places = job_.runs[run].outputs;
    const auto& [outputs, trespass] = reply.runs[run];
    if (outputs.size() != places.size()) fail("an output is missing");
    runs[run].trespass = trespass;
    runs[run].poison = poisons[run % 2];
    for (std::size_t i = 0; i < places.size(); ++i) {
      runs[run].outputs.push_back(copy_output(outputs[i], places[i], memory));
    }
  }
  for (const Fence& fence : fences_) {
    std::string& trespass = runs[fence.run].trespass;
    const std::byte* data = memory + fence.place.offset;
    const std::size_t size = byte_size(fence.place.type, fence.place.shape);
    if (trespass.empty()) trespass = broken_guard(data, size, fence.guard, fence.name);
    if (trespass.empty() && fence.contents.data() != nullptr &&
        std::memcmp(data, fence.contents.data(), size) != 0) {
      trespass = "changed " + fence.name;
    }
  }
  return runs;
}

}  // namespace plumb

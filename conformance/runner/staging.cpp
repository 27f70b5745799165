#include "conformance/runner/staging.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "models/error.h"

namespace plumb {
namespace {

// Pages that are given back cost time when they are next used, so small tensors keep theirs.
constexpr std::size_t block_bytes = 8 << 20;

// Visits the bytes piece by piece, and gives back the pages of each whole block behind it.
template <class Visit>
void drain(std::byte* memory, const Placed& place, Visit visit) {
  constexpr std::size_t page = 4096;
  const std::size_t size = byte_size(place.type, place.shape);
  for (std::size_t done = 0; done < size; done += block_bytes) {
    const std::size_t first = place.offset + done;
    visit(done, std::span(memory + first, std::min(block_bytes, size - done)));
    if (size - done < block_bytes) break;
    madvise(memory + (first + page - 1) / page * page, block_bytes - page, MADV_REMOVE);
  }
}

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

// An answer that repeats an `earlier` one shares its data, and need not be judged again.
Tensor take_output(const Produced& produced, const Placed& place, std::byte* memory,
                   const Tensor& earlier) {
  if (produced.type == ElementType::undefined) return {};
  const std::size_t size = byte_size(produced.type, produced.shape);
  const bool in_place = size == byte_size(place.type, place.shape);
  if (!in_place && produced.bytes.size() != size) fail("an output's data is missing");
  if (in_place && earlier.type() == produced.type && is_numeric(produced.type) &&
      earlier.shape() == produced.shape && holds(earlier, memory + place.offset)) {
    drain(memory, place, [](std::size_t, std::span<const std::byte>) {});
    return earlier;
  }
  Tensor output(produced.type, produced.shape);
  if (in_place) {
    drain(memory, place, [&](std::size_t done, std::span<const std::byte> piece) {
      std::ranges::copy(piece, output.data() + done);
    });
  } else {
    std::ranges::copy(std::as_bytes(std::span(produced.bytes)), output.data());
  }
  return from_message(output);
}

}  // namespace

Staging::Staging(const Case& test, std::span<const reference::Evaluation> truth,
                 double timed_seconds, const SharedWeights* shared)
    : data_sets_(truth.size()) {
  const Graph& graph = test.model.graph;
  EncodedModel model = encode_model(test.model);
  job_.model = std::move(model.bytes);
  job_.memory_size = tensor_alignment;  // Past the Progress.
  // Two at least, for the two poisons.
  job_.runs.resize(std::max<std::size_t>(truth.size(), 2) + (timed_seconds > 0 ? 1 : 0));
  job_.timed_seconds = timed_seconds;
  for (const Tensor& weights : model.weights) {
    if (const auto offset = shared == nullptr ? std::nullopt : shared->offset_of(weights)) {
      job_.shared_weights = shared->path();
      job_.weights.push_back({weights.type(), weights.shape(), *offset, /*shared=*/true});
    } else {
      job_.weights.push_back(fence("a constant", weights.type(), weights.shape(), 0, weights));
    }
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
  Placed place{type, shape, place_guarded(byte_size(type, shape), job_.memory_size)};
  const auto& guards = contents.type() == ElementType::undefined ? output_guards : input_guards;
  fences_.emplace_back(std::move(name), place, run, guards[run % 2], std::move(contents));
  return place;
}

void Staging::fill(std::byte* memory) const {
  for (const Fence& fence : fences_) {
    std::byte* data = memory + fence.place.offset;
    const std::size_t size = byte_size(fence.place.type, fence.place.shape);
    fill_guards(data, size, fence.guard);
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
    runs[run].trespass = reply.runs[run].trespass;
    runs[run].poison = poisons[run % 2];
  }
  for (const Fence& fence : fences_) {
    std::string& trespass = runs[fence.run].trespass;
    const std::byte* data = memory + fence.place.offset;
    const std::size_t size = byte_size(fence.place.type, fence.place.shape);
    if (trespass.empty()) trespass = broken_guard(data, size, fence.guard, fence.name);
    if (fence.contents.data() == nullptr) continue;
    if (trespass.empty() && !holds(fence.contents, data)) trespass = "changed " + fence.name;
    drain(memory, fence.place, [](std::size_t, std::span<const std::byte>) {});
  }
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::vector<Placed>& places = job_.runs[run].outputs;
    const std::vector<Produced>& outputs = reply.runs[run].outputs;
    if (outputs.size() != places.size()) fail("an output is missing");
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Tensor earlier = run < data_sets_ ? Tensor() : runs[run - data_sets_].outputs[i];
      runs[run].outputs.push_back(take_output(outputs[i], places[i], memory, earlier));
    }
  }
  return runs;
}

}  // namespace plumb

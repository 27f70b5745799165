#include "conformance/runner/execution.h"

#include <algorithm>

#include "conformance/runner/shared_weights.h"
#include "conformance/runner/stopwatch.h"
#include "models/error.h"

namespace plumb {
namespace {

std::vector<Tensor> views(const std::vector<Placed>& tensors, std::byte* memory,
                          std::byte* shared_weights = nullptr) {
  std::vector<Tensor> result;
  result.reserve(tensors.size());
  for (const auto& [type, shape, offset, shared] : tensors) {
    result.push_back(Tensor::view(type, shape, (shared ? shared_weights : memory) + offset));
  }
  return result;
}

// The harness cannot see what a device does to shared weights, so their guards are watched here.
std::vector<Placed> with_shared_guards(std::vector<Placed> weights) {
  for (Placed& place : weights) {
    if (!place.shared) continue;
    const std::size_t size = byte_size(place.type, place.shape) + 2 * guard_bytes;
    place = {ElementType::u8, {static_cast<std::int64_t>(size)}, place.offset - guard_bytes, true};
  }
  return weights;
}

std::size_t fingerprint(std::span<const Tensor> tensors) {
  std::size_t hash = 0;
  for (const Tensor& tensor : tensors) {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.data()),
                                 tensor.bytes().size());
    hash = 31 * hash + std::hash<std::string_view>()(bytes);
  }
  return hash;
}

RunReply run_once(const std::function<RunLog(const OutputAllocator&)>& run, const RunOrder& order,
                  std::byte* memory, std::vector<std::string>& kernels) {
  std::vector<Produced> produced(order.outputs.size());
  std::vector<Tensor> spare(produced.size());
  const auto allocate = [&](std::size_t index, ElementType type, const Shape& shape) {
    if (index >= produced.size()) fail("the model has {} outputs", produced.size());
    if (produced[index].type != ElementType::undefined) fail("it had done so before");
    const Placed& place = order.outputs[index];
    const std::size_t size = byte_size(type, shape);
    const std::size_t expected = byte_size(place.type, place.shape);
    if (size > 16 * expected + (std::size_t{1} << 24)) {
      fail("its shape is {}, not {}", to_string(place.shape), to_string(shape));
    }
    produced[index] = {type, shape};
    if (size == expected) return Tensor::view(type, shape, memory + place.offset);
    spare[index] = Tensor(ElementType::u8, {static_cast<std::int64_t>(size + 2 * guard_bytes)});
    std::ranges::fill(spare[index].bytes(), std::byte{0xff});
    return Tensor::view(type, shape, spare[index].data() + guard_bytes);
  };
  RunLog log = run(allocate);
  for (std::string& kernel : log.kernels) {
    if (!std::ranges::contains(kernels, kernel)) kernels.push_back(std::move(kernel));
  }
  for (std::size_t i = 0; i < produced.size(); ++i) {
    if (spare[i].data() == nullptr) continue;
    produced[i].bytes.assign(reinterpret_cast<char*>(spare[i].data() + guard_bytes),
                             spare[i].bytes().size() - 2 * guard_bytes);
  }
  return {std::move(produced), join(log.faults, "; ")};
}

// A benchmark's last run, again and again, each time on fresh poison. Leaves the first answer that
// differs from that of the first run, on the same data, for the harness to judge.
RunReply repeat(Executable& executable, Stopwatch& stopwatch, const Job& job, std::byte* memory,
                JobReply& reply) {
  const RunOrder& order = job.runs.back();
  const std::vector<Tensor> inputs = views(order.inputs, memory);
  const std::vector<Tensor> outputs = views(order.outputs, memory);
  const std::vector<Tensor> first = views(job.runs.front().outputs, memory);
  const auto run = [&](const OutputAllocator& allocate) {
    return stopwatch.run(executable, inputs, allocate);
  };
  std::optional<RunReply> odd;
  std::vector<Tensor> odd_outputs;
  do {
    for (const Tensor& output : outputs) {
      std::ranges::fill(output.bytes(), poisons[(job.runs.size() - 1) % 2]);
    }
    RunReply answer = run_once(run, order, memory, reply.kernels);
    if (odd || (answer == reply.runs.front() &&
                std::ranges::equal(outputs, first, holds, {}, &Tensor::data)))
      continue;
    odd = std::move(answer);
    std::ranges::transform(outputs, std::back_inserter(odd_outputs), &Tensor::clone);
  } while (stopwatch.wants_more());
  for (std::size_t i = 0; i < odd_outputs.size(); ++i) {
    std::ranges::copy(odd_outputs[i].bytes(), outputs[i].data());
  }
  return odd.value_or(reply.runs.front());
}

}  // namespace

JobReply execute(const Device& device, Job job, std::byte* memory) {
  JobReply reply;
  auto& progress = *reinterpret_cast<Progress*>(memory);
  const std::vector<Placed> guarded = with_shared_guards(job.weights);
  std::shared_ptr<std::byte> shared;
  try {
    if (!job.shared_weights.empty()) shared = map_privately(job.shared_weights, guarded);
  } catch (const std::exception& error) {
    return {.not_begun = error.what()};
  }
  const std::vector<Tensor> watched = views(guarded, memory, shared.get());
  const std::size_t constants = fingerprint(watched);
  const auto check_constants = [&] {
    if (fingerprint(watched) != constants) reply.runs.back().trespass = "changed a constant";
  };
  try {
    const EncodedModel model{std::move(job.model), views(job.weights, memory, shared.get())};
    if (const auto declined = device.query(model); !declined.empty()) {
      const std::string& reason = declined.front().reason;
      return {.declined = reason.empty() ? "the device gave no reason" : reason};
    }
    if (job.runs.empty()) return reply;
    progress.stage = Stage::compile;
    Stopwatch stopwatch(job.timed_seconds);
    auto executable = device.compile(model);
    progress.stage = Stage::run;
    std::vector<std::size_t> outputs;
    for (const RunOrder& order : job.runs) {
      const auto run = [&](const OutputAllocator& allocate) {
        return executable->run(views(order.inputs, memory), allocate, guard_bytes);
      };
      reply.runs.push_back(job.timed_seconds > 0 && &order == &job.runs.back()
                               ? repeat(*executable, stopwatch, job, memory, reply)
                               : run_once(run, order, memory, reply.kernels));
      if (outputs.empty()) stopwatch.note_first_result();
      outputs.push_back(fingerprint(views(order.outputs, memory)));
      check_constants();
    }
    reply.timing = stopwatch.timing();
    progress.stage = Stage::release;
    executable.reset();
    if (shared) check_constants();
    // The harness reads the outputs only now, which would hide a run that did not wait for them.
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (fingerprint(views(job.runs[i].outputs, memory)) == outputs[i]) continue;
      reply.runs[i].trespass = "changed an output after its run had returned";
    }
  } catch (const DeclinedLate& gap) {
    return {.declined = text("found only when it was tried: {}", gap.what())};
  } catch (const std::exception& error) {
    reply.error = error.what();
  }
  return reply;
}

}  // namespace plumb

#include "conformance/runner/shared_weights.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "models/error.h"

namespace plumb {
namespace {

bool is_worth_sharing(const Tensor& tensor) {
  return is_numeric(tensor.type()) && tensor.bytes().size() >= 65536;
}

}  // namespace

SharedWeights::SharedWeights(Graph& graph)
    : memory_(Descriptor(memfd_create("plumbline-weights", MFD_CLOEXEC))) {
  std::vector<std::pair<Tensor*, std::size_t>> moves;
  for (auto& [name, tensor] : graph.initializers) {
    if (is_worth_sharing(tensor))
      moves.emplace_back(&tensor, place_guarded(tensor.bytes().size(), size_));
  }
  memory_.reserve(size_);
  for (const auto& [tensor, offset] : moves) {
    std::byte* data = memory_.data() + offset;
    fill_guards(data, tensor->bytes().size(), input_guards.front());
    std::ranges::copy(tensor->bytes(), data);
    *tensor = Tensor::view(tensor->type(), tensor->shape(), data);
    // Or the allocator would keep a whole model's worth of free memory.
    malloc_trim(0);
  }
}

std::string SharedWeights::path() const {
  return text("/proc/{}/fd/{}", getpid(), memory_.descriptor());
}

std::optional<std::size_t> SharedWeights::offset_of(const Tensor& tensor) const {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(tensor.data()) -
                             reinterpret_cast<std::uintptr_t>(memory_.data());
  return offset < size_ ? std::optional(offset) : std::nullopt;
}

std::shared_ptr<std::byte> map_privately(const std::string& path, std::span<const Placed> used) {
  const auto expect = [](bool done) {
    if (!done) fail("cannot map the weights: {}", std::strerror(errno));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, file.get(), 0);
  expect(address != MAP_FAILED);
  std::shared_ptr<std::byte> data(static_cast<std::byte*>(address),
                                  [size](std::byte* start) { munmap(start, size); });
  // Only what is writable counts against a limit on memory.
  for (const Placed& place : used) {
    if (!place.shared) continue;
    const std::size_t slack = place.offset % getpagesize();
    expect(mprotect(data.get() + place.offset - slack, slack + byte_size(place.type, place.shape),
                    PROT_READ | PROT_WRITE) == 0);
  }
  return data;
}

}  // namespace plumb

#pragma once

#include <optional>

#include "conformance/runner/channel.h"
#include "conformance/runner/protocol.h"

namespace plumb {

// A model's weights, held once for the harness and all workers. Each lies between guard zones.
class SharedWeights {
 public:
  // Moves the graph's large initializers here. They are valid for as long as this lives.
  explicit SharedWeights(Graph& graph);

  // By which a worker opens them.
  [[nodiscard]] std::string path() const;

  // Nothing for a tensor that lies elsewhere.
  [[nodiscard]] std::optional<std::size_t> offset_of(const Tensor& tensor) const;

 private:
  SharedMemory memory_;
  std::size_t size_ = 0;
};

// A worker's view of them. What a device writes to the `used` ones, nobody else sees.
std::shared_ptr<std::byte> map_privately(const std::string& path, std::span<const Placed> used);

}  // namespace plumb

#pragma once

#include <map>
#include <vector>

#include "plugins/gpu/opencl.h"
#include "plugins/sdk/backend.h"

namespace plumb::gpu {

// Device memory with room for a guard zone on each side. Kernels get the sub-buffer.
struct Block {
  Memory whole;
  Memory inner;
  std::size_t capacity = 0;  // Of `inner`.
};

// Creating a buffer costs more than a small kernel, so blocks are reused.
class BlockPool {
 public:
  BlockPool(cl_context context, cl_device_id device);

  // How far into `whole` the sub-buffer starts.
  [[nodiscard]] std::size_t margin() const { return margin_; }

  // For this many bytes and a margin after them.
  Block take(std::size_t bytes);
  void give_back(Block block);

 private:
  cl_context context_;
  std::size_t margin_;
  std::size_t idle_bytes_ = 0;
  std::map<std::size_t, std::vector<Block>> idle_;
};

// Where it stands for host memory, that is copied to the device on first use, guard zones and
// poison included, so that the host can judge what the kernels did to all of it.
class DeviceBuffer : public sdk::Buffer {
 public:
  DeviceBuffer(BlockPool& pool, cl_command_queue queue, std::size_t bytes);
  DeviceBuffer(BlockPool& pool, cl_command_queue queue, const Tensor& host, sdk::Backend::Role role,
               std::size_t guard_bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() override;

  cl_mem memory();

  // Null unless the host holds the data already.
  [[nodiscard]] std::byte* known_data() const;

  // Queues the copy to the host.
  void write_back() const;

 private:
  BlockPool& pool_;
  cl_command_queue queue_;
  std::size_t bytes_;
  Tensor host_;
  sdk::Backend::Role role_ = sdk::Backend::Role::output;
  std::size_t guard_bytes_ = 0;
  Block block_;
};

}  // namespace plumb::gpu

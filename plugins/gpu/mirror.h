#pragma once

#include <list>
#include <span>
#include <vector>

#include "plugins/gpu/opencl.h"

namespace plumb::gpu {

// The device's copy of one run's inputs and outputs. They lie side by side, so that one transfer
// through pinned memory serves them all: a transfer costs more than a small kernel does.
class Mirror {
 public:
  struct Region {
    std::span<std::byte> host;
    std::size_t guard_bytes;  // On each side; they travel with the data.
    bool upload;
    bool download;
  };

  Mirror(cl_context context, cl_device_id device, cl_command_queue queue,
         std::size_t least_capacity);

  // The buffer lasts until clear().
  cl_mem place(const Region& region);

  // Queues the regions that have been placed since the last call.
  void upload();

  // Waits for the queue, and copies back to the host.
  void download();

  void clear();

 private:
  struct Placement {
    std::span<std::byte> host;  // With its guards.
    std::size_t offset;
    bool upload;
    bool download;
    Memory buffer;
  };

  struct Unmap {
    cl_command_queue queue;
    cl_mem pinned;
    void operator()(std::byte* data) const;
  };

  struct Chunk {
    std::size_t capacity;
    Memory device;
    Memory pinned;
    std::unique_ptr<std::byte, Unmap> staging;
    std::vector<Placement> placements;
    std::size_t used = 0;
    int runs = 0;
  };

  Chunk& chunk_with_room(std::size_t bytes);

  // Transfers the neighbours that have the flag set in one piece.
  void transfer(const Chunk& chunk, bool Placement::* flag) const;

  cl_context context_;
  cl_command_queue queue_;
  std::size_t alignment_;
  std::size_t least_capacity_;
  std::list<Chunk> chunks_;
};

}  // namespace plumb::gpu

#include "plugins/gpu/mirror.h"
#include "models/round_up.h"

#include <algorithm>
#include <ranges>

namespace plumb::gpu {
namespace {

// PoCL remembers the gaps between all the sub-buffers that a buffer ever had, and slows down.
constexpr int runs_per_buffer = 256;

}  // namespace

void Mirror::Unmap::operator()(std::byte* data) const {
  clEnqueueUnmapMemObject(queue, pinned, data, 0, nullptr, nullptr);
  clFinish(queue);
}

Mirror::Mirror(cl_context context, cl_device_id device, cl_command_queue queue,
               std::size_t least_capacity)
    : context_(context),
      queue_(queue),
      alignment_(device_info<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8),
      least_capacity_(least_capacity) {}

Mirror::Chunk& Mirror::chunk_with_room(std::size_t bytes) {
  for (Chunk& chunk : chunks_) {
    if (chunk.capacity - chunk.used >= bytes) return chunk;
  }
  // Those that are idle are all too small, and would pile up as shapes grow.
  chunks_.remove_if([](const Chunk& chunk) { return chunk.placements.empty(); });
  const std::size_t capacity = round_up(bytes, least_capacity_);
  Chunk chunk{.capacity = capacity,
              .pinned = create_buffer(context_, capacity, CL_MEM_ALLOC_HOST_PTR)};
  void* mapped =
      create<void*>("clEnqueueMapBuffer", clEnqueueMapBuffer, queue_, chunk.pinned.get(), CL_TRUE,
                    CL_MAP_READ | CL_MAP_WRITE, 0, capacity, 0, nullptr, nullptr);
  chunk.staging = {static_cast<std::byte*>(mapped), {queue_, chunk.pinned.get()}};
  return chunks_.emplace_back(std::move(chunk));
}

cl_mem Mirror::place(const Region& region) {
  const std::span host(region.host.data() - region.guard_bytes,
                       region.host.size() + 2 * region.guard_bytes);
  Chunk& chunk = chunk_with_room(host.size() + alignment_);
  if (!chunk.device) chunk.device = create_buffer(context_, chunk.capacity);
  // OpenCL has no empty buffers.
  const cl_buffer_region inner{round_up(chunk.used + region.guard_bytes, alignment_),
                               std::max<std::size_t>(region.host.size(), 1)};
  const Placement& placed = chunk.placements.emplace_back(
      host, inner.origin - region.guard_bytes, region.upload, region.download,
      create<Memory>("clCreateSubBuffer", clCreateSubBuffer, chunk.device.get(), 0,
                     CL_BUFFER_CREATE_TYPE_REGION, &inner));
  chunk.used = placed.offset + std::max<std::size_t>(host.size(), 1);
  if (region.upload) std::ranges::copy(host, chunk.staging.get() + placed.offset);
  return placed.buffer.get();
}

void Mirror::transfer(const Chunk& chunk, bool Placement::* flag) const {
  const auto alike = [&](const Placement& a, const Placement& b) { return a.*flag == b.*flag; };
  for (const auto neighbours : std::views::chunk_by(chunk.placements, alike)) {
    const std::size_t offset = neighbours.front().offset;
    const std::size_t size = neighbours.back().offset + neighbours.back().host.size() - offset;
    if (!(neighbours.front().*flag) || size == 0) continue;
    std::byte* staged = chunk.staging.get() + offset;
    cl_mem device = chunk.device.get();
    check(flag == &Placement::upload ? clEnqueueWriteBuffer(queue_, device, CL_FALSE, offset, size,
                                                            staged, 0, nullptr, nullptr)
                                     : clEnqueueReadBuffer(queue_, device, CL_FALSE, offset, size,
                                                           staged, 0, nullptr, nullptr),
          "a transfer");
  }
}

void Mirror::upload() {
  for (Chunk& chunk : chunks_) {
    transfer(chunk, &Placement::upload);
    for (Placement& placement : chunk.placements) placement.upload = false;
  }
}

void Mirror::download() {
  upload();
  for (const Chunk& chunk : chunks_) transfer(chunk, &Placement::download);
  check(clFinish(queue_), "clFinish");
  for (const Chunk& chunk : chunks_) {
    for (const Placement& placement : chunk.placements) {
      if (!placement.download) continue;
      std::copy_n(chunk.staging.get() + placement.offset, placement.host.size(),
                  placement.host.data());
    }
  }
}

void Mirror::clear() {
  for (Chunk& chunk : chunks_) {
    chunk.placements.clear();
    chunk.used = 0;
    if (++chunk.runs % runs_per_buffer == 0) chunk.device.reset();
  }
}

}  // namespace plumb::gpu

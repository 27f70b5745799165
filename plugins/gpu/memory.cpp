#include "plugins/gpu/memory.h"

#include <algorithm>
#include <bit>

namespace plumb::gpu {
namespace {

using Role = sdk::Backend::Role;

constexpr std::size_t least_margin = 1024;
constexpr std::size_t most_idle_bytes = std::size_t{256} << 20;

// Powers of two while blocks are small, and then steps of an eighth.
std::size_t size_class(std::size_t bytes) {
  const std::size_t power = std::bit_ceil(std::max<std::size_t>(bytes, 16384));
  if (power <= 1 << 20) return power;
  const std::size_t step = power / 16;
  return (bytes + step - 1) / step * step;
}

}  // namespace

BlockPool::BlockPool(cl_context context, cl_device_id device)
    : context_(context),
      margin_(std::max<std::size_t>(
          least_margin, device_info<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8)) {}

Block BlockPool::take(std::size_t bytes) {
  const std::size_t capacity = size_class(bytes + margin_);
  if (std::vector<Block>& idle = idle_[capacity]; !idle.empty()) {
    Block block = std::move(idle.back());
    idle.pop_back();
    idle_bytes_ -= capacity;
    return block;
  }
  auto whole = create<Memory>("clCreateBuffer", clCreateBuffer, context_, CL_MEM_READ_WRITE,
                              margin_ + capacity, nullptr);
  const cl_buffer_region region{margin_, capacity};
  auto inner = create<Memory>("clCreateSubBuffer", clCreateSubBuffer, whole.get(), 0,
                              CL_BUFFER_CREATE_TYPE_REGION, &region);
  return {std::move(whole), std::move(inner), capacity};
}

void BlockPool::give_back(Block block) {
  if (idle_bytes_ > most_idle_bytes) {
    idle_.clear();
    idle_bytes_ = 0;
  }
  idle_bytes_ += block.capacity;
  idle_[block.capacity].push_back(std::move(block));
}

DeviceBuffer::DeviceBuffer(BlockPool& pool, cl_command_queue queue, std::size_t bytes)
    : pool_(pool), queue_(queue), bytes_(bytes) {}

DeviceBuffer::DeviceBuffer(BlockPool& pool, cl_command_queue queue, const Tensor& host, Role role,
                           std::size_t guard_bytes)
    : pool_(pool),
      queue_(queue),
      bytes_(host.bytes().size()),
      host_(host),
      role_(role),
      guard_bytes_(std::min(guard_bytes, pool.margin())) {}

DeviceBuffer::~DeviceBuffer() {
  if (block_.whole) pool_.give_back(std::move(block_));
}

cl_mem DeviceBuffer::memory() {
  if (block_.whole) return block_.inner.get();
  Block block = pool_.take(bytes_);
  if (guard_bytes_ > 0 || (role_ != Role::output && bytes_ > 0)) {
    check(clEnqueueWriteBuffer(queue_, block.whole.get(), CL_FALSE, pool_.margin() - guard_bytes_,
                               bytes_ + 2 * guard_bytes_, host_.data() - guard_bytes_, 0, nullptr,
                               nullptr),
          "clEnqueueWriteBuffer");
  }
  block_ = std::move(block);
  return block_.inner.get();
}

std::byte* DeviceBuffer::known_data() const { return role_ == Role::output ? nullptr : host_.data(); }

void DeviceBuffer::write_back() const {
  if (!block_.whole || (guard_bytes_ == 0 && (role_ != Role::output || bytes_ == 0))) return;
  check(clEnqueueReadBuffer(queue_, block_.whole.get(), CL_FALSE, pool_.margin() - guard_bytes_,
                            bytes_ + 2 * guard_bytes_, host_.data() - guard_bytes_, 0, nullptr,
                            nullptr),
        "clEnqueueReadBuffer");
}

}  // namespace plumb::gpu

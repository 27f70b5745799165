#include "conformance/runner/channel.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace plumb {
namespace {

[[noreturn]] void fail_with_errno(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0) fail_with_errno("cannot set up a worker");
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Channel::wait_for(short event, const KeepWaiting& keep_waiting) const {
  pollfd request{socket_.get(), event};
  const auto spin_end = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  while (spins && std::chrono::steady_clock::now() < spin_end) {
    if (poll(&request, 1, 0) > 0) return true;
  }
  while (poll(&request, 1, keep_waiting ? 100 : -1) <= 0) {
    if (keep_waiting && !keep_waiting()) return false;
  }
  return true;
}

bool Channel::send(std::string message, const KeepWaiting& keep_waiting) {
  const std::size_t size = message.size();
  message.insert(0, reinterpret_cast<const char*>(&size), sizeof(size));
  for (std::string_view rest = message; !rest.empty();) {
    const auto sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      rest.remove_prefix(sent);
    } else if (errno != EAGAIN || !wait_for(POLLOUT, keep_waiting)) {
      return false;
    }
  }
  return true;
}

// The two sides take turns, so nothing follows a message and a read cannot take too much.
std::optional<std::string> Channel::receive(const KeepWaiting& keep_waiting) {
  std::string message;
  std::size_t size = 0;
  std::array<char, 65536> block;
  while (message.size() < sizeof(size) || message.size() - sizeof(size) < size) {
    if (!wait_for(POLLIN, keep_waiting)) return std::nullopt;
    const auto received = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (received <= 0) return std::nullopt;
    message.append(block.data(), received);
    if (message.size() >= sizeof(size)) std::memcpy(&size, message.data(), sizeof(size));
  }
  return std::move(message).substr(sizeof(size));
}

void Channel::shut_down() { shutdown(socket_.get(), SHUT_WR); }

SharedMemory::~SharedMemory() {
  if (data_ != nullptr) munmap(data_, size_);
}

void SharedMemory::reserve(std::size_t size) {
  if (size <= size_) return;
  // Both sides round alike. Pages cost nothing until they are touched.
  size = std::bit_ceil(size);
  if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0) fail_with_errno("cannot share memory");
  // Not by mremap, which fails once a device has split the mapping, as mbind and madvise do.
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (address == MAP_FAILED) fail_with_errno("cannot share memory");
  if (data_ != nullptr) munmap(data_, size_);
  data_ = static_cast<std::byte*>(address);
  size_ = size;
}

}  // namespace plumb

#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace plumb {

// Owns a file descriptor.
class Descriptor {
 public:
  // Throws with errno if the call that made the number failed.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

// Whole messages over a stream socket.
class Channel {
 public:
  // Asked ten times a second while the peer is silent. False gives up.
  using KeepWaiting = std::function<bool()>;

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // Both fail when the peer has gone or the wait was given up.
  bool send(std::string message, const KeepWaiting& keep_waiting = {});
  std::optional<std::string> receive(const KeepWaiting& keep_waiting = {});

  void shut_down();

  // Waking a sleeping core takes longer than a small case runs. Where cores are to spare, it pays
  // to keep polling for a moment.
  bool spins = false;

 private:
  [[nodiscard]] bool wait_for(short event, const KeepWaiting& keep_waiting) const;

  Descriptor socket_;
};

// A file in memory that both processes map. It has no name, so it cannot outlive them.
class SharedMemory {
 public:
  explicit SharedMemory(Descriptor file) : file_(std::move(file)) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  // Makes at least this much usable. The address may change.
  void reserve(std::size_t size);

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] int descriptor() const { return file_.get(); }

 private:
  Descriptor file_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace plumb

#include "conformance/runner/pool.h"

#include <charconv>

namespace plumb {

WorkerPool::WorkerPool(DeviceSettings settings, Worker::Seconds timeout, int most_workers)
    : settings_(std::move(settings)), timeout_(timeout) {
  auto first = std::make_unique<Worker>(settings_, timeout_);
  description_ = first->description();
  int wanted = most_workers;
  if (const auto limit = description_.find("max_processes"); limit != description_.end()) {
    std::from_chars(limit->second.data(), limit->second.data() + limit->second.size(), wanted);
  }
  idle_.resize(std::clamp(wanted, 1, most_workers));
  idle_.back() = std::move(first);
}

void WorkerPool::give_back(std::unique_ptr<Worker> worker) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(worker));
  returned_.notify_one();
}

WorkerPool::Lease::Lease(WorkerPool& pool) : pool_(pool) {
  {
    std::unique_lock lock(pool.mutex_);
    pool.returned_.wait(lock, [&] { return !pool.idle_.empty(); });
    worker_ = std::move(pool.idle_.back());
    pool.idle_.pop_back();
  }
  if (worker_) return;
  try {
    worker_ = std::make_unique<Worker>(pool.settings_, pool.timeout_);
    if (worker_->description() != pool.description_) {
      worker_.reset();
      fail<DeviceUnavailable>("{} is no longer the device that the run began on", pool.settings_.name);
    }
  } catch (...) {
    pool.give_back(nullptr);
    throw;
  }
}

WorkerPool::Lease::~Lease() { pool_.give_back(std::move(worker_)); }

}  // namespace plumb

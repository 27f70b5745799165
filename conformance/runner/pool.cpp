#include "conformance/runner/pool.h"

#include "models/parse_number.h"

namespace plumb {

WorkerPool::WorkerPool(DeviceSettings settings, Worker::Seconds timeout, int most_workers)
    : settings_(std::move(settings)), timeout_(timeout), checks_damage_(settings_.checks_damage) {
  auto first = std::make_unique<Worker>(settings_, timeout_);
  description_ = first->description();
  const auto limit = description_.find("max_processes");
  const int wanted = leading_number(limit == description_.end() ? "" : limit->second, most_workers);
  idle_.resize(std::clamp(wanted, 1, most_workers));
  // Few workers for many threads set the pace of the whole run.
  spin_ = 4 * std::ssize(idle_) <= std::min(most_workers, core_count());
  idle_.back() = std::move(first);
}

void WorkerPool::close() {
  auto workers = std::exchange(idle_, decltype(idle_)(idle_.size()));
  std::erase(workers, nullptr);
  for (const auto& worker : workers) worker->ask_to_close();
  for (const auto& worker : workers) worker->await_close();
}

std::unique_ptr<Worker> WorkerPool::start_worker() try {
  // Or each waiting thread would in turn sit through a driver that hangs.
  if (const std::scoped_lock lock(mutex_); !gone_.empty()) throw DeviceUnavailable(gone_);
  DeviceSettings settings = settings_;
  settings.checks_damage = checks_damage_;
  auto worker = std::make_unique<Worker>(settings, timeout_);
  const auto identity = [](Properties description) {
    return std::pair(description["hardware"], description["emulated"]);
  };
  // A GPU that has dropped off the bus must not be replaced by another device, or by an emulator.
  if (identity(worker->description()) != identity(description_)) {
    fail<DeviceUnavailable>("{} is no longer the device that the run began on", settings_.name);
  }
  return worker;
} catch (const DeviceUnavailable& error) {
  const std::scoped_lock lock(mutex_);
  gone_ = error.what();
  throw;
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
  try {
    if (worker_ && worker_->checks_damage() != pool.checks_damage_) retire();
    if (!worker_) worker_ = pool.start_worker();
  } catch (...) {
    pool.give_back(nullptr);
    throw;
  }
  worker_->set_spinning(pool.spin_);
}

WorkerPool::Lease::~Lease() {
  if (worker_ && worker_->is_spent()) retire();
  pool_.give_back(std::move(worker_));
}

}  // namespace plumb

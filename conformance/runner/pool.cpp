#include "conformance/runner/pool.h"

#include <algorithm>

#include "models/parse_number.h"

namespace plumb {

WorkerPool::WorkerPool(DeviceSettings settings, Worker::Seconds timeout, int most_workers)
    : settings_(std::move(settings)), timeout_(timeout) {
  auto first = std::make_unique<Worker>(settings_, timeout_);
  description_ = first->description();
  const auto limit = description_.find("max_processes");
  const int wanted = leading_number(limit == description_.end() ? "" : limit->second, most_workers);
  places_.resize(std::clamp(wanted, 1, most_workers));
  // Few workers for many threads set the pace of the whole run.
  spin_ = 4 * std::ssize(places_) <= std::min(most_workers, core_count());
  places_.front().worker = std::move(first);
}

void WorkerPool::renew(bool checks_damage) {
  for (Place& place : places_) place.worker.reset();
  if (std::exchange(settings_.checks_damage, checks_damage)) gone_.clear();
}

void WorkerPool::close() {
  std::vector<std::unique_ptr<Worker>> workers;
  for (Place& place : places_) {
    if (place.worker) workers.push_back(std::move(place.worker));
  }
  for (const auto& worker : workers) worker->ask_to_close();
  for (const auto& worker : workers) worker->await_close();
}

std::unique_ptr<Worker> WorkerPool::start_worker() try {
  // Or each waiting thread would in turn sit through a driver that hangs.
  if (const std::scoped_lock lock(mutex_); !gone_.empty()) throw DeviceUnavailable(gone_);
  auto worker = std::make_unique<Worker>(settings_, timeout_);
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

// A thread and a worker that stay together stay on one core, with its caches.
WorkerPool::Place& WorkerPool::take_place() {
  const std::thread::id me = std::this_thread::get_id();
  const auto rank = [&](const Place& place) {
    if (place.leased) return 3;
    return place.regular == me ? 0 : place.regular == std::thread::id() ? 1 : 2;
  };
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !std::ranges::all_of(places_, &Place::leased); });
  Place& place = *std::ranges::min_element(places_, {}, rank);
  if (place.regular == std::thread::id()) place.regular = me;
  place.leased = true;
  return place;
}

void WorkerPool::give_back(Place& place) {
  const std::scoped_lock lock(mutex_);
  place.leased = false;
  returned_.notify_one();
}

WorkerPool::Lease::Lease(WorkerPool& pool) : pool_(pool), place_(pool.take_place()) {
  std::unique_ptr<Worker>& worker = place_.worker;
  try {
    if (!worker) worker = pool.start_worker();
  } catch (...) {
    pool.give_back(place_);
    throw;
  }
  worker->set_spinning(pool.spin_);
}

WorkerPool::Lease::~Lease() {
  if (place_.worker && place_.worker->is_spent()) retire();
  pool_.give_back(place_);
}

}  // namespace plumb

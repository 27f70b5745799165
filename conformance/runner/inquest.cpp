#include "conformance/runner/inquest.h"

#include <algorithm>

#include "conformance/runner/interrupt.h"

namespace plumb {
namespace {

constexpr std::size_t most_suspects = 1024;

// A device may break on thousands of cases, and each second try costs a process.
constexpr int most_examinations = 3;
constexpr std::chrono::seconds least_budget{3};
constexpr int share_of_run = 10;

}  // namespace

// Before the run, since another thread may get the worker while this one still judges.
CaseResult Inquest::run_and_remember(const CaseRef& ref, const Run& run) {
  std::unique_lock lock(mutex_);
  recent_.push_back(ref);
  if (recent_.size() > most_suspects) recent_.pop_front();
  lock.unlock();
  CaseResult result = canary_.watch(ref, run);
  if (is_failure(result.status)) {
    lock.lock();
    std::erase_if(recent_, [&](const CaseRef& other) { return other.position == ref.position; });
  }
  return result;
}

bool Inquest::breaks_again(const CaseRef& ref, const Run& run) {
  const auto start = Clock::now();
  const bool broken = broke(run(ref));
  const std::scoped_lock lock(mutex_);
  spent_ += Clock::now() - start;
  return broken;
}

void Inquest::examine(const std::deque<CaseRef>& suspects, const Run& run) {
  for (const CaseRef& suspect : suspects) {
    if (interruption() != 0) return;
    if (std::ranges::contains(culprits_, suspect.position,
                              [](const Failure& known) { return known.ref.position; }))
      continue;
    // The second time in a fresh worker, where no other case can be the cause.
    if (!shows_damage(run(suspect))) continue;
    if (CaseResult result = run(suspect); shows_damage(result)) {
      culprits_.emplace_back(suspect, std::move(result));
    }
  }
}

CaseResult Inquest::watch(const CaseRef& ref, const Run& run) {
  if (workers_.checks_damage()) return canary_.watch(ref, run);
  CaseResult first = run_and_remember(ref, run);
  if (!broke(first) || first.status == Status::timed_out) return first;

  std::unique_lock lock(mutex_);
  const bool exhausted = examinations_ >= most_examinations ||
                         spent_ > least_budget + (Clock::now() - started_) / share_of_run;
  if (!canary_.is_alive() || (exhausted && !proven_)) return first;
  const std::deque<CaseRef> suspects = recent_;
  lock.unlock();
  try {
    if (breaks_again(ref, run)) return first;
    lock.lock();
    workers_.check_damage(true);
    if (!proven_) examine(suspects, run);
    ++examinations_;
    CaseResult checked = run(ref);
    proven_ = proven_ || !culprits_.empty() || shows_damage(checked);
    workers_.check_damage(proven_);
    if (!proven_) return first;
    checked.notes.push_back(
        text("was run again, since cases damage the device's process. At first: {}", first.reason));
    return checked;
  } catch (const DeviceUnavailable&) {
    return first;  // The next case finds that out too.
  }
}

}  // namespace plumb

#include "conformance/runner/inquest.h"

#include <algorithm>

#include "conformance/runner/interrupt.h"

namespace plumb {
namespace {

constexpr std::size_t most_suspects = 1024;

// A device may break on thousands of cases, and each second try costs a process.
constexpr int most_vain_examinations = 2;
constexpr std::chrono::seconds least_budget{3};
constexpr int share_of_run = 10;

}  // namespace

Inquest::Turn::Turn(Inquest& inquest, const CaseRef& ref) : inquest_(inquest), ref_(ref) {
  std::unique_lock lock(inquest.mutex_);
  inquest.changed_.wait(lock, [&] { return inquest.examiners_ == 0; });
  ++inquest.running_;
  culprits_before_ = inquest.culprits_;
  inquest.suspects_.push_back(ref);
  if (inquest.suspects_.size() > most_suspects) inquest.suspects_.pop_front();
}

void Inquest::Turn::end() {
  if (!std::exchange(running_, false)) return;
  const std::scoped_lock lock(inquest_.mutex_);
  if (--inquest_.running_ == 0 && inquest_.examiners_ > 0) inquest_.changed_.notify_all();
}

void Inquest::Turn::explain(const CaseResult& broken, const Run& run, const Revise& revise) {
  Inquest& inquest = inquest_;
  std::unique_lock lock(inquest.mutex_);
  std::erase_if(inquest.suspects_,
                [&](const CaseRef& suspect) { return suspect.position == ref_.position; });
  if (broken.status == Status::timed_out || inquest.workers_.checks_damage() ||
      inquest.vain_examinations_ >= most_vain_examinations ||
      inquest.vain_tries_ > least_budget + (Clock::now() - inquest.started_) / share_of_run) {
    return;
  }
  ++inquest.examiners_;
  lock.unlock();
  end();
  lock.lock();
  inquest.changed_.wait(lock, [&] { return inquest.running_ == 0; });
  // The waiting cases start once the lock is free.
  --inquest.examiners_;
  inquest.changed_.notify_all();
  if (!inquest.breaks_only_after_others(ref_, run)) return;

  inquest.workers_.renew(/*checks_damage=*/true);
  try {
    CaseResult checked = run(ref_);
    inquest.culprits_ += shows_damage(checked) ? 1 : 0;
    // Where this case passes, the checked heap is not what makes the others break.
    inquest.examine(/*blames_breaks=*/!broke(checked) || shows_damage(checked), run, revise);
    if (inquest.culprits_ > culprits_before_ && interruption() == 0) {
      checked.notes.push_back(text(
          "was run again, since cases damage the device's process. At first: {}", broken.reason));
      revise(ref_, checked);
    }
  } catch (const Error&) {
    // Not every driver opens on the checked heap. If it is gone, the next case finds that out.
    inquest.suspects_.clear();
  }
  if (inquest.culprits_ == culprits_before_) ++inquest.vain_examinations_;
  inquest.workers_.renew(/*checks_damage=*/false);
}

bool Inquest::breaks_only_after_others(const CaseRef& ref, const Run& run) try {
  const auto start = Clock::now();
  // With no other case running, this thread gets the same worker each time.
  WorkerPool::Lease(workers_).retire();
  if (!broke(run(ref))) return true;
  vain_tries_ += Clock::now() - start;
  return false;
} catch (const std::exception&) {
  return false;
}

void Inquest::examine(bool blames_breaks, const Run& run, const Revise& revise) {
  const auto is_proof = [&](const CaseResult& result) {
    return interruption() == 0 &&
           (shows_damage(result) || (blames_breaks && result.status == Status::crashed));
  };
  for (const CaseRef& suspect : std::exchange(suspects_, {})) {
    if (interruption() != 0) return;
    // The second time in a fresh worker, where no other case can be the cause.
    if (!is_proof(run(suspect))) continue;
    CaseResult result = run(suspect);
    if (!is_proof(result)) continue;
    result.stage = damage_stage;
    ++culprits_;
    revise(suspect, result);
  }
}

}  // namespace plumb

#include "conformance/runner/trial.h"

#include "conformance/cases/folder.h"
#include "conformance/runner/staging.h"
#include "conformance/runner/workload.h"
#include "models/files.h"

namespace plumb {
namespace {

void blame(CaseResult& result, Status status, std::string_view stage, std::string_view reason) {
  result.status = status;
  result.stage = stage;
  result.reason = text("in {}: {}", stage, reason);
}

void blame(CaseResult& result, Status status, Stage stage, std::string_view reason) {
  blame(result, status, stage_names[static_cast<std::size_t>(stage)], reason);
}

// Nothing where the job has settled the result already.
std::optional<JobReply> perform(WorkerPool::Lease& worker, const Job& job, CaseResult& result) {
  try {
    JobReply reply = worker->perform(job);
    result.kernels = reply.kernels;
    if (!reply.not_begun.empty()) fail("{}", reply.not_begun);
    if (!reply.damage.empty()) {
      blame(result, Status::failed, damage_stage, reply.damage);
      worker.retire();
    } else if (!reply.declined.empty()) {
      result.status = Status::unsupported;
      result.reason = reply.declined;
    } else if (!reply.error.empty()) {
      blame(result, Status::failed, worker->stage(), reply.error);
      // A failed launch, even one that folds constants, can leave a GPU's context unusable.
      worker.retire();
    } else {
      return reply;
    }
  } catch (const WorkerLost& lost) {
    blame(result, lost.status, worker->stage(), lost.what());
    worker.retire();
  }
  return std::nullopt;
}

std::int64_t count_elements(const Case& test, std::span<const reference::Evaluation> truth) {
  std::int64_t count = test.operand_elements();
  for (const reference::Evaluation& evaluation : truth) {
    for (const reference::Value& output : evaluation.outputs) count += element_count(output.shape);
  }
  return count;
}

// A user's model that the reference refuses is at odds with itself or with its data.
std::vector<reference::Evaluation> evaluate(Case& test, const reference::Profile& profile,
                                            const std::filesystem::path& file) try {
  std::vector<reference::Evaluation> truth = test.evaluate(profile);
  if (!file.empty()) test.review_declared_outputs(truth);
  return truth;
} catch (const Unsupported&) {
  throw;
} catch (const Error& error) {
  if (file.empty()) throw;
  fail<FileError>("cannot evaluate {}: {}", file.string(), error.what());
}

void judge_case(const Trial& trial, const CaseRef& ref, CaseResult& result) {
  Case test = ref.load(trial.seed);
  const auto truth =
      evaluate(test, trial.profile, ref.folder.empty() ? trial.file : model_file(ref.folder));
  test.declare_outputs(truth);
  result.elements = count_elements(test, truth);
  if (const auto& inputs = test.model.graph.inputs; !inputs.empty()) {
    result.type = name_of(inputs.front().type);
  }
  const Generator* generator = find_generator(ref.op);
  const Judge judge{test, truth, trial.profile, generator != nullptr && generator->channels_first};
  judge.check_stored_outputs();
  const auto decide = [&](std::span<const Observation> runs, CaseResult& verdict) {
    judge.decide(runs, verdict);
    if (trial.outputs == nullptr) return;
    for (const Observation& run : runs) trial.outputs->push_back(run.outputs);
  };
  trial.examine(test, truth, decide, result);
}

// A model that is beyond the harness is no loss if the device declines it too.
void ask_device_only(WorkerPool& workers, const CaseRef& ref, CaseResult& result) {
  const Job job{.memory_size = sizeof(Progress), .model = read_file(ref.folder / "model.onnx")};
  WorkerPool::Lease worker(workers);
  perform(worker, job, result);
}

struct Observed {
  std::vector<Observation> runs;  // None where the result says that the device declined or broke.
  Timing timing;
};

// As after a launch whose error nobody has asked for.
bool spoils_process(WorkerPool::Lease& worker, const Staging& staging, CaseResult& result) {
  staging.fill(worker->memory(staging.job().memory_size));
  CaseResult second;
  if (perform(worker, staging.job(), second) || !broke(second)) return false;
  blame(result, Status::failed, damage_stage,
        text("it breaks when the same process is given it again, {}", second.reason));
  return true;
}

Observed observe(WorkerPool& workers, const Staging& staging, CaseResult& result) {
  WorkerPool::Lease worker(workers);
  std::byte* memory = worker->memory(staging.job().memory_size);
  staging.fill(memory);
  const auto reply = perform(worker, staging.job(), result);
  if (!reply) return {};
  Observed observed{.timing = reply->timing};
  try {
    observed.runs = staging.inspect(memory, *reply);
  } catch (const Error& error) {
    blame(result, Status::crashed, Stage::run, text("the reply is garbled: {}", error.what()));
    worker.retire();
    return {};
  }
  if (!workers.checks_damage()) return observed;
  // The checked heap is too slow for its times to mean anything.
  observed.timing = {};
  return !reply->spent && spoils_process(worker, staging, result) ? Observed() : observed;
}

}  // namespace

void Trial::examine(const Case& test, std::span<const reference::Evaluation> truth,
                    const Decide& decide, CaseResult& result) const {
  const Staging staging(test, truth, bench.seconds, weights);
  const auto run_on = [&](WorkerPool& pool, CaseResult& verdict) {
    const auto [runs, timing] = observe(pool, staging, verdict);
    if (!runs.empty()) decide(runs, verdict);
    return verdict.status == Status::passed ? timing : Timing();
  };
  const Timing own = run_on(workers, result);
  if (own.runs == 0) return;
  const Workload work = workload_of(test, truth.front());
  Speed& speed = result.speed.emplace(own, Timing(), work.operations, work.bytes);
  if (bench.against == nullptr) return;
  CaseResult other;
  try {
    speed.against = run_on(*bench.against, other);
  } catch (const DeviceUnavailable& error) {
    other.reason = error.what();
  }
  if (other.status == Status::passed) return;
  result.notes.push_back(text("no ratio, since the second device's result is {}: {}",
                              name_of(other.status), other.reason));
}

CaseResult Trial::run_check(const std::string& id, const std::string& op) const {
  CaseResult result{id, op, Status::passed};
  WorkerPool::Lease worker(workers);
  const Job job{.memory_size = sizeof(Progress), .check = {id, std::string(profile.name), seed}};
  if (const auto reply = perform(worker, job, result)) result.bound_used = reply->bound_used;
  return result;
}

CaseResult Trial::run(const CaseRef& ref) const {
  CaseResult result{ref.id, ref.op, Status::error};
  try {
    judge_case(*this, ref, result);
  } catch (const FileError&) {
    throw;
  } catch (const DeviceUnavailable&) {
    throw;
  } catch (const Unsupported& error) {
    result.reason = error.what();
    if (!ref.folder.empty() && std::filesystem::exists(ref.folder / "model.onnx"))
      ask_device_only(workers, ref, result);
  } catch (const std::bad_alloc&) {
    result.status = Status::error;
    result.reason = "there is not enough memory";
  } catch (const std::exception& error) {
    result.status = Status::error;
    result.reason = error.what();
  }
  return result;
}

}  // namespace plumb

#include "plugins/host/compiled_model.h"

#include <algorithm>
#include <utility>

#include "models/error.h"

namespace plumb {
namespace {

std::size_t index_of(std::string_view name, const std::vector<ValueInfo>& values,
                     std::string_view role) {
  const auto found = std::ranges::find(values, name, &ValueInfo::name);
  if (found == values.end()) fail("the model has no {} '{}'", role, name);
  return found - values.begin();
}

void expect_all(const std::vector<Tensor>& tensors, const std::vector<ValueInfo>& values,
                std::string_view complaint) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].type() == ElementType::undefined) fail("{} '{}'", complaint, values[i].name);
  }
}

}  // namespace

InferRequest CompiledModel::create_infer_request() const { return InferRequest(*this); }

InferRequest::InferRequest(CompiledModel model)
    : model_(std::move(model)),
      state_(model_.inputs, model_.outputs),
      inputs_(model_.inputs.size()) {}

void InferRequest::set_input(std::size_t index, const Tensor& tensor) {
  if (index >= inputs_.size()) fail("the model has no input {}", index);
  model_.inputs[index].check(tensor);
  inputs_[index] = to_message(tensor);
}

void InferRequest::set_input(std::string_view name, const Tensor& tensor) {
  set_input(index_of(name, model_.inputs, "input"), tensor);
}

void InferRequest::infer() {
  state_.feed(inputs_);
  expect_all(inputs_, model_.inputs, "no tensor is set for the input");
  outputs_.clear();
  std::vector<Tensor> outputs(model_.outputs.size());
  const auto allocate = [&](std::size_t index, ElementType type, const Shape& shape) {
    if (index >= outputs.size()) fail("the model has {} outputs", outputs.size());
    return outputs[index] = Tensor(type, shape);
  };
  RunLog log = model_.executable->run(inputs_, allocate, 0);
  if (!log.faults.empty()) throw Error(join(log.faults, "; "));
  kernels_ = std::move(log.kernels);
  device_seconds_ = log.seconds;
  expect_all(outputs, model_.outputs, "the device did not produce the output");
  for (Tensor& output : outputs) output = from_message(output);
  outputs_ = std::move(outputs);
  state_.keep(outputs_);
}

const Tensor& InferRequest::output(std::size_t index) const {
  if (index >= model_.outputs.size()) fail("the model has no output {}", index);
  if (outputs_.empty()) fail("there are no outputs until infer() has succeeded");
  return outputs_[index];
}

const Tensor& InferRequest::output(std::string_view name) const {
  return output(index_of(name, model_.outputs, "output"));
}

}  // namespace plumb

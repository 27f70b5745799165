#pragma once

#include "models/state.h"
#include "plugins/host/device.h"

namespace plumb {

class InferRequest;

// Keeps its device open, and may outlive the Core. Copies share the executable.
struct CompiledModel {
  std::shared_ptr<Executable> executable;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;

  [[nodiscard]] InferRequest create_infer_request() const;
};

// The inputs and outputs of one run at a time. Use one request for each thread.
class InferRequest {
 public:
  explicit InferRequest(CompiledModel model);

  // Shares the tensor's data. Throws if its type or shape does not suit the input.
  void set_input(std::size_t index, const Tensor& tensor);
  void set_input(std::string_view name, const Tensor& tensor);

  // The variables of an IR model keep their values from one run of this request to the next.
  void infer();
  void reset_state() { state_.reset(); }

  // Each run returns new tensors, and leaves those of earlier runs as they are.
  [[nodiscard]] const Tensor& output(std::size_t index) const;
  [[nodiscard]] const Tensor& output(std::string_view name) const;

  // Those that the last run used, if the device tells them.
  [[nodiscard]] const std::vector<std::string>& kernels() const { return kernels_; }

  // How long they took on the device, without transfers, if it has the property PROFILING=true.
  [[nodiscard]] std::optional<double> device_seconds() const { return device_seconds_; }

 private:
  CompiledModel model_;
  State state_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<std::string> kernels_;
  std::optional<double> device_seconds_;
};

}  // namespace plumb

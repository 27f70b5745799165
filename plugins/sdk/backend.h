#pragma once

// A device that runs a graph node by node. It supplies memory, the two primitives of formula.h and
// a table of its own operators, which must hold the convolutions, pools, matrix products, TopK and
// NonMaxSuppression. The walk over the graph and every other operator are written here, once.

#include <any>
#include <functional>
#include <mutex>
#include <optional>
#include <span>

#include "plugins/sdk/device.h"
#include "plugins/sdk/value.h"

namespace plumb::sdk {

class Backend;
class Expression;
struct Accumulation;
struct Combination;
struct Formula;

// Which output of the graph each of a node's outputs is, if any.
using GraphOutputs = std::span<const std::optional<std::size_t>>;

// A later node that alone reads the result of the one before it. See epilogue.h.
struct Follower {
  const Node* node;
  std::vector<Value*> inputs;  // One that is yet to be computed has no buffer.
  std::size_t chained;         // Which of them is that result.
  std::any* state;
  GraphOutputs graph_outputs;
  bool reads_last;  // Whether nothing else reads its other operand, from the first node on.
};

// One run of one node: all that an operator's function can see.
struct Call {
  Backend& backend;
  const Run& run;
  const Node& node;
  std::any& state;  // Kept from one run of this node to the next.

  std::vector<Value*> inputs;  // Null where omitted. A pointwise operator's may be deferred.
  std::vector<Value> outputs;
  GraphOutputs graph_outputs;

  bool may_defer = false;  // Whether only pointwise operators read the output.
  std::vector<Follower> followers;
  std::size_t absorbed = 0;  // How many of the followers have been computed along with the node.

  // Runs the graph that an attribute holds.
  std::function<std::vector<Value>(std::string_view, const std::vector<Value>&)> run_body;

  // The backend's own. Kept like `state`, but shared with the operators that the node invokes.
  std::any* memo = nullptr;

  [[nodiscard]] bool has_input(std::size_t index) const {
    return index < inputs.size() && inputs[index] != nullptr;
  }
  [[nodiscard]] ElementType type(std::size_t index) const;

  // An input in memory, or as part of a formula.
  [[nodiscard]] const Value& input(std::size_t index) const;
  [[nodiscard]] const Value* optional_input(std::size_t index) const;
  [[nodiscard]] Expression operand(std::size_t index) const;

  // A small operand that the host needs, such as a shape.
  [[nodiscard]] Tensor host_input(std::size_t index) const;

  // Tells the host and the trace which code runs.
  void name_kernel(const std::string& name) const;

  [[nodiscard]] bool is_graph_output(std::size_t index) const;

  // Allocates. An output of the graph goes straight to the host's memory.
  const Value& output(std::size_t index, ElementType type, const Shape& shape);
};

struct Operator {
  std::string_view op;
  void (*run)(Call&);
  int oldest_version = 1;
  bool pointwise = false;  // Whether it takes and gives deferred values.
};

// Runs the shared form of an operator, for operands that the backend's own form does not suit.
void run_shared(Call& call);

// A property that holds a whole number in this range, if it is set.
std::optional<std::int64_t> number_property(const OpenOptions& options, const std::string& key,
                                            std::int64_t lowest, std::int64_t highest);

// A node's own implementation. Such a node is never folded or fused, and sees plain operands.
struct CustomNode {
  std::string name;  // For the trace.
  std::function<void(Call&)> run;
};

class Backend : public Device {
 public:
  enum class Role : std::uint8_t { constant, input, output };

  // Reads the property OPTIMIZE.
  explicit Backend(const OpenOptions& options);

  [[nodiscard]] std::string decline_reason(const Node& node,
                                           const ValueInfos& values) const override;
  std::unique_ptr<Executable> compile(Model model) override;

  // Asked about every node ahead of the operators, at query and at compile. Throwing Unsupported
  // declines the node.
  [[nodiscard]] virtual std::optional<CustomNode> custom_node(const Node& node,
                                                              const ValueInfos& values) const;

  // The backend's own operator, or else the shared one, or else null.
  [[nodiscard]] const Operator* find(std::string_view op) const;

  // Whether nodes are folded and fused, weights packed once and layouts kept.
  [[nodiscard]] bool optimizes() const { return optimizes_; }

  [[nodiscard]] virtual std::span<const Operator> operators() const = 0;
  [[nodiscard]] virtual bool has_f64() const { return true; }

  virtual void evaluate(const Call& call, const Formula& formula) = 0;
  virtual void accumulate(const Call& call, const Accumulation& accumulation) = 0;

  // Returns false, having done nothing, unless the backend has a better way than the shared one.
  virtual bool combine_at(const Call& /*call*/, const Combination& /*combination*/) {
    return false;
  }

  // Adds to a count that goes on from run to run, and gives what it was before.
  virtual Expression advance(const std::shared_ptr<std::uint64_t>& counter, std::int64_t count);

  // Whether it has alias(): a buffer that reads as a row-major copy of the view. See layouts.h.
  [[nodiscard]] virtual bool keeps_layouts() const { return false; }
  virtual std::shared_ptr<Buffer> alias(const View& /*view*/) { return nullptr; }

  virtual std::shared_ptr<Buffer> allocate(ElementType type, const Shape& shape) = 0;

  // A buffer that stands for host memory, which has guard zones of this size around it.
  virtual std::shared_ptr<Buffer> attach(const Tensor& host, Role role,
                                         std::size_t guard_bytes) = 0;

  // The result is valid for as long as the value is.
  virtual Tensor read(const Value& value) = 0;
  virtual void copy(const Value& from, const Value& to) = 0;

  // Around each run.
  virtual void start() {}
  virtual void finish() {}

  // After anything threw: stop using the host's memory.
  virtual void abandon() {}

  // Held for the whole of each run.
  std::mutex mutex;

 private:
  bool optimizes_;
};

}  // namespace plumb::sdk

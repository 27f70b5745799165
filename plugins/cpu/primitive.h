#pragma once

// oneDNN's primitives, made once and then run with little ado.

#include <any>
#include <list>
#include <oneapi/dnnl/dnnl.hpp>

#include "plugins/cpu/layout.h"

namespace plumb::cpu {

using Descriptor = dnnl::primitive_desc_base;

inline constexpr auto inference = dnnl::prop_kind::forward_inference;

// Makes a primitive that oneDNN lacks an empty descriptor, and not an exception.
inline constexpr bool or_empty = true;

const dnnl::engine& engine();

dnnl::memory::data_type data_type(ElementType type);
dnnl::memory::desc described(const Layout& layout);

// For a primitive to choose.
dnnl::memory::desc any_layout(ElementType type, const Shape& shape);

// Empty in place of oneDNN's last resort, which is a scalar loop.
Descriptor optimized(const Descriptor& descriptor);

// Memory by its role, such as DNNL_ARG_SRC.
using Arguments = std::vector<std::pair<int, Address>>;

class Primitive {
 public:
  Primitive() = default;
  explicit Primitive(const Descriptor& descriptor);

  explicit operator bool() const { return static_cast<bool>(primitive_); }
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

  // As in "reduction:jit:avx2".
  [[nodiscard]] const std::string& name() const { return name_; }

  // Waits for the result. Every run must have the same roles, in the same order.
  void run(const Arguments& arguments);

 private:
  void execute(const Arguments& arguments);

  Descriptor descriptor_;
  dnnl::primitive primitive_;
  std::string name_;
  bool is_slight_ = false;  // Whether it was made for one thread.
  std::vector<std::pair<const void*, dnnl::memory>> memories_;  // Each with its present address.
  std::vector<dnnl_exec_arg_t> bound_;
};

// Some primitives fix their number of threads when they are described. Slight ones get one.
Primitive made(const std::function<Descriptor()>& describe);

struct KeptPrimitive {
  std::any recipe;
  Primitive primitive;
};

// Those of the call's node, or without a call those of this thread. The latest is first.
std::list<KeptPrimitive>& kept_primitives(const Call* call);

// The primitive that describe(parts...) gives, which is called only for new parts. It may be empty.
// `describe` captures nothing, so that the parts are all that it depends on.
template <class Describe, class... Parts>
Primitive& prepared(const Call* call, Describe describe, const Parts&... parts) {
  static_assert(std::is_empty_v<Describe>);
  constexpr std::size_t most_kept = 32;
  using Recipe = std::pair<Describe, std::tuple<Parts...>>;
  std::list<KeptPrimitive>& kept = kept_primitives(call);
  for (auto entry = kept.begin(); entry != kept.end(); ++entry) {
    const auto* recipe = std::any_cast<Recipe>(&entry->recipe);
    if (recipe == nullptr || recipe->second != std::tie(parts...)) continue;
    kept.splice(kept.begin(), kept, entry);
    return entry->primitive;
  }
  kept.emplace_front(Recipe{describe, {parts...}},
                     made([&]() -> Descriptor { return describe(parts...); }));
  if (kept.size() > most_kept) kept.pop_back();
  return kept.front().primitive;
}

// Weights in the layout that a primitive wants, each times its scale if there are any. The scales
// run along the axes that `scaled_axes` has bits for. A constant's copy is made to last.
Value packed(const Call& call, const View& weights, bool constant, const dnnl::memory::desc& layout,
             const Value& scales = {}, int scaled_axes = 0);

}  // namespace plumb::cpu

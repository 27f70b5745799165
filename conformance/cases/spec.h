#pragma once

#include "conformance/cases/fill.h"
#include "models/graph.h"

namespace plumb {

struct Operand {
  std::string name;  // As in the operator's schema.
  ElementType type;
  std::vector<Shape> shapes;  // One for all data sets, or one for each.
  bool constant = false;      // An initializer, filled as the first data set is.
  std::vector<Integers>
      values;  // Given in place of drawn: one list for all data sets, or for each.

  [[nodiscard]] const Shape& shape(std::size_t data_set = 0) const {
    return shapes[data_set % shapes.size()];
  }
};

// Everything about a generated case but its seed. An id is this, as text that needs no quoting:
//   Conv-22/X=f32:1x4x7/W=f32:6x2x3:const/group=2/pads=2_1/fill=ints+random
struct CaseSpec {
  std::string op;
  int opset = 0;
  std::vector<Operand> operands;
  Attributes attributes;    // A subgraph is given as the name of its one operator.
  std::vector<Fill> fills;  // One for each data set.
  int outputs = 0;          // 0 for those that the operator requires.

  [[nodiscard]] std::string id() const;

  // Throws on an id that is not well formed.
  static CaseSpec parse(std::string_view id);

  // That of the first operand that holds data.
  [[nodiscard]] ElementType type() const;

  // Whether one compiled model meets several shapes.
  [[nodiscard]] bool is_dynamic() const;
};

}  // namespace plumb

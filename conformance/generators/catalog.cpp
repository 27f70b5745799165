#include "conformance/generators/catalog.h"

#include <algorithm>

#include "conformance/generators/generator.h"
#include "models/schema.h"
#include "models/text.h"

namespace plumb {
namespace {

// Those of the cases themselves, so that the page cannot promise more than is generated.
std::string describe(const Generator& generator) {
  std::vector<ElementType> types;
  Integers versions;
  Cases cases(generator.op, Level::standard, [&](const CaseSpec& spec, const std::string& /*id*/) {
    if (!std::ranges::contains(types, spec.type())) types.push_back(spec.type());
    const int version = schema_of(std::string(generator.op), spec.opset).version;
    if (!std::ranges::contains(versions, version)) versions.push_back(version);
  });
  generator.generate(cases);
  std::ranges::sort(versions);
  std::vector<std::string> names;
  for (const TypeInfo& type : element_types()) {
    if (std::ranges::contains(types, type.type)) names.emplace_back(type.name);
  }
  return text("| {} | {} | {} | {} | {} |\n", generator.family, generator.op, generator.ir_names,
              join(versions, " "), join(names, " "));
}

}  // namespace

std::string operator_catalog() {
  std::vector<Generator> rows = generators();
  std::erase_if(rows, [](const Generator& row) { return row.family.empty(); });
  std::ranges::sort(rows, {}, [](const Generator& row) { return std::pair(row.family, row.op); });
  std::string page =
      "# Operators\n\n"
      "`conformance operators` prints this page. `--filter` takes a family, an operator or an IR "
      "name.\nThe versions and types are those that the standard level generates; the type is the "
      "one that `--type`\nselects by.\n\n"
      "| Family | Operator | Other names in IR | Versions | Types |\n|---|---|---|---|---|\n";
  for (const Generator& row : rows) page += describe(row);
  return page;
}

}  // namespace plumb

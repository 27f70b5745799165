// Properties of a seeded sample of the cases.

#include "conformance/cases/build.h"
#include "conformance/cases/folder.h"
#include "conformance/cases/testing.h"
#include "models/graph_walk.h"
#include "models/onnx_io.h"
#include "reference/time_limit.h"

namespace plumb {
namespace {

std::string bytes_of(const Tensor& tensor) {
  const Tensor message = to_message(tensor);
  return text("{}{}", name_of(message.type()), to_string(message.shape())) +
         std::string(reinterpret_cast<const char*>(message.data()), message.bytes().size());
}

// Without what inference adds as a model is read.
void forget_inferred(Graph& graph, bool is_body) {
  graph.intermediates.clear();
  for (ValueInfo& output : graph.outputs) output = {output.name};
  for (ValueInfo& input : graph.inputs) input = is_body ? ValueInfo{input.name} : input;
  for (Node& node : graph.nodes) {
    change_subgraphs(node, [](Graph& body) { forget_inferred(body, true); });
  }
}

std::vector<std::string> contents(Case test) {
  forget_inferred(test.model.graph, false);
  const EncodedModel encoded = encode_model(test.model);
  std::vector all{encoded.bytes};
  for (const Tensor& weights : encoded.weights) all.push_back(bytes_of(weights));
  for (const DataSet& data : test.data_sets) {
    for (const Tensor& input : data.inputs) all.push_back(bytes_of(input));
  }
  return all;
}

TEST(RoundTrip, AnIdAndAFolderEachGiveBackTheCase) {
  const ScratchFolder scratch;
  const std::vector<CaseSpec> specs = sample(5);
  EXPECT_GT(specs.size(), 800);
  for (const CaseSpec& spec : specs) {
    const std::string id = spec.id();
    SCOPED_TRACE(id);
    Case test = build_case(spec, seed());
    ASSERT_TRUE(contents(build_case(CaseSpec::parse(id), seed())) == contents(test));

    const auto truth = test.evaluate(reference::profiles().front());
    test.declare_outputs(truth);
    std::filesystem::remove_all(scratch / "case");
    write_case_folder(scratch / "case", id, test, truth);
    const Case back = read_case_folder(scratch / "case");
    ASSERT_TRUE(contents(back) == contents(test));
    for (std::size_t set = 0; set < truth.size(); ++set) {
      for (std::size_t i = 0; i < truth[set].outputs.size(); ++i) {
        ASSERT_TRUE(bytes_of(back.data_sets[set].stored.at(i)) ==
                    bytes_of(truth[set].outputs[i].rounded()));
      }
    }
  }
}

// One number becomes another, or one field goes, as when a user edits an id.
std::string edited(std::string id, Random& random) {
  const std::size_t from = random.between(0, std::ssize(id) - 1);
  if (const std::size_t slash = id.find('/', from); slash < id.rfind('/') && random.one_in(4)) {
    return id.erase(slash, id.find('/', slash + 1) - slash);
  }
  const std::size_t start = id.find_first_of("0123456789", from);
  if (start == std::string::npos) return id;
  return id.replace(start, id.find_first_not_of("0123456789", start) - start,
                    random.pick({"0", "1", "2", "3", "9", "-1", "-7", "1x1", "1_1", "scalar", ""}));
}

TEST(RoundTrip, AnEditedIdIsEvaluatedOrRefusedWithACause) {
  // An edit can make a loop endless.
  reference::limit_time(std::chrono::milliseconds(20));
  int refused = 0;
  int evaluated = 0;
  for (const CaseSpec& spec : sample(10)) {
    Random random(stable_hash(spec.id()) ^ seed());
    for (int attempt = 0; attempt < 6; ++attempt) {
      const std::string id = edited(spec.id(), random);
      try {
        std::ignore = build_case(CaseSpec::parse(id), 0).evaluate(reference::profiles().front());
        ++evaluated;
      } catch (const Error&) {
        ++refused;
      } catch (const std::exception& error) {
        ADD_FAILURE() << id << ": " << error.what();
      }
    }
  }
  reference::limit_time(std::chrono::minutes(1));
  EXPECT_GT(refused, 1000);
  EXPECT_GT(evaluated, 1000);
}

}  // namespace
}  // namespace plumb

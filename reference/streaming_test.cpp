// Reading operands as they are stored, and vectorising, must change nothing but time and memory.

#include <fstream>
#include <iostream>

#include "reference/indexing.h"
#include "reference/interception.h"
#include "reference/strips.h"
#include "reference/testing.h"

namespace plumb::reference {
namespace {

using enum ElementType;

struct Sample {
  std::string op;
  std::vector<Tensor> inputs;
  Attributes attributes;
};

class Streaming : public Seeded {
 protected:
  std::vector<Sample> samples(ElementType type) {
    const Tensor x = drawn({2, 7, 9, 61}, type);
    const Tensor row = drawn({61}, type);
    std::vector<Sample> all{{"Conv", {x, drawn({9, 7, 3, 3}, type)}, {{"pads", Integers(4, 1)}}},
                            {"MatMul", {x, drawn({61, 53}, type)}},
                            {"Div", {x, row}},
                            {"Mul", {drawn({7, 1, 1}, type), x}},
                            {"LayerNormalization", {x, row, row}},
                            {"Softmax", {x}, {{"axis", 1L}}},
                            {"LRN", {x}, {{"size", 3L}}},
                            {"ReduceSum", {x, integers({2}, {1, 2})}},
                            {"ReduceMin", {x, integers({1}, {1})}},
                            {"Concat", {x, x}, {{"axis", 2L}}},
                            {"Gather", {x, integers({3}, {1, -2, 1})}},
                            {"Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}}}};
    for (const char* op : {"Softmax", "ReduceMean", "ReduceMax", "Tanh", "Softplus", "Exp", "Sin",
                           "Tan", "Atan", "Erf", "Gelu"}) {
      all.push_back({op, {x}});
    }
    return all;
  }
};

TEST_F(Streaming, GivesWhatWidenedOperandsGive) {
  // An intercept is given widened operands.
  const Intercept plain = [](const Call& call) { return find_operator(call.node)->evaluate(call); };
  for (const ElementType type : {f32, f64, f16, bf16}) {
    for (const auto& [op, inputs, attributes] : samples(type)) {
      const Graph graph = one_node(op, inputs, attributes);
      const Value streamed = evaluate(graph, inputs).outputs[0];
      const Value widened = evaluate_through(plain, graph, inputs).outputs[0];
      EXPECT_TRUE(streamed.reals == widened.reals && streamed.bound == widened.bound) << op;
    }
  }
}

// Even bounds of zero take a tensor off the path for plain data.
TEST_F(Streaming, GivesPlainDataWhatTheGeneralPathGives) {
  const Intercept general = [](const Call& call) {
    Value x = call.input(0);
    x.bound.resize(x.size());
    Call other = call;
    other.inputs[0] = &x;
    return find_operator(call.node)->evaluate(other);
  };
  const auto whole = [&](ElementType type, std::int64_t low, std::int64_t high) {
    Integers numbers(600);
    for (std::int64_t& number : numbers) number = between(low, high);
    return integers({600}, numbers, type);
  };
  const Tensor x = drawn({600}, f32, 300);
  const Tensor scale = reals({}, {0.7});
  std::vector<Sample> all{{"Floor", {x}},
                          {"Cast", {x}, {{"to", static_cast<std::int64_t>(f16)}}},
                          {"Cast", {x}, {{"to", static_cast<std::int64_t>(i16)}}},
                          {"Cast", {x}, {{"to", static_cast<std::int64_t>(i8)}}},
                          {"QuantizeLinear", {drawn({60000}, f32, 300), scale}},
                          {"DynamicQuantizeLinear", {drawn({60000})}},
                          {"DequantizeLinear", {whole(i8, -128, 127), scale}},
                          {"Mod", {integers({1}, {-128}, i8), integers({1}, {-1}, i8)}},
                          {"BitwiseXor", {whole(i16, -999, 999), whole(i16, -999, 999)}}};
  for (const char* op : {"Add", "Mul", "Div", "Mod", "Max", "Less"}) {
    for (const int bits : {3, 7, 15, 26, 27, 52, 53}) {
      const ElementType type = bits < 8 ? i8 : bits < 16 ? i32 : i64;
      const std::int64_t most = (std::int64_t{1} << bits) - 1;
      all.push_back({op, {whole(type, -most, most), whole(type, 1, most)}});
      all.push_back({op, {whole(type, -most, most), whole(type, -7, bits % 2 - 1)}});
    }
  }
  for (const auto& [op, inputs, attributes] : all) {
    const Graph graph = one_node(op, inputs, attributes);
    const Value plain = evaluate(graph, inputs).outputs[0];
    const Value expected = evaluate_through(general, graph, inputs).outputs[0];
    EXPECT_TRUE(plain.reals == expected.reals && plain.integers == expected.integers &&
                plain.bound == expected.bound)
        << op << ' ' << name_of(inputs[0].type());
  }
}

TEST_F(Streaming, ReadsEveryCodeOfTheHalfTypes) {
  std::vector<std::uint16_t> codes(1 << 16);
  std::ranges::iota(codes, 0);
  for (const ElementType type : {f16, bf16}) {
    const Value x = Value::of(Tensor::view(type, {1 << 16}, codes.data()));
    for (const std::uint16_t code : codes) {
      const double number = info(type).format.decode(code);
      ASSERT_TRUE(x.reals[code] == number || (std::isnan(number) && x.is_nan(code))) << code;
      ASSERT_EQ(std::signbit(x.reals[code]), std::signbit(number)) << code;
    }
  }
}

TEST_F(Streaming, BroadcastsAcrossStrips) {
  for (int trial = 0; trial < 200; ++trial) {
    const Shape whole{between(1, 4), between(1, 9), between(1, 3),
                      between(1, trial % 2 == 0 ? 5 : 700)};
    Shape own(whole.begin() + between(0, 4), whole.end());
    for (std::int64_t& extent : own) extent = between(0, 1) == 0 ? 1 : extent;
    Value x = Value::of(drawn(own));
    x.bound = x.reals;
    const Integers positions = broadcast_positions(own, whole);
    StripReader reader(x, whole);
    for_each_strip(positions.size(), [&](std::size_t first, std::size_t count) {
      const Strip strip = reader.next(count);
      for (std::size_t i = 0; i < count; ++i) {
        const double expected = x.reals[positions[first + i]];
        ASSERT_TRUE(strip.values[i] == expected && strip.bounds[i] == expected);
      }
    });
  }
}

std::int64_t peak_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  std::int64_t peak = 0;
  status >> peak;
  return peak;
}

TEST_F(Streaming, NeverWidensALargeWeight) {
  for (const ElementType type : {f32, f16}) {
    const Tensor weight(type, {4096, 4096});
    std::ranges::fill(weight.bytes(), std::byte{0x3b});
    const Tensor x = drawn({2, 4096}, type);
    std::ofstream("/proc/self/clear_refs") << "5";  // Starts the peak anew.
    const std::int64_t before = peak_kibibytes();
    EXPECT_EQ(value_of("MatMul", {x, weight}).bound.size(), x.size());
    EXPECT_EQ(value_of("Gemm", {x, weight}, {{"transB", 1L}}).bound.size(), x.size());
    EXPECT_EQ(value_of("Gather", {weight, integers({2}, {5, 9})}).reals.size(), x.size());
    EXPECT_LT(peak_kibibytes() - before, 16 << 10) << "widened, it has 128 MiB";
  }
}

// Also runs in the processes that the next test starts.
TEST_F(Streaming, PrintsADigestOfItsValues) {
  std::size_t digest = 0;
  for (const auto& [op, inputs, attributes] : samples(f32)) {
    const Value y = value_of(op, inputs, attributes);
    ASSERT_FALSE(y.reals.empty());
    for (const double x : y.reals) digest = digest * 31 + std::bit_cast<std::size_t>(x);
  }
  std::cout << text("digest {:x} with vectors of {}\n", digest, vector_bytes);
}

TEST_F(Streaming, GivesTheSameValuesWithEveryInstructionSet) {
  const ScratchFolder folder;
  std::vector<std::string> digests;
  int width = 0;
  for (const char* hidden : {"", "-AVX512F", "-AVX512F,-AVX2"}) {
    const std::string command = text(
        "GLIBC_TUNABLES=glibc.cpu.hwcaps={} '{}' --gtest_filter=*PrintsADigest* | grep ^digest "
        ">'{}'",
        hidden, std::filesystem::canonical("/proc/self/exe").string(), folder / "digest");
    ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
    std::string word;
    std::ifstream(folder / "digest") >> word >> digests.emplace_back() >> word >> word >> word >>
        width;
  }
  EXPECT_EQ(width, 16);
  EXPECT_THAT(digests, testing::Each(digests[0]));
}

}  // namespace
}  // namespace plumb::reference

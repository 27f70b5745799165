#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "conformance/cases/notation.h"
#include "conformance/shrink/moves.h"

namespace plumb {
namespace {

// Every subset of this many numbers is tried.
constexpr std::size_t most_coupled = 8;
constexpr std::size_t longest_setting = 16;
constexpr std::int64_t longest_crawl = 256;

struct Site {
  std::int64_t* number;
  bool extent;
};

// In the same order for every copy of a spec.
std::vector<Site> sites_of(CaseSpec& spec) {
  std::vector<Site> sites;
  const auto add = [&](Integers& list, bool extent) {
    for (std::int64_t& number : list) sites.push_back({&number, extent});
  };
  for_each_operand(spec, [&](Operand& operand, bool setting) {
    for (Shape& shape : operand.shapes) add(shape, true);
    if (!setting) return;
    for (Integers& list : operand.values) add(list, false);
  });
  for_each_node(spec, [&](CaseSpec& node) {
    for (auto& [name, value] : node.attributes) {
      auto* list = std::get_if<Integers>(&value);
      if (list != nullptr && list->size() <= longest_setting) add(*list, false);
      auto* number = std::get_if<std::int64_t>(&value);
      if (number != nullptr && !notation::names_a_type(name)) sites.push_back({number, false});
    }
  });
  return sites;
}

// The numbers of one spec, and the moves that change some of them.
class Numbers {
 public:
  using Chosen = std::vector<std::size_t>;
  using Change = std::function<std::int64_t(std::int64_t)>;

  Numbers(CaseSpec spec, Moves& moves)
      : spec_(std::move(spec)), sites_(sites_of(spec_)), moves_(moves) {}

  [[nodiscard]] std::int64_t at(std::size_t site) const { return *sites_[site].number; }
  [[nodiscard]] bool is_extent(std::size_t site) const { return sites_[site].extent; }

  [[nodiscard]] Chosen where(const std::function<bool(std::size_t)>& holds) const {
    Chosen chosen(sites_.size());
    std::ranges::iota(chosen, 0);
    std::erase_if(chosen, std::not_fn(holds));
    return chosen;
  }

  void change(const Chosen& chosen, const Change& how) {
    for (const bool keep_last : {false, true}) {
      moves_.emplace_back([=](CaseSpec& edited) {
        std::vector<std::vector<Shape>> before;
        for_each_operand(edited, [&](const Operand& operand) { before.push_back(operand.shapes); });
        const std::vector<Site> sites = sites_of(edited);
        for (const std::size_t site : chosen) *sites[site].number = how(*sites[site].number);
        auto shapes = before.begin();
        for_each_operand(edited, [&](Operand& o) { crop_values(o, *shapes++, keep_last); });
      });
    }
  }

  // The chosen ones are equal. No extent becomes 0: an empty tensor has faults of its own.
  void lower(const Chosen& chosen) {
    if (chosen.empty() || at(chosen.front()) == 0) return;
    const std::int64_t now = at(chosen.front());
    const bool extent = std::ranges::any_of(chosen, [&](std::size_t i) { return is_extent(i); });
    const std::int64_t sign = now < 0 ? -1 : 1;
    // Thresholds lie at powers of two, and single steps would never get there from afar.
    const auto power = sign * static_cast<std::int64_t>(
                                  std::bit_floor(static_cast<std::uint64_t>((now - sign) * sign)));
    const bool near = now > -longest_crawl && now < longest_crawl;
    for (const std::int64_t next :
         {std::int64_t{0}, sign, 2 * sign, now - now / 2, power, power + sign, now - now / 4,
          now - now / 16, near ? now - sign : now}) {
      if ((now < 0 ? next <= now : next >= now) || (extent && next == 0)) continue;
      change(chosen, [=](std::int64_t) { return next; });
    }
  }

 private:
  CaseSpec spec_;
  std::vector<Site> sites_;
  Moves& moves_;
};

// The whole comes first.
std::vector<Numbers::Chosen> subsets(const Numbers::Chosen& all) {
  std::vector<Numbers::Chosen> result{all};
  const std::size_t count = std::min(all.size(), most_coupled);
  for (std::size_t mask = (1UZ << count) - 1; mask > 0; --mask) {
    Numbers::Chosen& subset = result.emplace_back();
    for (std::size_t i = 0; i < count; ++i) {
      if ((mask >> i & 1) != 0) subset.push_back(all[i]);
    }
  }
  return result;
}

}  // namespace

void propose_numbers(const CaseSpec& spec, Moves& moves) {
  Numbers numbers(spec, moves);
  Numbers::Chosen all = numbers.where([](std::size_t) { return true; });
  std::ranges::stable_sort(all, std::greater(), [&](std::size_t i) { return numbers.at(i); });
  // Whether the fault needs a tensor to be empty.
  const auto empty =
      numbers.where([&](std::size_t i) { return numbers.is_extent(i) && numbers.at(i) == 0; });
  numbers.change(empty, [](std::int64_t) { return 1; });
  for (const std::size_t site : empty) numbers.change({site}, [](std::int64_t) { return 1; });
  std::set<std::int64_t> met;
  for (const std::size_t site : all) {
    const auto equal = [&](std::size_t i) { return numbers.at(i) == numbers.at(site); };
    if (numbers.at(site) > 1 && met.insert(numbers.at(site)).second) {
      numbers.lower(numbers.where(equal));
      numbers.lower(numbers.where([&](std::size_t i) { return equal(i) && numbers.is_extent(i); }));
    }
    numbers.lower({site});
  }
}

void propose_coupled_numbers(const CaseSpec& spec, Moves& moves) {
  Numbers numbers(spec, moves);
  const Numbers::Chosen large = numbers.where([&](std::size_t i) { return numbers.at(i) > 1; });
  std::set<std::int64_t, std::greater<>> factors;
  for (const std::size_t i : large) {
    for (const std::size_t j : large) factors.insert(std::gcd(numbers.at(i), numbers.at(j)));
  }
  factors.insert({2, 3});
  factors.erase(1);
  for (const std::int64_t factor : factors) {
    const auto divisible = [&](std::size_t i) {
      return numbers.at(i) > 1 && numbers.at(i) % factor == 0;
    };
    for (const Numbers::Chosen& chosen : subsets(numbers.where(divisible))) {
      numbers.change(chosen, [=](std::int64_t number) { return number / factor; });
      if (numbers
              .where([&](std::size_t i) {
                return std::ranges::contains(chosen, i) && numbers.at(i) != factor;
              })
              .empty()) {
        numbers.lower(chosen);
      }
    }
  }
  // An extent may be a sum: of a kernel and its pads, or of the parts of a split.
  const auto positive = [&](std::size_t i) {
    return numbers.at(i) > (numbers.is_extent(i) ? 1 : 0);
  };
  for (const std::size_t i : large) {
    for (const std::size_t j : numbers.where(positive)) {
      if (i == j || !numbers.is_extent(i)) continue;
      numbers.change({i, j}, [](std::int64_t number) { return number - 1; });
    }
  }
}

}  // namespace plumb

// UCT (Kocsis and Szepesvari 2006): every move once, then the highest Q + c sqrt(ln N / n).
#pragma once

#include <algorithm>
#include <cmath>

#include "search/rules/rule.hpp"

namespace quickwood {

class Uct : public BasicRule {
 public:
  explicit Uct(double c, bool normalise = true, bool shuffle = true)
      : BasicRule{normalise}, exploration_(Exploration{c}), shuffle_(shuffle) {}

  bool shuffles(bool /*rollouts*/) const { return shuffle_; }
  void prepare(Root& root, Random& random) const {
    if (!shuffle_) BasicRule::prepare(root, random);
  }

  template <class Layout>
  std::uint32_t select(const Choice<Layout>& choice) const {
    using Real = typename Layout::Real;
    const std::uint32_t count = choice.node.num_children;
    if (count < choice.node.num_edges) return count;
    const Real scale = choice.span * exploration_(choice.visits);
    // A cancelled simulation can leave a child with no visits.
    const auto exploration = [scale](auto, auto visits) {
      return scale / square_root(visits + 1e-12F);
    };
    return choice.scan(exploration).argmax.index;
  }

 private:
  struct Exploration {
    float operator()(std::uint32_t visits) const {
      return static_cast<float>(c * std::sqrt(std::log(std::max(visits, 1U))));
    }
    double c;
  };

  VisitTable<Exploration> exploration_;
  bool shuffle_;
};

}  // namespace quickwood

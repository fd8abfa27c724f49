// How positions lie in the arena.
//
// A position is a node, which lies in its parent's block, and a block of its own:
//
//   | header | edge 0 ... edge num_edges-1 | child 0 ... child num_children-1 | spare nodes |
//
// Child i is reached by edge i, so an edge is swapped forward when it is first taken. The room for
// children doubles as they come. The header holds only what the game and the rule need (tree.hpp).
//
//   mean       the value of the move into this node, for the player who makes it
//   visits     simulations that have entered the node, those in flight included
//   in_flight  those not backed up yet. A settled node counts none, and holds here the number of
//              moves to the end of its proof (see distance())
#pragma once

#include <bit>
#include <cstdint>

#include "quickwood/game.hpp"
#include "search/arena.hpp"

namespace quickwood {

enum class Status : std::uint8_t {
  open,
  hedged,    // open, with a proven move to fall back on
  pending,   // waits for its evaluation
  pruned,    // keeps its statistics, and is expanded anew on its next visit
  finished,  // the game is over, and the solver is off
  proven,
  lost,  // proven, and the worst that the player who moves into it can get
};

inline bool is_open(Status status) { return status <= Status::hedged; }
inline bool is_settled(Status status) { return status >= Status::finished; }
inline bool is_proven(Status status) { return status >= Status::proven; }

template <class Node>
std::uint32_t distance(const Node& node) {
  return node.in_flight;
}

// Two rivals, a bounded reward at the end, no chance, and states that are replayed.
struct Compact {
  using Real = float;
  static constexpr bool kGeneral = false;
  static constexpr bool kModel = false;
  static constexpr std::size_t kWord = 4;
  static constexpr std::uint32_t kMaxActions = 255;
  static constexpr std::uint32_t kMaxDistance = 255;

  struct Node {
    float mean;
    std::uint32_t visits;
    Offset block;
    // Whole bytes: a load that is wider than the store before it would stall.
    std::uint8_t in_flight;
    std::uint8_t num_edges;
    std::uint8_t num_children;
    std::uint8_t player : 1;
    std::uint8_t status_bits : 7;

    Status status() const { return static_cast<Status>(status_bits); }
    void set(Status status) { status_bits = static_cast<std::uint8_t>(status) & 7U; }
  };

  // 24 bits of prior (a float of at most 1 has two leading zeros, and 17 bits of its mantissa
  // stay) above 8 bits of inverted action.
  class Edge {
   public:
    Edge(Action action, float prior)
        : bits_((((std::bit_cast<std::uint32_t>(prior) + 0x20) << 2) | kMaxActions) ^ action) {}
    Action action() const { return ~bits_ & kMaxActions; }
    float prior() const { return unpack<float>(bits_); }
    std::uint32_t rank() const { return bits_; }  // higher priors, then lower actions, rank higher

    template <class Prior, class Bits>
    static Prior unpack(Bits bits) {
      return std::bit_cast<Prior>((bits & ~kMaxActions) >> 2);
    }

   private:
    std::uint32_t bits_;
  };

  // Plain rounding would lose every update to a mean of 2^24 visits. Rounding up or down in
  // proportion, by a golden-ratio sequence, keeps it unbiased at any count.
  static float round(double mean, std::uint32_t visits) {
    constexpr std::uint64_t kDropped = (1U << 29) - 1;
    const std::uint64_t dither = (visits * 0x9e3779b9U) >> 3;
    return static_cast<float>(
        std::bit_cast<double>((std::bit_cast<std::uint64_t>(mean) + dither) & ~kDropped));
  }
};

// Every other game.
struct General {
  using Real = double;
  static constexpr bool kGeneral = true;
  static constexpr bool kModel = false;
  static constexpr std::size_t kWord = 8;
  static constexpr std::uint32_t kMaxDistance = 65535;

  struct Node {
    double mean;
    std::uint32_t visits;
    Offset block;
    std::uint32_t num_edges;
    std::uint32_t num_children;
    std::uint16_t in_flight;
    std::int16_t player;
    std::uint16_t phase;  // where a chance node is in its sequence of draws
    bool sampled;         // a chance node whose outcomes are seeds
    Status current;

    Status status() const { return current; }
    void set(Status status) { current = status; }
  };

  class Edge {
   public:
    Edge(Action action, float prior) : action_(action), prior_(prior) {}
    Action action() const { return action_; }
    float prior() const { return prior_; }  // or an outcome's probability
    std::uint64_t rank() const {
      return (std::uint64_t{std::bit_cast<std::uint32_t>(prior_)} << 32) | ~action_;
    }

   private:
    Action action_;
    float prior_;
  };
};

// A learned model. It has no seats: a negative discount is what passes the turn.
struct Model {
  using Real = double;
  using Edge = General::Edge;
  static constexpr bool kGeneral = false;
  static constexpr bool kModel = true;
  static constexpr std::size_t kWord = 8;

  struct Node {
    double mean;             // reward + discount * value
    double value;            // the mean reward still to come, for the player to move here
    float reward, discount;  // of the move into this node
    float raw;               // the model's own value
    float unvisited_mass;    // of the prior
    std::uint32_t visits;
    Offset block;
    std::uint32_t num_edges;
    std::uint32_t num_children;
    std::uint32_t round;  // the one that made its embedding; the root's is 0
    std::uint8_t in_flight;
    std::uint8_t player;  // always 0
    bool masked;          // some actions have no edge
    Status current;

    Status status() const { return current; }
    void set(Status status) { current = status; }
  };
};

static_assert(sizeof(Model::Node) == 56);
static_assert(sizeof(Compact::Node) == 16 && sizeof(Compact::Edge) == 4);
static_assert(sizeof(General::Node) == 32 && sizeof(General::Edge) == 8);

}  // namespace quickwood

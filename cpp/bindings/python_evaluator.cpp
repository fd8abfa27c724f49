#include "bindings/python_evaluator.hpp"

#include <functional>
#include <memory>
#include <utility>

namespace quickwood {
namespace {

constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;

// A batch as Python sees it. Its parts are made when first asked for.
class BatchView {
 public:
  BatchView(Batch& batch, const BoundGame& game, const Setup& setup,
            const std::vector<py::dtype>& dtypes)
      : batch_(&batch),
        game_(game),
        setup_(setup),
        dtypes_(dtypes),
        size_(batch.size()),
        num_actions_(game.game().info().num_actions) {}

  std::size_t size() const { return size_; }
  std::size_t num_actions() const { return num_actions_; }

  py::object observations() {
    return part(observations_, [this] {
      const std::vector<Field>& fields = game_.game().info().observation;
      return observation_from(fields, [&](std::size_t i) {
        const py::capsule owner(new Buffer(batch_->observations(i)),
                                [](void* buffer) { delete static_cast<Buffer*>(buffer); });
        std::vector<py::ssize_t> shape{static_cast<py::ssize_t>(size_)};
        shape.insert(shape.end(), fields[i].shape.begin(), fields[i].shape.end());
        return py::array(dtypes_[i], std::move(shape), batch_->observations(i).get(), owner);
      });
    });
  }
  py::object actions() {
    return part(actions_, [this] { return to_array<std::int64_t>(batch_->legal().actions); });
  }
  py::object offsets() {
    return part(offsets_, [this] { return to_array<std::int64_t>(batch_->legal().offsets); });
  }
  py::object players() {
    return part(players_, [this] { return to_array<std::int64_t>(batch_->legal().players); });
  }
  py::object states() {
    return part(states_, [this] {
      Workspace workspace(setup_);
      py::list states;
      for (std::size_t row = 0; row < size_ && batch_ != nullptr; ++row) {
        states.append(game_.to_python(batch_->state(row, workspace)));
      }
      return states;
    });
  }

  // A view that the evaluator has kept gets all its parts, while the search can still give them.
  void complete() {
    if (!dtypes_.empty()) observations();
    actions();
    offsets();
    players();
    states();
  }
  void detach() { batch_ = nullptr; }

 private:
  template <class Make>
  py::object part(py::object& made, Make make) {
    if (!made && batch_ == nullptr) {
      throw py::value_error("this part of a batch can be read only during the evaluator's call");
    }
    if (!made) made = make();
    return made;
  }

  Batch* batch_;  // null after the call, when the three references below may dangle too
  const BoundGame& game_;
  const Setup& setup_;
  const std::vector<py::dtype>& dtypes_;
  std::size_t size_;
  std::size_t num_actions_;
  py::object observations_, actions_, offsets_, players_, states_;
};

py::array numbers_from(py::object given, const char* name) {
  if (!py::isinstance<py::array>(given) && py::hasattr(given, "detach")) {
    given = given.attr("detach")().attr("cpu")().attr("double")();  // a torch tensor
  }
  py::array array = py::array::ensure(given);
  if (!array || !holds_numbers(array)) {
    throw EvaluatorError(text("the evaluator gave ", shown(given), " as its ", name,
                              "; they must be an array of numbers"));
  }
  return array;
}

bool has_shape(const py::array& array, std::initializer_list<std::size_t> shape) {
  return std::equal(
      array.shape(), array.shape() + array.ndim(), shape.begin(), shape.end(),
      [](py::ssize_t length, std::size_t wanted) { return std::cmp_equal(length, wanted); });
}

}  // namespace

PythonEvaluator::PythonEvaluator(py::object function, const BoundGame& game, const Setup& setup,
                                 py::object& version, bool overlaps)
    : function_(std::move(function)),
      game_(game),
      setup_(setup),
      version_(version),
      versioned_(!py::getattr(function_, "version", py::none()).is_none()),
      overlaps_(overlaps),
      allocate_(py::getattr(function_, "allocate_observations", py::none())) {}

bool PythonEvaluator::has_changed() {
  if (!versioned_) return false;
  const py::gil_scoped_acquire gil;
  const py::object last = std::exchange(version_, function_.attr("version"));
  return last && !last.is(version_) && last.not_equal(version_);
}

void PythonEvaluator::call(Batch& batch) {
  const std::vector<Field>& fields = game_.game().info().observation;
  while (dtypes_.size() < fields.size()) dtypes_.emplace_back(fields[dtypes_.size()].dtype);
  Call& made = in_flight_.emplace_back(Call{py::cast(BatchView(batch, game_, setup_, dtypes_))});
  made.result = function_(made.batch);
}

void PythonEvaluator::submit(Batch& batch) {
  if (!overlaps_) return;
  const py::gil_scoped_acquire gil;
  call(batch);
}

Outputs PythonEvaluator::collect(Batch& batch) {
  const py::gil_scoped_acquire gil;
  logits_ = py::object();
  if (!overlaps_) call(batch);
  py::object result = std::move(in_flight_.front().result);
  if (!py::isinstance<py::tuple>(result) && py::hasattr(result, "result")) {
    result = result.attr("result")();
  }
  auto& view = in_flight_.front().batch.cast<BatchView&>();
  if (in_flight_.front().batch.ref_count() > 1) view.complete();
  view.detach();
  in_flight_.pop_front();

  if (!(py::isinstance<py::tuple>(result) || py::isinstance<py::list>(result)) ||
      py::len(result) != 2) {
    throw EvaluatorError(
        text("the evaluator gave ", shown(result), ", not a pair (logits, values)"));
  }
  const py::tuple pair(result);
  Outputs outputs;
  if (!pair[0].is_none()) read_logits(pair[0], batch, outputs);
  read_values(pair[1], batch.size(), outputs);
  return outputs;
}

void PythonEvaluator::abandon() {
  const py::gil_scoped_acquire gil;
  for (const Call& made : in_flight_) made.batch.cast<BatchView&>().detach();
  in_flight_.clear();
}

Buffer PythonEvaluator::allocate(std::size_t bytes) {
  if (allocate_.is_none()) return heap_buffer(bytes);
  const py::gil_scoped_acquire gil;
  using Bytes = py::array_t<std::uint8_t, py::array::c_style>;
  const py::object given = allocate_(bytes);
  auto array = py::reinterpret_borrow<py::array>(given);
  if (!py::isinstance<Bytes>(given) || std::cmp_less(array.size(), bytes) || !array.writeable() ||
      reinterpret_cast<std::uintptr_t>(array.data()) % alignof(std::uint64_t) != 0) {
    throw EvaluatorError(text("allocate_observations gave ", shown(given),
                              ", not a writeable and aligned uint8 array of ", bytes, " bytes"));
  }
  auto* const data = static_cast<std::byte*>(array.mutable_data());
  require_unused(data, bytes);
  Buffer buffer(data, [owner = array.release()](std::byte* /*data*/) {
    const py::gil_scoped_acquire held;
    owner.dec_ref();
  });
  allocated_.emplace_back(buffer, bytes);
  return buffer;
}

// Two fields or two batches in one place would overwrite each other.
void PythonEvaluator::require_unused(const std::byte* data, std::size_t bytes) {
  std::erase_if(allocated_, [](const auto& entry) { return entry.first.expired(); });
  for (const auto& [weak, size] : allocated_) {
    const Buffer used = weak.lock();
    if (used && std::less{}(data, used.get() + size) && std::less{}(used.get(), data + bytes)) {
      throw EvaluatorError(
          "allocate_observations gave memory that is still in use: give a new array each time");
    }
  }
}

void PythonEvaluator::read_logits(const py::object& given, Batch& batch, Outputs& outputs) {
  const py::array numbers = numbers_from(given, "logits");
  const std::size_t num_actions = game_.game().info().num_actions;
  outputs.flat = !has_shape(numbers, {batch.size(), num_actions});
  if (outputs.flat && !has_shape(numbers, {batch.legal().actions.size()})) {
    throw EvaluatorError(text("the evaluator gave logits of shape ", shape_of(numbers),
                              "; expected (", batch.size(), ", ", num_actions, "), or (",
                              batch.legal().actions.size(),
                              ",) aligned with batch.actions, or None"));
  }
  const py::array_t<float, py::array::forcecast | kAligned> logits(numbers);
  outputs.logits = logits.data();
  outputs.row_stride = logits.strides(0) / logits.itemsize();
  outputs.stride = logits.strides(logits.ndim() - 1) / logits.itemsize();
  logits_ = logits;
}

void PythonEvaluator::read_values(const py::object& given, std::size_t count, Outputs& outputs) {
  const py::array values = numbers_from(given, "values");
  const Scoring& scoring = setup_.scoring;
  const std::size_t seats = scoring.num_players;
  if (has_shape(values, {count, seats})) {
    outputs.num_values = seats;
  } else if (scoring.payoffs == Payoffs::general && seats > 1) {
    throw EvaluatorError(text("the evaluator gave values of shape ", shape_of(values),
                              "; a game with \"general\" payoffs needs one for each player: (",
                              count, ", ", seats, "), starting with the player to move"));
  } else if (!has_shape(values, {count}) && !has_shape(values, {count, 1})) {
    throw EvaluatorError(text("the evaluator gave values of shape ", shape_of(values),
                              "; expected (", count, ",), (", count, ", 1) or (", count, ", ",
                              seats, ")"));
  }
  const py::array_t<double, py::array::forcecast | py::array::c_style | kAligned> doubles(values);
  values_.assign(doubles.data(), doubles.data() + doubles.size());
  for (const double value : values_) {
    if (std::abs(value) > kLargestReward && std::isfinite(value)) {
      throw EvaluatorError(
          text("the evaluator gave the value ", value, "; the most is ", kLargestReward));
    }
  }
  outputs.values = values_.data();
}

void bind_batch(py::module_& module) {
  const py::custom_type_setup made_only_here(
      [](PyHeapTypeObject* type) { type->ht_type.tp_flags |= Py_TPFLAGS_DISALLOW_INSTANTIATION; });
  py::classh<BatchView>(module, "Batch", py::is_final(), made_only_here,
                        "The positions of one evaluator call.")
      .def("__len__", &BatchView::size)
      .def_property_readonly("num_actions", &BatchView::num_actions)
      .def_property_readonly("observations", &BatchView::observations)
      .def_property_readonly("actions", &BatchView::actions)
      .def_property_readonly("offsets", &BatchView::offsets)
      .def_property_readonly("players", &BatchView::players)
      .def_property_readonly("states", &BatchView::states);
}

}  // namespace quickwood

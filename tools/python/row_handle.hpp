#pragma once

#include "models/learning/api/row_peer.hpp"
#include "tools/python/step_handles.hpp"

namespace hearsay {

/// Python's reference to the rounds of several nodes. It is emptied when the handler returns.
struct RowsHandle {
    std::variant<std::monostate, std::span<Row<float>>, std::span<Row<double>>> rows;
    std::size_t dimension = 0;
    py::handle models;  ///< self.x while it is read-only, and so equal to the agents' own vectors
};

/// An array with a row for each node.
template <class Real>
class GivenRows {
public:
    /// `what` names it in the error. A row has `length` values, if that is given.
    GivenRows(const py::object& values, std::size_t rows, std::optional<std::size_t> length, const char* what)
        : array_(values) {
        const bool has_rows = array_.ndim() > 0 && static_cast<std::size_t>(array_.shape(0)) == rows;
        length_ = static_cast<std::size_t>(array_.size()) / rows;
        if (has_rows && length_ == length.value_or(length_)) return;
        fail_value(fmt::format("{} must have the shape ({}, {}), with a row for each ready node, but has {}", what,
                               rows, length ? std::to_string(*length) : "any",
                               std::string(py::str(array_.attr("shape")))));
    }

    [[nodiscard]] const Real* data() const { return array_.data(); }
    [[nodiscard]] std::size_t length() const { return length_; }
    [[nodiscard]] std::span<const Real> view(std::size_t row) const { return {data() + row * length_, length_}; }
    [[nodiscard]] const Array<Real>& array() const { return array_; }
    void copy(std::size_t row, Vector<Real>& to) const {
        to.resize(static_cast<Eigen::Index>(length_));
        std::copy_n(data() + row * length_, length_, to.data());
    }
    /// Valid until the next call.
    Vector<Real>& operator[](std::size_t row) {
        copy(row, row_);
        return row_;
    }

private:
    Array<Real> array_;
    std::size_t length_ = 0;
    Vector<Real> row_;
};

}  // namespace hearsay

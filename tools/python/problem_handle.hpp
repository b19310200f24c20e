#pragma once

#include <variant>

#include "models/learning/problems/problem.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {

/// Python's reference to a problem.
struct ProblemHandle {
    std::variant<const Problem<float>*, const Problem<double>*> problem;  ///< null once a run's has ended
    std::shared_ptr<void> owner{};                                        ///< of one that belongs to no run
};

/// A predictor that is written in Python.
struct HasLearner {
    virtual ~HasLearner() = default;

    py::object learner;  ///< a Learner of the package's _models.py
};

}  // namespace hearsay

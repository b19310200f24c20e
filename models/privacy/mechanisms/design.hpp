#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "sim/base/named_values.hpp"
#include "sim/config/parameter.hpp"

namespace hearsay {

/// How far apart one step's batch gradients can be under adjacent data sets.
struct GradientGap {
    double clip;        ///< C
    double smoothness;  ///< K; infinite unless the design needs it
    double swap;        ///< a(t): 2C/B if a batch of this step holds the replaced sample, else 0

    /// The bound when the gradients are taken at points this far apart.
    double operator()(double distance = 0) const {
        const double gap = swap + (distance > 0 ? smoothness * distance : 0);
        return gap < 2 * clip ? gap : 2 * clip;
    }
};

/// The gradient gaps of all of a node's steps.
struct Adjacency {
    double clip;
    double smoothness;
    Numbers swap;  ///< by step

    [[nodiscard]] GradientGap at(std::size_t t) const { return {clip, smoothness, swap[t]}; }
    [[nodiscard]] double gradient_gap(std::size_t t, double distance = 0) const { return at(t)(distance); }
};

/// Bounds on how far apart a node's un-noised states are, as they pass from one step to the next.
using HiddenGaps = std::array<double, 2>;

/// What an algorithm that adds noise to its state tells the accountant. Each round t = 0, 1, ... releases the same
/// number of vectors.
struct PrivacyDesign {
    std::size_t releases = 1;
    /// Given the transcript, the L2 distance between the two data sets' un-noised values: bounds[t · releases + k].
    std::function<Numbers(const Adjacency&)> sensitivity{};
    /// The noise scale of release k in round t, up to the one constant that calibration finds.
    std::function<double(std::size_t t, std::size_t k)> shape{};
    bool needs_smoothness = false;
    bool has_level = false;     ///< `shape` is the thesis's scale at level 1
    std::size_t gradients = 1;  ///< per node and round, each on the next block of its rows
    /// In place of `sensitivity`, for accounting in linear time: writes step t's bounds, and moves `hidden` on. No
    /// result may decrease when the gap or `hidden` increases.
    std::function<void(std::size_t t, const GradientGap& gap, HiddenGaps& hidden, std::span<double> bounds)> advance{};
    /// `advance` reads nothing of `hidden`, so a round's releases depend on no earlier batch.
    bool is_memoryless = false;
};

enum class DefaultNoise : std::uint8_t { gaussian, laplace };

/// The key `privacy`. Every algorithm gets it; one with a design lists it, for the thesis's default noise.
Parameter privacy_parameter(DefaultNoise noise = DefaultNoise::laplace);

}  // namespace hearsay

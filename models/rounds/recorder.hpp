#pragma once

#include <map>

#include "models/problems/problem.hpp"
#include "models/rounds/agenda.hpp"
#include "models/rounds/node_agent.hpp"

namespace hearsay {

template <class Real>
class Session;
struct Traffic;

/// Turns the nodes' states into rows of metrics. It changes no state and draws from no stream.
template <class Real>
class Recorder {
public:
    explicit Recorder(Session<Real>& session);

    [[nodiscard]] Lines names() const;
    /// Takes the first row.
    void start();
    /// After each update of a measured node, with its state as that update left it.
    void count(const NodeAgent<Real>& agent) {
        if (agent.updates < quiet_from_ || agent.updates >= quiet_until_) gather(agent);
    }
    /// The next time at which something is measured.
    [[nodiscard]] Time next_time() const { return std::min(next_record_, next_check_); }
    void reach(Time time);
    /// The metrics of this moment, on all the data.
    Figures measure(Time time, bool is_last);
    Measurements finish(Time time);

private:
    /// Weighted running sums over the nodes (West, 1979), so that no snapshot is kept.
    struct Gathering {
        Vector<double> mean;
        double weight = 0;
        double spread = 0;
        double error = 0;
        std::uint32_t furthest = 0;  ///< the most updates of any node, which is what privacy has been spent on
        double mean_accuracy = 0;
        double worst_accuracy = 1;
        std::size_t nodes = 0;
        double rounds = 0;
        Time time;
        bool is_exact = false;
        bool is_finite = true;
        bool keeps_states = false;
        Matrix states;
    };

    [[nodiscard]] bool wants(std::string_view metric) const { return wanted_.contains(metric); }
    void gather(const NodeAgent<Real>& agent);
    void add(Gathering& gathering, const NodeAgent<Real>& agent);
    Gathering gather_now(Time time, bool is_exact, bool keeps_states);
    void add_traffic(Figures& row, const Traffic& traffic) const;
    Figures make_row(const Gathering& gathering, const Traffic& traffic);
    void keep(Figures row, bool is_recorded, bool is_checked);

    Session<Real>& session_;
    const Agenda& agenda_;
    std::set<std::string, std::less<>> wanted_;
    std::optional<Optimum> optimum_;
    std::size_t samples_ = 0;
    ProblemScratch<Real> scratch_;
    std::map<std::uint32_t, Gathering> open_;
    std::uint32_t quiet_from_ = 0;  ///< no round from this one up to `quiet_until_` is gathered
    std::uint32_t quiet_until_ = 0;
    Time next_record_;
    Time next_check_;
    std::vector<Figures> rows_;
    std::optional<Figures> reached_;
};

}  // namespace hearsay
